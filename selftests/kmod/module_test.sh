#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0
# The module from outside, and the tools on it. It runs as installed, beside tap.sh and bin/.
[[ -e /dev/ontime ]] || exit 4
BUILD=.
# shellcheck source=selftests/support/tap.sh
. ./tap.sh

prints node 660 stat -c %a /dev/ontime
refuses stays_while_open 1 ontime sh -c 'rmmod ontime 3</dev/ontime'
prints info '[true,1,1048576]' json '.backends.kmod | [.works, .abi, .max_entries]' ontime info --json
prints info_for_a_stranger '"join the group ontime"' json .backends.kmod.cure \
	unshare --setuid 1000 --setgid 1000 ontime info --json
prints latency '["kmod",500,0]' json '[.backend, .timers, .early]' \
	ontime latency --backend kmod --duration 50ms --json

jobs=$(workers | sed -n 's/^job \([0-9]*\):.*/\1/p')
same example_does_no_job_twice "$(sort -n <<<"$jobs")" "$(sort -nu <<<"$jobs")"
same example_loses_at_most_one 1 $(($(wc -l <<<"$jobs") >= 11))

tracing=/sys/kernel/tracing
echo >$tracing/trace
echo 1 >$tracing/events/ontime/enable
./kq_test -t each_call_reaches_the_device >/dev/null
echo 0 >$tracing/events/ontime/enable
same tracepoints 'submit expire deliver submit expire cancel submit expire cancel' \
	"$(sed -n 's/.* ontime_\([a-z]*\): queue=[0-9]* data=0 key=1 deadline=.*/\1/p' $tracing/trace | xargs)"
finish
