#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A guest's first process. The job's output goes to the second serial port, and ours to the console.
export PATH=/files:/usr/local/bin:/usr/bin:/bin
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tracefs tracefs /sys/kernel/tracing
mount -t debugfs debugfs /sys/kernel/debug
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
echo 'guest: started'

# What is normal for a module from outside the tree, for emulation, and for the tests' own doings.
harmless='taints kernel|tainting kernel|hrtimer: interrupt took|clocksource|[tT][sS][cC]|sched_clock'

find_leaks() {
	[ -e /sys/kernel/debug/kmemleak ] || return 0
	# It reports only what is five seconds old, and may need a second look.
	sleep 6
	echo scan >/sys/kernel/debug/kmemleak
	echo scan >/sys/kernel/debug/kmemleak
	! grep . /sys/kernel/debug/kmemleak
}

check() {
	insmod /ontime.ko || return
	exec 3>/dev/ttyS1
	stty raw <&3
	# Through a pipe, so that the job does not think that it has a terminal.
	{
		(cd /files && bash /job) </dev/null 2>&1 3>&-
		echo "guest: job status $?" >/dev/console
		touch /done
	} | cat >&3 &
	until [ -e /done ]; do sleep 0.2; done
	# What the job has left running would keep the pipe and the module open.
	for process in /proc/[0-9]*; do
		[ "${process#/proc/}" = 1 ] || [ "${process#/proc/}" = $! ] || [ ! -e "$process/exe" ] ||
			kill -KILL "${process#/proc/}"
	done 2>/dev/null
	wait
	# Setting the port waits for its output to drain.
	stty -echo <&3
	for _ in $(seq 50); do
		[ "$(cat /sys/module/ontime/refcnt 2>/dev/null || echo 0)" = 0 ] || sleep 0.1
	done
	[ ! -d /sys/module/ontime ] || rmmod ontime || return
	find_leaks || return
	# Any taint but those of being out of tree and unsigned, and any message from a warning up.
	[ $(($(cat /proc/sys/kernel/tainted) & ~12288)) = 0 ] && ! dmesg -r | grep '^<[0-4]>' | grep -vE "$harmless"
}

dmesg -c >/dev/null
check && echo 'guest: clean'
reboot -f
