#!/bin/sh
# Unpacks Debian's Linux, kexec and busybox into FOLDER, for the tests that kexec inside QEMU.
# They are not installed, since a kernel or kexec-tools would change how this machine boots.
set -eu

folder=$1
[ ! -d "$folder" ] || exit 0
rm -rf "$folder.partial"
mkdir -p "$folder.partial"
(
    cd "$folder.partial"
    kernel=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: \(linux-image\)/\1/p')
    libraries=$(apt-get --simulate --no-install-recommends install kexec-tools |
        sed -n 's/^Inst \(lib[^ ]*\).*/\1/p')
    # shellcheck disable=SC2086 # one word for each package
    apt-get download -qq -o APT::Sandbox::User="$(id -un)" $kernel kexec-tools busybox-static $libraries
    for package in *.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x --exclude='*/lib/modules' --exclude='*/share'
        rm "$package"
    done
)
mv "$folder.partial" "$folder"
