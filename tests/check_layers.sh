#!/bin/sh
# Includes run one way: kernel/lib < the rest of kernel < smp < ucode, costs < boot.
# Within the main job and the guests they form no circle either, with NAME.c and NAME.h counted as one.
set -eu

status=0
forbid() {
    if grep -rnE "^[#%]include \"($2|tests|tools)/" "$1"; then
        echo "$1/ must not include the files above" >&2
        status=1
    fi
}

if grep -rnE '^#include "' kernel/lib | grep -v '"kernel/lib/'; then
    echo "kernel/lib/ must stand alone" >&2
    status=1
fi
forbid kernel 'smp|ucode|costs|boot'
forbid smp 'ucode|costs|boot'
forbid ucode 'costs|boot'
forbid costs 'ucode|boot'
forbid boot 'tests'

# tsort names the files of a circle.
if ! grep -o '^#include "[^"]*' ucode/*.[ch] smp/*.[ch] kernel/guest/*.[ch] |
    sed 's/\.[ch]:#include "/ /; s/\.h$//' | tsort >/dev/null; then
    echo "these files must not include each other in a circle" >&2
    status=1
fi
exit $status
