#!/bin/sh
# Python leaves byte code beside the modules when root runs them.
set -e

find "$DPKG_ROOT/usr/lib/ucodebench" -name __pycache__ -prune -exec rm -r {} +
