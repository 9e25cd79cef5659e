#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0
# The two ways to install the module, into a staging folder. Nothing is loaded.
. selftests/support/tap.sh
PATH=$PATH:/usr/sbin

kdir=$(realpath "${VM_CACHE:-build/cache}/kernel-6.12/build")
release=$(sed 's/.*"\(.*\)"/\1/' "$kdir/include/generated/utsrelease.h")
root=$scratch/root
staged() { MAKEFLAGS='' make -s O="$scratch/build" KDIR="$kdir" DESTDIR="$root" "$@" >&2; }

prints modules_install '' staged modules_install
prints module_is_for_that_kernel "$release" \
	sh -c "modinfo -F vermagic $(find "$root/lib/modules/$release" -name 'ontime.ko*') | cut -d ' ' -f 1"
prints udev_rule 1 grep -c 'KERNEL=="ontime", GROUP="ontime", MODE="0660"' \
	"$root/usr/lib/udev/rules.d/60-ontime.rules"
refuses no_headers 2 'set KDIR' staged kmod KDIR="$scratch/none"

prints dkms_install '' staged dkms_install
mkdir "$scratch/dkms"
version=$(basename "$root"/usr/src/ontime-*)
MAKEFLAGS='' dkms build -m ontime -v "${version#*-}" -k "$release" --kernelsourcedir "$kdir" \
	--sourcetree "$root/usr/src" --dkmstree "$scratch/dkms" --installtree "$root/lib/modules" \
	2>&1 | sed 's/^/# /'
prints dkms_builds_it ontime sh -c "modinfo -F name $scratch/dkms/ontime/*/$release/*/module/ontime.ko*"
prints kmod_uninstall '' staged kmod_uninstall
prints nothing_is_left '' find "$root" -name '*ontime*'
finish
