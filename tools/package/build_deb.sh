#!/bin/sh
# Turns a tree that `make install PREFIX=/usr` filled into a Debian package.
# Usage: build_deb.sh TREE VERSION OUTPUT
set -eu
umask 022

tree=$1 version=$2 output=$3
debian=$(dirname "$0")/debian
share=$tree/usr/share

# GRUB can always read /boot, but not always /usr.
install -D -m 644 -t "$tree/boot" "$tree/usr/lib/ucodebench/ucodebench.bin"
install -D -m 755 -t "$tree/etc/grub.d" "$debian/60_ucodebench"
install -D -m 644 "$debian/default" "$tree/etc/default/ucodebench"
mv "$share/doc/ucodebench/LICENSE" "$share/doc/ucodebench/copyright"
gzip -9n "$share/man/man1/ucodebench.1"
chmod -R u=rwX,go=rX "$tree"

size=$(du -sk --apparent-size "$tree" | cut -f1)
install -d "$tree/DEBIAN"
sed "s/@VERSION@/$version/; s/@SIZE@/$size/" "$debian/control" >"$tree/DEBIAN/control"
install -m 755 "$debian/update_menu.sh" "$tree/DEBIAN/postinst"
install -m 755 "$debian/update_menu.sh" "$tree/DEBIAN/postrm"
install -m 755 "$debian/prerm.sh" "$tree/DEBIAN/prerm"
(
    cd "$tree"
    find etc -type f | sort | sed 's|^|/|' >DEBIAN/conffiles
    find boot usr -type f | sort | xargs md5sum >DEBIAN/md5sums
)

SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)} \
    dpkg-deb --root-owner-group --build "$tree" "$output" >/dev/null
echo "Wrote $output"
