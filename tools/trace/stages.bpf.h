/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * What both BPF objects do: follow the threads that run timers through the kernel's scheduler, and
 * add up their lateness. A deadline is known only once it has been missed, so each thread keeps a
 * short history, in which the time since that deadline is then looked up.
 */
#ifndef TRACE_STAGES_BPF_H
#define TRACE_STAGES_BPF_H

#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "trace/trace.h"

#define NR_WAITS 8

/* A thread remembers its latest work of each length: under 128 us, and each doubling from there. */
#define NR_SPANS 12

/* The loader finds where these fields are in the running kernel. */
struct task_struct {
	unsigned int __state;
	int pid;
	char comm[COMM_SIZE];
} __attribute__((preserve_access_index));

/* A time for which a thread could have run. */
struct wait {
	__u64 from, to;
	struct holder holder;
};

struct span {
	__u64 from, to;
	struct work work;
};

struct thread {
	__u64 woken_at;	      /* from its last sleep that was not inside a callback or task */
	__u64 runnable_since; /* 0 unless it is waiting for a CPU */
	__u64 pass_at;	      /* when it last began to drive an embedded scheduler */
	__u32 depth;	      /* of callbacks and tasks */
	__u32 current_depth;  /* at which @current began, or 0 */
	__u32 next_wait;
	bool asleep, for_executor;
	struct wait waits[NR_WAITS];
	struct span current, spans[NR_SPANS];
	__u64 work_ended;
	struct late_event event; /* too large for the stack */
};

/* Who has lately had a CPU for longest. */
struct cpu {
	__u64 switched_at;
	struct wait longest;
};

/* Report timers that are at least this late. */
const volatile __u64 slower_ns = -1;

#define MAP(name, map_type, key_type, value_type, size) \
	struct {                                        \
		__uint(type, map_type);                 \
		__uint(max_entries, size);              \
		__type(key, key_type);                  \
		__type(value, value_type);              \
	} name SEC(".maps")

MAP(totals, BPF_MAP_TYPE_ARRAY, __u32, struct totals, 1);
MAP(histograms, BPF_MAP_TYPE_ARRAY, __u32, struct histogram, NR_STAGES);
MAP(timers, BPF_MAP_TYPE_HASH, struct timer_name, struct timer_totals, MAX_NAMES);
MAP(threads, BPF_MAP_TYPE_LRU_HASH, __u32, struct thread, 2048);
MAP(cpus, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct cpu, 1);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} late_events SEC(".maps");

static const struct thread new_thread;

