#!/bin/sh
# Runs the README's commands on an export of HEAD, as a new user of a minimal Debian in a chroot.
# `make test-debian` calls it; docs/installing.md describes the variables.
set -eu

fail() {
    echo "test-debian: $*" >&2
    exit 1
}

case $RELEASE in
12) suite=bookworm ;;
13) suite=trixie ;;
*) fail "RELEASE must be 12 or 13" ;;
esac
for goal in $GOALS; do
    case $goal in run | test) ;; *) fail "GOALS takes run and test, not $goal" ;; esac
done
[ "$(id -u)" = 0 ] || fail "a chroot needs root"
command -v debootstrap >/dev/null || fail "debootstrap is not installed"

# Mounts and processes end with these namespaces, however the script ends.
[ $$ = 1 ] || exec unshare --mount --pid --fork --kill-child "$0"

umask 022
mkdir -p "$CHROOTS"
# Root will run what is in there, and anybody can plant a folder under /tmp.
[ -n "$(find "$CHROOTS" -maxdepth 0 -type d -user root ! -perm /022)" ] ||
    fail "$CHROOTS must be a folder that only root can write"
root=$CHROOTS/debian-$RELEASE
exec 9>"$root.lock"
flock -n 9 || fail "$root is in use"

create() {
    # shellcheck disable=SC2016 # apt expands the field
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    [ -n "$mirror" ] || fail "apt knows no Debian mirror: run apt-get update"
    rm -rf --one-file-system "$root"
    echo "test-debian: creating $root"
    debootstrap --variant=minbase --include=make,sudo "$suite" "$root" "$mirror" >"$root.log" ||
        fail "debootstrap failed: see $root.log"
    cp /etc/hosts "$root/etc"
    chroot "$root" useradd --create-home user
    echo 'user ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/user"
    touch "$root/ready"
}

as_user() {
    chroot --userspec=user:user "$root" env -i -C /home/user HOME=/home/user LANG=C.UTF-8 \
        PATH=/usr/local/bin:/usr/bin:/bin "$@"
}

if [ -z "$REUSE" ] || [ ! -e "$root/ready" ]; then create; fi
# The root must be a mount point, or sudo would inherit a nosuid from /tmp.
mount --bind -o suid,dev,exec "$root" "$root"
mount -t proc proc "$root/proc"
mount -t devpts -o ptmxmode=666 devpts "$root/dev/pts"
mount -t tmpfs tmpfs "$root/dev/shm"
if [ -n "$CORPUS" ]; then
    mkdir -p "$root/corpus"
    mount --bind -o ro "$CORPUS" "$root/corpus"
fi

git -c safe.directory="$PWD" archive --prefix=ucodebench/ -o "$root/source.tar" HEAD
as_user rm -rf ucodebench
as_user tar -xf /source.tar
for goal in $GOALS; do
    case $goal in
    run) set -- setup-run run ;;
    test) set -- setup test ${CORPUS:+CORPUS=/corpus} ${ONLY:+"ONLY=$ONLY"} ;;
    esac
    echo "test-debian: make $* CC=$CC"
    as_user env -C ucodebench make "$@" "CC=$CC"
done
echo "test-debian: passed on Debian $RELEASE with $CC: $GOALS"
