#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0
# The scheduler in real time, in a time namespace that is ahead and in one that is behind.
for seconds in 86400 -2; do
	within="unshare --time --fork --monotonic $seconds --boottime $seconds"
	$within ./live_test -t nothing_runs_early_by_an_independent_clock && $within ./sleep_test || exit
done
