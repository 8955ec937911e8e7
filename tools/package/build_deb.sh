#!/bin/sh
# Runs debhelper in FOLDER, whose stage/ holds an installation under /usr.
# The package lands beside FOLDER. Usage: build_deb.sh FOLDER VERSION
set -eu
umask 022

folder=$1 version=$2
here=$(dirname "$0")
debian=$folder/debian
time=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}

cp -R "$here/debian" "$folder"
cp "$here/update_menu.sh" "$debian/postinst"
cp "$here/update_menu.sh" "$debian/postrm"
mv "$folder/stage/usr/share/doc/ucodebench/LICENSE" "$debian/copyright"
cat >"$debian/changelog" <<END
ucodebench ($version) unstable; urgency=medium

  * Version $version.

 -- $(sed -n 's/^Maintainer: //p' "$debian/control")  $(date -uR -d "@$time")
END

cd "$folder"
# The check for build dependencies would ask for a C++ compiler, though nothing is compiled here.
MAKEFLAGS='' dpkg-buildpackage --build=binary --no-sign --no-check-builddeps 2>&1
