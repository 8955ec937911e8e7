#!/bin/sh
# The package's postinst and postrm: refreshes the GRUB menu, if this system has one.
set -e

#DEBHELPER#

case $1 in
configure | remove) ;;
*) exit 0 ;;
esac
if [ -z "$DPKG_ROOT" ] && [ -e /boot/grub/grub.cfg ] && command -v update-grub >/dev/null; then
    update-grub || echo "ucodebench: update-grub failed, so the menu is unchanged" >&2
fi
