#!/bin/sh
# SPDX-License-Identifier: MIT
# Unpack the kselftest harness from Debian's kernel source into the given folder.
set -eu

package=linux-source-6.12
mkdir -p "$1"
scratch=$(mktemp -d "$1/fetch.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

if ! (cd "$scratch" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package"); then
	echo "Cannot download $package. Run 'apt-get update', or set KSELFTEST_DIR to" \
		"tools/testing/selftests in a kernel tree of 6.12." >&2
	exit 1
fi
dpkg-deb --fsys-tarfile "$scratch"/*.deb | tar -xO "./usr/src/$package.tar.xz" |
	tar -xJm -C "$scratch" --strip-components=4 \
		"$package/tools/testing/selftests/kselftest.h" \
		"$package/tools/testing/selftests/kselftest_harness.h"
mv "$scratch/kselftest.h" "$scratch/kselftest_harness.h" "$1"
