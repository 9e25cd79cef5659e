#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: tidy-kmod.sh KDIR FOLDER
# Run clang-tidy on the module as it was built in FOLDER, with Kbuild's include paths and macros.
set -eu

top=$PWD
folder=$(realpath "$2")
cd "$1"
for source in "$top"/kmod/*.c; do
	flags=$(head -n 1 "$folder/kmod/.$(basename "$source" .c).o.cmd" | cut -d ';' -f 1 |
		grep -oE " (-include [^ ]+|-[ID][^ ]+|-std=[^ ]+|-nostdinc|-fshort-wchar)" | tr -d "'")
	# shellcheck disable=SC2086 # a list of words
	out=$(clang-tidy --quiet "$source" -- -O2 -w $flags 2>&1) || { echo "$out" && exit 1; }
done
