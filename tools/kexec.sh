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

# Lines of "FILE OLD-VALUE", for each setting that was changed.
changed=

# A kernel that stays loaded could be started by the next ordinary reboot.
undo() {
    echo "$changed" | while read -r file value; do
        [ -z "$file" ] || echo "$value" >"$file" || echo "kexec.sh: $file stays changed" >&2
    done
    kexec --kexec-syscall-auto --unload ||
        fail "$1, and ucodebench is STILL LOADED: run 'kexec --unload' before any reboot"
    fail "$1. ucodebench was unloaded, and Linux goes on"
}
trap 'undo "interrupted"' HUP INT TERM

# kexec leaves each core at its last speed, and Linux keeps idle cores slow.
for policy in /sys/devices/system/cpu/cpufreq/policy*; do
    governor=$policy/scaling_governor
    if old=$(cat "$governor") && echo performance >"$governor"; then
        changed="$changed
$governor $old"
    else
        slow=yes
    fi 2>/dev/null
done
[ -z "${slow-}" ] ||
    echo "kexec.sh: cpufreq cannot put every core at full speed: look for slow-clock in the log" >&2

if [ -d /run/systemd/system ]; then
    # It returns once the shutdown has begun, which ends this script with a signal.
    trap '' HUP INT TERM
    systemctl kexec || undo "systemd refused the hand-over"
else
    sync || undo "the disks cannot be synced"
    kexec --exec || true
    undo "the hand-over failed"
fi