static __always_inline __u64 least(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static __always_inline __u64 most(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

/* How much of the time from @from to @to lies after @since. */
static __always_inline __u64 part_after(__u64 from, __u64 to, __u64 since)
{
	return to - least(most(from, since), to);
}

/* The same with no branch, for the verifier's sake in a loop. Times are below 2^63. */
static __always_inline __u64 flat_part_after(__u64 from, __u64 to, __u64 since)
{
	from += (since - from) & ((__s64)(from - since) >> 63);
	return (to - from) & ((__s64)(from - to) >> 63);
}

static __always_inline struct thread *this_thread(void)
{
	__u32 tid = (__u32)bpf_get_current_pid_tgid();
	struct thread *thread = bpf_map_lookup_elem(&threads, &tid);

	if (thread)
		return thread;
	bpf_map_update_elem(&threads, &tid, &new_thread, BPF_NOEXIST);
	return bpf_map_lookup_elem(&threads, &tid);
}

static __always_inline struct thread *thread_of(const struct task_struct *task)
{
	__u32 tid = BPF_CORE_READ(task, pid);

	return tid ? bpf_map_lookup_elem(&threads, &tid) : NULL;
}

SEC("raw_tp/sched_wakeup")
int BPF_PROG(on_wakeup, const struct task_struct *task)
{
	struct thread *thread = thread_of(task);

	if (!thread || !thread->asleep)
		return 0;
	thread->asleep = false;
	thread->runnable_since = bpf_ktime_get_ns();
	if (!thread->depth)
		thread->woken_at = thread->runnable_since;
	return 0;
}

static __always_inline void name_holder(struct holder *holder, const struct task_struct *task)
{
	holder->tid = BPF_CORE_READ(task, pid);
	BPF_CORE_READ_STR_INTO(&holder->comm, task, comm);
}

SEC("raw_tp/sched_switch")
int BPF_PROG(on_switch, int preempted, const struct task_struct *prev,
	     const struct task_struct *next)
{
	struct thread *thread = thread_of(prev);
	__u64 now = bpf_ktime_get_ns(), began;
	__u32 zero = 0;
	struct cpu *cpu = bpf_map_lookup_elem(&cpus, &zero);
	struct wait *wait;

	if (!cpu)
		return 0;
	began = cpu->switched_at;
	cpu->switched_at = now;
	/* A turn is remembered for as long again as it lasted. */
	if (BPF_CORE_READ(prev, pid) &&
	    now - cpu->longest.to >= cpu->longest.to - cpu->longest.from) {
		cpu->longest.from = began ?: now;
		cpu->longest.to = now;
		name_holder(&cpu->longest.holder, prev);
	}

	if (thread) {
		thread->asleep = !(__u8)preempted && BPF_CORE_READ(prev, __state);
		thread->runnable_since = thread->asleep ? 0 : now;
	}
	thread = thread_of(next);
	if (!thread || !thread->runnable_since)
		return 0;
	wait = &thread->waits[thread->next_wait++ % NR_WAITS];
	wait->from = thread->runnable_since;
	wait->to = now;
	if (part_after(cpu->longest.from, cpu->longest.to, wait->from) >
	    part_after(began, now, wait->from))
		wait->holder = cpu->longest.holder;
	else
		name_holder(&wait->holder, prev);
	thread->runnable_since = 0;
	return 0;
}

/* A thread id may be used again. */
SEC("raw_tp/sched_process_exit")
int on_exit(void *ctx)
{
	__u32 tid = (__u32)bpf_get_current_pid_tgid();

	bpf_map_delete_elem(&threads, &tid);
	return 0;
}

/* How long @thread has waited for a CPU since @since. Names who had it in the longest wait. */
static __always_inline __u64 waited_for_cpu(struct thread *thread, __u64 since)
{
	__u64 sum = 0, longest = thread->event.stages.run_queue;
	__u32 worst = NR_WAITS;

	for (__u32 i = 0; i < NR_WAITS; i++) {
		const struct wait *wait = &thread->waits[i];
		__u64 part = flat_part_after(wait->from, wait->to, since);

		sum += part;
		if (part > longest) {
			longest = part;
			worst = i;
		}
	}
	if (worst < NR_WAITS)
		thread->event.holder = thread->waits[worst].holder;
	return sum;
}

/* Add as much of @amount to a stage as *@left has, and take that from it. */
static __always_inline void charge(__u64 *stage, __u64 amount, __u64 *left)
{
	amount = least(amount, *left);
	*stage += amount;
	*left -= amount;
}

static __always_inline void add_stages(struct stages *to, const struct stages *from)
{
	for (__u32 i = 0; i < NR_STAGES; i++)
		__sync_fetch_and_add((__u64 *)to + i, ((const __u64 *)from)[i]);
}

/* Global, so that the verifier goes through it once. */
__noinline int add_to_histogram(__u32 stage, __u64 ns)
{
	struct histogram *histogram = bpf_map_lookup_elem(&histograms, &stage);
	__u64 slot = slot_of(ns);

	barrier_var(slot);
	if (histogram && slot < NR_SLOTS)
		__sync_fetch_and_add(&histogram->slots[slot], 1);
	return 0;
}

static __always_inline void add_by_name(const struct late_event *event, struct totals *all)
{
	static const struct timer_totals none;
	struct timer_totals *own = bpf_map_lookup_elem(&timers, &event->timer);

	if (!own) {
		bpf_map_update_elem(&timers, &event->timer, &none, BPF_NOEXIST);
		own = bpf_map_lookup_elem(&timers, &event->timer);
	}
	if (!own) {
		__sync_fetch_and_add(&all->unlisted_runs, 1);
		return;
	}
	add_stages(&own->sum, &event->stages);
	for (int tries = 0; tries < 3; tries++) {
		__u64 seen = own->late_max;

		if (seen >= event->stages.late ||
		    __sync_val_compare_and_swap(&own->late_max, seen, event->stages.late) == seen)
			break;
	}
	__sync_fetch_and_add(&own->runs, 1);
}

/* Count a run whose stages and name are known. */
static __always_inline void record(struct late_event *event)
{
	__u64 ids = bpf_get_current_pid_tgid();
	__u32 zero = 0;
	struct totals *all = bpf_map_lookup_elem(&totals, &zero);

	if (!all)
		return;
	for (__u32 i = 0; i < NR_STAGES; i++)
		add_to_histogram(i, ((__u64 *)&event->stages)[i]);
	add_stages(&all->sum, &event->stages);
	add_by_name(event, all);
	__sync_fetch_and_add(&all->runs, 1);

	event->at = bpf_ktime_get_ns();
	event->pid = ids >> 32;
	event->tid = (__u32)ids;
	if (event->stages.late >= slower_ns &&
	    bpf_ringbuf_output(&late_events, event, sizeof(*event), 0))
		__sync_fetch_and_add(&all->lost_events, 1);
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#endif
