#!/bin/sh
# Includes run one way: kernel < smp < ucode, l1tf < boot.
set -eu

status=0
forbid() {
    if grep -rnE "^[#%]include \"($2|tests|tools)/" "$1"; then
        echo "$1/ must not include the files above" >&2
        status=1
    fi
}

forbid kernel 'smp|ucode|l1tf|boot'
forbid smp 'ucode|l1tf|boot'
forbid ucode 'l1tf|boot'
forbid l1tf 'ucode|boot'
forbid boot 'tests'
exit $status
