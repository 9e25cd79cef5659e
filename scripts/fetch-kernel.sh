#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: fetch-kernel.sh FLAVOUR FOLDER
# Unpack the current linux-image-FLAVOUR and its headers, as FOLDER/vmlinuz and FOLDER/build.
# Installing them would also give this machine a kernel and an initramfs.
set -eu

needs() { apt-cache depends "$1" | awk -v name="$2" '$1 == "Depends:" && $2 ~ name { print $2 }'; }

image=$(needs "linux-image-$1" '^linux-image')
headers=$(needs "linux-headers-$1" '^linux-headers')
if [ -z "$image" ] || [ -z "$headers" ]; then
	echo "apt knows no linux-image-$1. The guests need Debian 12's lists: run 'apt-get update'." >&2
	exit 1
fi
mkdir -p "$2"
folder=$(realpath "$2")
scratch=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# shellcheck disable=SC2046 # a list of words
apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$image" "$headers" \
	$(needs "$headers" '-common$|^linux-kbuild')
dpkg-deb --fsys-tarfile "$image"_*.deb | tar -xO --wildcards './boot/vmlinuz-*' >vmlinuz
rm "$image"_*.deb
for deb in *.deb; do
	dpkg-deb -x "$deb" .
done

# The headers name their common part by an absolute path.
cat >"usr/src/$headers/Makefile" <<EOF
include \$(dir \$(realpath \$(lastword \$(MAKEFILE_LIST))))../$(needs "$headers" '-common$')/Makefile
EOF
rm -rf "${folder:?}"/*
mv usr "$folder"
ln -s "usr/src/$headers" "$folder/build"
mv vmlinuz "$folder"
