// SPDX-License-Identifier: MIT OR GPL-2.0
/* The module's queues. Each is a timer by name, and its executor is whoever reads it. */
#include "trace/stages.bpf.h"

#define WAKE_PATH 500000

SEC("raw_tp/ontime_deliver")
int BPF_PROG(on_deliver, __u64 queue, __u64 data, __u64 key, __s64 deadline, __s64 expired,
	     __s64 now, __u64 missed)
{
	struct thread *thread = this_thread();
	struct late_event *event;
	__u64 left = now - deadline, unread = now - expired, since = bpf_ktime_get_ns();

	if (!thread)
		return 0;
	event = &thread->event;
	__builtin_memset(event, 0, sizeof(*event));
	event->id = data;
	event->missed = missed;
	BPF_SNPRINTF(event->timer.name, NAME_SIZE, "queue %llu", queue);
	event->stages.late = left;

	/* The queue's clock may not be ours, so only lengths of time are taken from it. */
	since -= least(unread, since);
	charge(&event->stages.interrupt, expired - deadline, &left);
	charge(&event->stages.run_queue, waited_for_cpu(thread, since), &left);
	/* For a reader that this expiry woke, the way from there counts as the interrupt's. */
	if (thread->woken_at + WAKE_PATH >= since && thread->woken_at <= since + WAKE_PATH)
		charge(&event->stages.interrupt, WAKE_PATH, &left);
	event->stages.executor = left;
	record(event);
	return 0;
}
