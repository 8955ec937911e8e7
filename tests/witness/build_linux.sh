#!/bin/sh
# Builds a tiny Linux from Debian's source, with TSC stamps around the late loader's stop_machine.
# Usage: build_linux.sh PACKAGE FOLDER JOBS. Leaves bzImage and vmlinux in FOLDER.
set -eu

package=$1
jobs=$3
config=$(realpath "$(dirname "$0")/linux.config")
loader=arch/x86/kernel/cpu/microcode/core.c
mkdir -p "$2"
cd "$2"

if [ ! -d source ]; then
    rm -rf unpacking
    mkdir unpacking
    (cd unpacking && apt-get download "$package")
    dpkg-deb --fsys-tarfile unpacking/*.deb | tar -xO "./usr/src/$package.tar.xz" |
        tar -xJ -C unpacking
    sed -i 's/^\tstop_machine_cpuslocked(.*;$/\tu64 order = rdtsc_ordered();\n&\
\tpr_info("freeze: %llu ticks\\n", rdtsc_ordered() - order);/' "unpacking/$package/$loader"
    # Two pages for the code that the CPU model injects.
    echo 'asm(".pushsection .text; .balign 4096; model_scratch: .skip 8192; .popsection");' \
        >>"unpacking/$package/$loader"
    mv "unpacking/$package" source
    rm -r unpacking
fi
cd source
if ! grep -q 'freeze: ' $loader; then
    echo "witness: $package has no call of stop_machine where the stamps should go" >&2
    exit 1
fi

# Our own make's flags and variables mean something else to Linux's.
unset MAKEFLAGS CC V
make -s tinyconfig >/dev/null
scripts/kconfig/merge_config.sh -m .config "$config" >/dev/null
make -s olddefconfig
if grep ^CONFIG "$config" | grep -vxFf .config >&2; then
    echo "witness: $package does not take the settings above" >&2
    exit 1
fi
nice -n 19 make -s -j"$jobs" bzImage
cp vmlinux arch/x86/boot/bzImage ..
# witness.mk removes it, so that an interruption there costs no second build.
cd .. && rm -rf spent && mv source spent
