// SPDX-License-Identifier: MIT OR GPL-2.0
/* The USDT points of libontime. */
#include "trace/stages.bpf.h"

#include <bpf/usdt.bpf.h>

struct timer_id {
	__u64 pid, sched, id;
};

/* A timer that is with an executor, and how late it was when it got there. */
struct handed {
	__u64 at;
	bool early;
	struct late_event event;
};

MAP(handed, BPF_MAP_TYPE_LRU_HASH, struct timer_id, struct handed, 16384);

static __always_inline __u64 deadline_of(__u64 now, __s64 late)
{
	return now - least(late > 0 ? late : 0, now);
}

static __always_inline void read_name(char *name, const char *theirs)
{
	__builtin_memset(name, 0, NAME_SIZE);
	if (theirs)
		bpf_probe_read_user_str(name, NAME_SIZE, theirs);
}

static __always_inline void begin_work(struct thread *thread, __u64 fn, const char *name)
{
	thread->current.from = bpf_ktime_get_ns();
	thread->current.work.fn = fn;
	read_name(thread->current.work.name, name);
}

/* The longest counts for less as it recedes, so that it gives way to what has happened since. */
static __always_inline void end_work(struct thread *thread)
{
	struct span *current = &thread->current, *longest = &thread->longest;

	current->to = bpf_ktime_get_ns();
	thread->last = *current;
	if (current->to - longest->to >= longest->to - longest->from)
		*longest = *current;
}

/* Names the callback or task that has had most of the time since @since, if there is one. */
static __always_inline bool blame(const struct thread *thread, __u64 since, struct work *culprit)
{
	const struct span *last = &thread->last, *longest = &thread->longest;

	if (last->to <= since)
		return false;
	*culprit = part_after(longest->from, longest->to, since) >
				   part_after(last->from, last->to, since) ?
			   longest->work :
			   last->work;
	return true;
}

/* Account for the time from the deadline to @now, which this thread has spent as the driver. */
static __always_inline void split_for_driver(struct thread *thread, __u64 now, __s64 late)
{
	struct late_event *event = &thread->event;
	__u64 deadline = deadline_of(now, late), left = late > 0 ? late : 0;

	__builtin_memset(event, 0, sizeof(*event));
	charge(&event->stages.run_queue, waited_for_cpu(thread, deadline), &left);
	if (blame(thread, deadline, &event->before)) {
		/* It may have slept until it woke for those callbacks, or else since them. */
		__u64 slept_from = thread->woken_at > thread->last.to ? thread->last.to : 0;

		charge(&event->stages.interrupt, part_after(slept_from, thread->woken_at, deadline),
		       &left);
		event->stages.callbacks = left;
	} else if (thread->woken_at <= deadline && thread->pass_at > deadline &&
		   !event->stages.run_queue) {
		/* It was awake, in a loop of the user's that had other things to do. */
		event->stages.callbacks = left;
	} else {
		event->stages.interrupt += left;
	}
}

/* Account for the rest of @late, which has passed since an executor had the timer. */
static __always_inline void split_for_worker(struct thread *thread, const struct handed *handed,
					     __u64 now, __s64 late)
{
	struct stages *stages = &thread->event.stages, before = handed->event.stages;
	__u64 since = most(deadline_of(now, late), handed->at), left = late > 0 ? late : 0;

	thread->event = handed->event;
	*stages = (struct stages){ 0 };
	charge(&stages->interrupt, before.interrupt, &left);
	charge(&stages->callbacks, before.callbacks, &left);
	charge(&stages->run_queue, before.run_queue, &left);
	/* A pool that gets a timer early wakes for it by itself. */
	if (!blame(thread, since, &thread->event.occupant) && handed->early) {
		charge(&stages->run_queue, waited_for_cpu(thread, since), &left);
		stages->interrupt += left;
		return;
	}
	/* Waits within the task that kept it busy are that task's. */
	charge(&stages->run_queue, waited_for_cpu(thread, most(since, thread->last.to)), &left);
	stages->executor = left;
}

static __always_inline struct timer_id timer_id(__u64 sched, __u64 id)
{
	return (struct timer_id){ .pid = bpf_get_current_pid_tgid() >> 32,
				  .sched = sched,
				  .id = id };
}

/* So that the thread is known by the time that it sleeps. */
SEC("usdt")
int on_arm(struct pt_regs *ctx)
{
	this_thread();
	return 0;
}

SEC("usdt")
int BPF_USDT(on_wake, __u64 sched, __s64 overslept, int embedded)
{
	struct thread *thread = this_thread();

	if (thread && embedded)
		thread->pass_at = bpf_ktime_get_ns();
	return 0;
}

SEC("usdt")
int BPF_USDT(on_handoff, __u64 sched, __u64 id, __s64 late)
{
	static const struct handed none;
	struct timer_id key = timer_id(sched, id);
	struct thread *thread = this_thread();
	__u64 now = bpf_ktime_get_ns();
	struct handed *entry;

	bpf_map_update_elem(&handed, &key, &none, BPF_ANY);
	entry = bpf_map_lookup_elem(&handed, &key);
	if (!thread || !entry)
		return 0;
	split_for_driver(thread, now, late);
	entry->at = now;
	entry->early = late < 0;
	entry->event = thread->event;
	return 0;
}

SEC("usdt")
int BPF_USDT(on_callback_start, __u64 sched, __u64 id, const char *name, __u64 fn, __s64 late,
	     __u64 executor)
{
	static const struct handed unseen;
	struct timer_id key = timer_id(sched, id);
	struct thread *thread = this_thread();
	__u64 now = bpf_ktime_get_ns();

	if (!thread)
		return 0;
	if (executor) {
		split_for_worker(thread, bpf_map_lookup_elem(&handed, &key) ?: &unseen, now, late);
		bpf_map_delete_elem(&handed, &key);
	} else {
		split_for_driver(thread, now, late);
	}
	thread->event.id = id;
	thread->event.stages.late = late > 0 ? late : 0;
	read_name(thread->event.timer.name, name);
	record(&thread->event);

	thread->depth++;
	begin_work(thread, fn, name);
	return 0;
}

SEC("usdt")
int BPF_USDT(on_pool_start, __u64 pool, const char *name, __u64 fn)
{
	struct thread *thread = this_thread();

	if (thread) {
		thread->depth++;
		begin_work(thread, fn, name);
	}
	return 0;
}

/* For both. A timer on a pool is a callback within a task, and it is the callback that has a name.
 */
SEC("usdt")
int on_end(struct pt_regs *ctx)
{
	struct thread *thread = this_thread();

	if (!thread || !thread->depth)
		return 0;
	thread->depth--;
	if (thread->current.from)
		end_work(thread);
	thread->current.from = 0;
	return 0;
}
