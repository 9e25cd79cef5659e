// SPDX-License-Identifier: MIT OR GPL-2.0
/* The module's queues. Each is a timer by name, and its executor is whoever reads it. */
#include "trace/stages.bpf.h"

SEC("raw_tp/ontime_deliver")
int BPF_PROG(on_deliver, __u64 queue, __u64 data, __u64 key, __s64 deadline, __s64 expired,
	     __s64 now)
{
	struct thread *thread = this_thread();
	struct late_event *event;
	__u64 left = now - deadline, unread = now - expired, since = bpf_ktime_get_ns();

	if (!thread)
		return 0;
	event = &thread->event;
	__builtin_memset(event, 0, sizeof(*event));
	event->id = data;
	BPF_SNPRINTF(event->timer.name, NAME_SIZE, "queue %llu", queue);
	event->stages.late = left;

	/* The queue's clock may not be ours, so only lengths of time are taken from it. */
	since -= least(unread, since);
	charge(&event->stages.interrupt, expired - deadline, &left);
	charge(&event->stages.run_queue, waited_for_cpu(thread, since), &left);
	/* The rest is the way from the interrupt to a reader that was waiting, or else its absence.
	 */
	if (thread->woken_at + unread >= since && thread->woken_at <= since + unread / 2)
		event->stages.interrupt += left;
	else
		event->stages.executor = left;
	record(event);
	return 0;
}
