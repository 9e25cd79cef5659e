/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The arguments are plain numbers, so that BPF programs need no types of ours. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ontime

#if !defined(ONTIME_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define ONTIME_TRACE_H

#include <linux/tracepoint.h>

/* clang-format off */
DECLARE_EVENT_CLASS(ontime_entry,
	TP_PROTO(u64 queue, u64 data, u64 key, s64 deadline, s64 now),
	TP_ARGS(queue, data, key, deadline, now),
	TP_STRUCT__entry(
		__field(u64, queue)
		__field(u64, data)
		__field(u64, key)
		__field(s64, deadline)
		__field(s64, now)
	),
	TP_fast_assign(
		__entry->queue = queue;
		__entry->data = data;
		__entry->key = key;
		__entry->deadline = deadline;
		__entry->now = now;
	),
	TP_printk("queue=%llu data=%llu key=%llu deadline=%lld now=%lld", __entry->queue,
		  __entry->data, __entry->key, __entry->deadline, __entry->now)
);

DEFINE_EVENT(ontime_entry, ontime_submit,
	TP_PROTO(u64 queue, u64 data, u64 key, s64 deadline, s64 now),
	TP_ARGS(queue, data, key, deadline, now)
);

DEFINE_EVENT(ontime_entry, ontime_expire,
	TP_PROTO(u64 queue, u64 data, u64 key, s64 deadline, s64 now),
	TP_ARGS(queue, data, key, deadline, now)
);

DEFINE_EVENT(ontime_entry, ontime_cancel,
	TP_PROTO(u64 queue, u64 data, u64 key, s64 deadline, s64 now),
	TP_ARGS(queue, data, key, deadline, now)
);

TRACE_EVENT(ontime_deliver,
	TP_PROTO(u64 queue, u64 data, u64 key, s64 deadline, s64 expired, s64 now, u64 missed),
	TP_ARGS(queue, data, key, deadline, expired, now, missed),
	TP_STRUCT__entry(
		__field(u64, queue)
		__field(u64, data)
		__field(u64, key)
		__field(s64, deadline)
		__field(s64, expired)
		__field(s64, now)
		__field(u64, missed)
	),
	TP_fast_assign(
		__entry->queue = queue;
		__entry->data = data;
		__entry->key = key;
		__entry->deadline = deadline;
		__entry->expired = expired;
		__entry->now = now;
		__entry->missed = missed;
	),
	TP_printk("queue=%llu data=%llu key=%llu deadline=%lld expired=%lld now=%lld missed=%llu",
		  __entry->queue, __entry->data, __entry->key, __entry->deadline,
		  __entry->expired, __entry->now, __entry->missed)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
