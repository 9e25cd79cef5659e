#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0
# Usage: guests.sh BUILD CACHE KERNEL...
# Run the installed selftests in a guest of each kernel, side by side, and print the results as TAP.
# With VM_CMD set, run that in each in turn instead, with VM_FILES at hand.
set -u

build=$1 cache=$2
shift 2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# boot KERNEL FILE...
boot() {
	"$(dirname "$0")/boot.sh" "$cache/kernel-$1/vmlinuz" "$build/kmod-$1/ontime.ko" "$scratch/job" \
		"$build/logs/console-$1.log" "${@:2}"
}

if [[ ${VM_CMD-} ]]; then
	printf '%s\n' "$VM_CMD" >"$scratch/job"
	status=0
	for kernel; do
		echo "== Linux $kernel, emulated" >&2
		# shellcheck disable=SC2086 # a list of words
		boot "$kernel" "$build"/bin/* "$build"/examples/* ${VM_FILES-} || status=$?
	done
	exit $status
fi

echo "ONTIME_TEST_MAY_SET_CLOCK=1 ONTIME_TEST_EMULATED=1 ${VM_ENV-} kselftest/run_kselftest.sh ${VM_TESTS-}" >"$scratch/job"
mkdir -p "$build/logs"
for kernel; do
	{
		boot "$kernel" "$build/kselftest" 2>&1 && echo 'ok 0 the guest finished, with no word from its kernel' ||
			echo 'not ok 0 the guest finished, with no word from its kernel'
	} >"$build/logs/guest-$kernel.log" &
done
wait

# Each program's own lines come after a "# ". A skip is a failure, as nothing is missing in a guest.
for kernel; do
	awk -v kernel="$kernel" '
		{ sub(/^# /, "") }
		/^(not )?ok [0-9]/ {
			good = $1 == "ok" && !/# SKIP/
			tests += !/selftests: |the guest finished/
			sub(/^(not )?ok [0-9]+ /, ""); sub(/# SKIP/, "skipped:")
			print (good ? "ok" : "not ok"), kernel, $0
			next
		}
		!/^#  *(RUN|OK) / { print "#", $0 }
		END { if (!tests) print "not ok", kernel, "ran no test" }' "$build/logs/guest-$kernel.log"
done | awk '/^(not )?ok / { sub(/ok/, "ok " ++n); bad += /^not/ } 1; END { print "1.." n; exit !!bad }'
