#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: build-debug-kernel.sh CONFIG FOLDER
# Build Debian's kernel source with only the options in CONFIG, as FOLDER/vmlinuz and FOLDER/build.
set -eu

config=$(realpath "$1")
[ -f "$2/build/Makefile" ] || "$(dirname "$0")/fetch-source.sh" "$2/build"
cd "$2/build"
unset MAKEFLAGS MAKELEVEL O V

echo 'Building the checking kernel, which takes about 10 minutes on two cores.'
make -s tinyconfig >/dev/null
grep '^CONFIG_' "$config" >>.config
make -s olddefconfig 2>/dev/null
if grep '^CONFIG_.*=y' "$config" | grep -vxFf .config >&2; then
	echo 'The kernel does not take those options.' >&2
	exit 1
fi
make -s -j"$(nproc)" bzImage modules
cp arch/x86/boot/bzImage ../vmlinuz
