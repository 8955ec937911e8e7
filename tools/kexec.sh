#!/bin/sh
# Replaces the running Linux with ucodebench. Usage, as root: kexec.sh [--yes]
set -eu

# `ucodebench image kexec` fills these in.
options=
microcode=

fail() {
    echo "kexec.sh: $1" >&2
    exit "${2:-1}"
}

case "$*" in '' | --yes) ;; *) fail "usage: kexec.sh [--yes]" 2 ;; esac
cd "$(dirname "$0")"
PATH=$PATH:/usr/sbin:/sbin
for file in ucodebench.bzImage $microcode; do
    [ -f "$file" ] || fail "$file is missing: copy the whole folder"
done

# Before anything is loaded, or the next ordinary reboot would start ucodebench.
echo "This stops everything on $(uname -n), and starts ucodebench with: $options"
if [ "$*" != --yes ]; then
    printf 'Type yes to go on: '
    read -r answer || answer=
    [ "$answer" = yes ] || fail "nothing was changed"
fi
command -v kexec >/dev/null || fail "kexec is not installed (Debian package kexec-tools)"
[ "$(id -u)" = 0 ] || fail "this needs root"

kexec --kexec-syscall-auto --load ucodebench.bzImage ${microcode:+"--initrd=$microcode"} \
    "--command-line=$options" ||
    fail "Linux refused the kernel, as it does under Secure Boot or with kexec_load_disabled"

if [ -d /run/systemd/system ]; then
    systemctl kexec
else
    sync
    kexec --exec
fi
