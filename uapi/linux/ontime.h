/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * /dev/ontime: each open is a delay queue. Write entries to it, and read an event for each once it
 * is due. Times are nanoseconds on the queue's clock, as the caller's time namespace sees it.
 *
 * Every struct has one layout for 32- and 64-bit callers. Reserved fields must be written as zero.
 */
#ifndef _UAPI_LINUX_ONTIME_H
#define _UAPI_LINUX_ONTIME_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define ONTIME_KQ_DEVICE "/dev/ontime"

/* It rises with each addition. Nothing is ever taken away. */
#define ONTIME_KQ_ABI 1

/* As when: the entry never comes due. As key_hold: until the key is forgotten. */
#define ONTIME_KQ_NEVER 0x7fffffffffffffffLL

/* A flag of libontime's timers that is used here by mistake means the same, or is refused. */
#define ONTIME_KQ_AT		 (1U << 0)  /* when is a time on the clock, not a delay */
#define ONTIME_KQ_REPLACE	 (1U << 5)  /* take the place of a pending entry with this key */
#define ONTIME_KQ_SKIP_DUPLICATE (1U << 16) /* count a held key, and go on */

/**
 * struct ontime_kq_entry - What write() takes, any whole number at a time.
 * @when: The delay from the start of the write, or with ONTIME_KQ_AT the deadline. One in the past
 *        is due at once.
 * @period: 0: once. Otherwise it is set again, in phase, each time that it is read.
 * @slack: It may come due this much later, to share a wake-up.
 * @data: Yours.
 * @key: 0: none. Otherwise the handle for cancelling. While a key is held, another entry with it
 *       gets EEXIST. It is held until the entry is read for the last time or cancelled.
 * @key_hold: If the entry is ever read, its key is also held until this long after the write.
 * @flags: ONTIME_KQ_AT, ONTIME_KQ_REPLACE and ONTIME_KQ_SKIP_DUPLICATE.
 * @reserved: Zero.
 *
 * A write stops before the first entry that is refused, and fails only if that is the first: with
 * EINVAL, EEXIST, ENOSPC when the queue is full, ENOMEM or EFAULT. It never waits for room.
 */
struct ontime_kq_entry {
	__s64 when;
	__s64 period;
	__s64 slack;
	__u64 data;
	__u64 key;
	__s64 key_hold;
	__u32 flags;
	__u32 reserved[3];
};

/**
 * struct ontime_kq_event - What read() gives, as many as are due and fit.
 * @data: The entry's.
 * @key: The entry's.
 * @deadline: When it was due. Events come in this order, and equal ones as they were written.
 * @expired: When the kernel found it due, which is never before @deadline.
 * @missed: How many more of its periods had passed when it was read.
 * @reserved: For later versions.
 */
struct ontime_kq_event {
	__u64 data;
	__u64 key;
	__s64 deadline;
	__s64 expired;
	__u64 missed;
	__u64 reserved;
};

/**
 * struct ontime_kq_info - What the module and a queue are.
 * @abi: The module's ONTIME_KQ_ABI.
 * @entry_flags: The flags that it knows.
 * @entry_size: Of a &struct ontime_kq_entry.
 * @event_size: Of a &struct ontime_kq_event.
 * @max_entries: The most that a queue holds, counting the keys that outlast their entries.
 * @clock: The queue's.
 * @id: The queue's number, as in tracepoints and fdinfo.
 * @reserved: For later versions.
 */
struct ontime_kq_info {
	__u32 abi;
	__u32 entry_flags;
	__u32 entry_size;
	__u32 event_size;
	__u32 max_entries;
	__s32 clock;
	__u64 id;
	__u64 reserved[4];
};

/**
 * struct ontime_kq_stats - What a queue has done since it was opened.
 * @submitted: Entries accepted. It is the sum of the next three.
 * @pending: Entries in the queue, due or not.
 * @finished: Entries with no period that have been read.
 * @cancelled: Entries that were cancelled, replaced or cleared.
 * @delivered: Events read.
 * @missed: The sum of their missed periods.
 * @duplicates: Entries refused or skipped because their key was held.
 * @keys_held: Keys in memory, with an entry or without.
 * @wakeups: Times that the queue's timer has fired.
 * @reserved: For later versions.
 */
struct ontime_kq_stats {
	__u64 submitted;
	__u64 pending;
	__u64 finished;
	__u64 cancelled;
	__u64 delivered;
	__u64 missed;
	__u64 duplicates;
	__u64 keys_held;
	__u64 wakeups;
	__u64 reserved[7];
};

#define ONTIME_KQ_IOC_MAGIC 0xd7

#define ONTIME_KQ_GET_INFO  _IOR(ONTIME_KQ_IOC_MAGIC, 0, struct ontime_kq_info)
#define ONTIME_KQ_GET_STATS _IOR(ONTIME_KQ_IOC_MAGIC, 1, struct ontime_kq_stats)
/* CLOCK_MONOTONIC, CLOCK_BOOTTIME or CLOCK_REALTIME. EBUSY while entries are pending. */
#define ONTIME_KQ_SET_CLOCK _IOW(ONTIME_KQ_IOC_MAGIC, 2, __s32)
/* Remove the pending entry that has this key, even if it is due. ENOENT if there is none. */
#define ONTIME_KQ_CANCEL _IOW(ONTIME_KQ_IOC_MAGIC, 3, __u64)
/* The same, and let go of the key whatever its hold. ENOENT if it is not held. */
#define ONTIME_KQ_FORGET _IOW(ONTIME_KQ_IOC_MAGIC, 4, __u64)
/* Remove every entry and every key. The argument is 0. */
#define ONTIME_KQ_CLEAR _IO(ONTIME_KQ_IOC_MAGIC, 5)

#endif
