// SPDX-License-Identifier: MIT OR GPL-2.0
/* Entries, from their submission to their end. */
#include <linux/math64.h>
#include <linux/nsproxy.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/time_namespace.h>
#include <linux/uio.h>

#include "queue.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* At a cgroup's limit, the writer gets an error and not the OOM killer. */
#define ENTRY_GFP (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

static struct kmem_cache *entry_cache, *keyed_cache;

int ontime_caches_create(void)
{
	entry_cache = KMEM_CACHE(ontime_entry, SLAB_ACCOUNT);
	keyed_cache = KMEM_CACHE(ontime_keyed, SLAB_ACCOUNT);
	if (entry_cache && keyed_cache)
		return 0;
	ontime_caches_destroy();
	return -ENOMEM;
}

void ontime_caches_destroy(void)
{
	kmem_cache_destroy(keyed_cache);
	kmem_cache_destroy(entry_cache);
}

struct ontime_queue *ontime_queue_new(void)
{
	static atomic64_t last_id = ATOMIC64_INIT(0);
	struct ontime_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);

	if (!queue)
		return NULL;
	queue->id = atomic64_inc_return(&last_id);
	queue->clock = CLOCK_MONOTONIC;
	mutex_init(&queue->mutex);
	spin_lock_init(&queue->lock);
	init_waitqueue_head(&queue->readers);
	ontime_timer_setup(queue);
	ontime_keys_setup(queue);
	return queue;
}

void ontime_queue_free(struct ontime_queue *queue)
{
	cancel_delayed_work_sync(&queue->reaper);
	ontime_clear(queue);
	hrtimer_cancel(&queue->timer);
	mutex_destroy(&queue->mutex);
	kfree(queue);
}

/* timens_ktime_to_host() is not exported. */
static s64 namespace_offset(clockid_t clock)
{
	struct timespec64 offset = {};

	if (clock == CLOCK_MONOTONIC && current->nsproxy)
		timens_add_monotonic(&offset);
	else if (clock == CLOCK_BOOTTIME && current->nsproxy)
		timens_add_boottime(&offset);
	return timespec64_to_ns(&offset);
}

void ontime_call_begin(const struct ontime_queue *queue, struct ontime_call *call)
{
	call->clock = queue->clock;
	call->monotonic = ktime_get();
	call->now =
		call->clock == CLOCK_MONOTONIC ? call->monotonic : ontime_clock_read(call->clock);
	call->offset = namespace_offset(call->clock);
}

void ontime_entry_free(struct ontime_queue *queue, struct ontime_entry *entry)
{
	queue->size--;
	kmem_cache_free(entry->keyed ? keyed_cache : entry_cache, entry);
}

static bool is_valid(const struct ontime_kq_entry *record)
{
	if (record->flags & ~ONTIME_ENTRY_FLAGS ||
	    (record->reserved[0] | record->reserved[1] | record->reserved[2]))
		return false;
	if (record->period < 0 || record->slack < 0 || record->key_hold < 0)
		return false;
	return record->key || !(record->key_hold || record->flags & ~ONTIME_KQ_AT);
}

static ktime_t deadline_of(const struct ontime_kq_entry *record, const struct ontime_call *call)
{
	if (record->when == ONTIME_KQ_NEVER)
		return KTIME_MAX;
	return ontime_add(record->when, record->flags & ONTIME_KQ_AT ? -call->offset : call->now);
}

/* Fill in a new entry and count it. It remains to be linked. */
static void admit(struct ontime_queue *queue, const struct ontime_call *call,
		  const struct ontime_kq_entry *record, struct ontime_entry *entry)
{
	entry->deadline = deadline_of(record, call);
	entry->period = record->period;
	entry->slack = record->slack;
	entry->data = record->data;
	entry->keyed = record->key;
	entry->held = false;
	entry->delivered = false;
	if (entry->keyed) {
		struct ontime_keyed *keyed = ontime_keyed_of(entry);

		keyed->key = record->key;
		keyed->held_until = ontime_add(call->monotonic, record->key_hold);
		ontime_key_add(queue, keyed);
	}
	queue->size++;
	queue->stats.submitted++;
	queue->stats.pending++;
	trace_ontime_submit(queue->id, record->data, record->key, entry->deadline, call->now);
}

static void count_cancel(struct ontime_queue *queue, struct ontime_entry *entry)
{
	queue->stats.pending--;
	queue->stats.cancelled++;
	if (trace_ontime_cancel_enabled())
		trace_ontime_cancel(queue->id, entry->data, ontime_key_of(entry), entry->deadline,
				    ontime_clock_read(queue->clock));
}

static void withdraw(struct ontime_queue *queue, struct ontime_entry *entry)
{
	spin_lock_irq(&queue->lock);
	ontime_unlink(queue, entry);
	spin_unlock_irq(&queue->lock);
	count_cancel(queue, entry);
}

static bool has_room(struct ontime_queue *queue, const struct ontime_call *call)
{
	while (queue->size >= READ_ONCE(ontime_max_entries)) {
		if (!ontime_keys_reap(queue, call->monotonic, 1))
			return false;
		cond_resched();
	}
	return true;
}

static int submit_one(struct ontime_queue *queue, const struct ontime_call *call,
		      const struct ontime_kq_entry *record)
{
	struct ontime_keyed *old = NULL;
	struct ontime_entry *entry;
	ktime_t earned = 0;

	if (!is_valid(record))
		return -EINVAL;
	if (record->key)
		old = ontime_key_find(queue, record->key, call->monotonic);
	if (old && (old->entry.held || !(record->flags & ONTIME_KQ_REPLACE)))
		return -EEXIST;
	if (!old && !has_room(queue, call))
		return -ENOSPC;
	entry = kmem_cache_alloc(record->key ? keyed_cache : entry_cache, ENTRY_GFP);
	if (!entry)
		return -ENOMEM;

	if (old) {
		earned = old->entry.delivered ? old->held_until : 0;
		withdraw(queue, &old->entry);
		ontime_key_free(queue, old);
	}
	admit(queue, call, record, entry);
	/* A periodic entry that was read has a hold, which a replacement does not end. */
	if (earned > call->monotonic) {
		entry->delivered = true;
		ontime_keyed_of(entry)->held_until =
			max(ontime_keyed_of(entry)->held_until, earned);
	}
	spin_lock_irq(&queue->lock);
	ontime_link(queue, entry);
	spin_unlock_irq(&queue->lock);
	return 0;
}

/* The usual case, with one allocation and one hold of the lock: all or none, and with no keys. */
static bool submit_plain(struct ontime_queue *queue, const struct ontime_call *call,
			 const struct ontime_kq_entry *records, unsigned int count)
{
	void *entries[ONTIME_CHUNK];

	for (unsigned int i = 0; i < count; i++)
		if (records[i].key || !is_valid(&records[i]))
			return false;
	if (count < 2 || (u64)queue->size + count > READ_ONCE(ontime_max_entries) ||
	    !kmem_cache_alloc_bulk(entry_cache, ENTRY_GFP, count, entries))
		return false;

	for (unsigned int i = 0; i < count; i++)
		admit(queue, call, &records[i], entries[i]);
	spin_lock_irq(&queue->lock);
	for (unsigned int i = 0; i < count; i++)
		ontime_link(queue, entries[i]);
	spin_unlock_irq(&queue->lock);
	return true;
}

/*
 * Take records up to the first that is refused, and return why that was. *@taken counts on from
 * the earlier parts of the write. The caller must then have the queue settled.
 */
int ontime_submit(struct ontime_queue *queue, const struct ontime_call *call,
		  const struct ontime_kq_entry *records, unsigned int count, unsigned int *taken)
{
	if (submit_plain(queue, call, records, count)) {
		*taken += count;
		return 0;
	}
	for (const struct ontime_kq_entry *record = records; record < records + count; record++) {
		int err = submit_one(queue, call, record);
		bool skips = err == -EEXIST && record->flags & ONTIME_KQ_SKIP_DUPLICATE;

		/* One that cuts a write short is counted when the next write reports it. */
		if (skips || (err == -EEXIST && !*taken))
			queue->stats.duplicates++;
		if (err && !skips)
			return err;
		++*taken;
	}
	return 0;
}

static struct ontime_kq_event event_for(struct ontime_entry *entry, const struct ontime_call *call)
{
	struct ontime_kq_event event = { .data = entry->data,
					 .key = ontime_key_of(entry),
					 .deadline = ontime_add(entry->deadline, call->offset),
					 .expired = ontime_add(entry->expired, call->offset) };

	if (entry->period && call->now > entry->deadline)
		event.missed = div64_u64((u64)call->now - (u64)entry->deadline, entry->period);
	return event;
}

/* The reader has its event. */
static void commit(struct ontime_queue *queue, const struct ontime_call *call,
		   struct ontime_entry *entry, u64 missed)
{
	queue->stats.delivered++;
	queue->stats.missed += missed;
	entry->delivered = true;
	trace_ontime_deliver(queue->id, entry->data, ontime_key_of(entry), entry->deadline,
			     entry->expired, max(call->now, entry->expired), missed);

	spin_lock_irq(&queue->lock);
	ontime_unlink(queue, entry);
	if (entry->period) {
		ktime_t last = (ktime_t)((u64)entry->deadline + missed * entry->period);

		entry->deadline = ontime_add(last, entry->period);
		ontime_link(queue, entry);
	}
	spin_unlock_irq(&queue->lock);
	if (entry->period)
		return;

	queue->stats.pending--;
	queue->stats.finished++;
	if (entry->keyed)
		ontime_key_retire(queue, ontime_keyed_of(entry), call->monotonic);
	else
		ontime_entry_free(queue, entry);
}

/*
 * Copy out a chunk of events, and return how many, or -EFAULT if the buffer takes none. An entry
 * leaves the queue only once all of its event is there. The caller must then have the queue
 * settled.
 */
int ontime_deliver(struct ontime_queue *queue, struct ontime_call *call, struct iov_iter *to)
{
	struct ontime_kq_event *events = queue->events;
	struct ontime_entry *entries[ONTIME_CHUNK], *entry;
	unsigned int room = min_t(size_t, iov_iter_count(to) / sizeof(*events), ONTIME_CHUNK);
	unsigned int count = 0, copied;

	/* After this, the first @room of those that are due are the first of all. */
	spin_lock_irq(&queue->lock);
	call->now = ontime_clock_read(queue->clock);
	ontime_expire(queue, call->now, room);
	for (entry = ontime_entry_of(rb_first_cached(&queue->due)); entry && count < room;
	     entry = ontime_entry_of(rb_next(&entry->node))) {
		entries[count] = entry;
		events[count++] = event_for(entry, call);
	}
	spin_unlock_irq(&queue->lock);

	copied = copy_to_iter(events, count * sizeof(*events), to);
	iov_iter_revert(to, copied % sizeof(*events));
	copied /= sizeof(*events);
	for (unsigned int i = 0; i < count && i < copied; i++)
		commit(queue, call, entries[i], events[i].missed);
	return count && !copied ? -EFAULT : (int)copied;
}

int ontime_cancel(struct ontime_queue *queue, u64 key, bool forget)
{
	ktime_t monotonic = ktime_get();
	struct ontime_keyed *keyed = ontime_key_find(queue, key, monotonic);
	bool pending = keyed && !keyed->entry.held;

	if (!key)
		return -EINVAL;
	if (forget ? !keyed : !pending)
		return -ENOENT;
	if (pending)
		withdraw(queue, &keyed->entry);
	if (forget)
		ontime_key_free(queue, keyed);
	else
		ontime_key_retire(queue, keyed, monotonic);
	return 0;
}

static void free_tree(struct ontime_queue *queue, struct rb_root *root)
{
	struct ontime_entry *entry, *next;

	rbtree_postorder_for_each_entry_safe(entry, next, root, node) {
		if (!entry->held)
			count_cancel(queue, entry);
		ontime_entry_free(queue, entry);
		cond_resched();
	}
}

void ontime_clear(struct ontime_queue *queue)
{
	struct rb_root_cached waiting = RB_ROOT_CACHED, due = RB_ROOT_CACHED;

	spin_lock_irq(&queue->lock);
	swap(waiting, queue->waiting);
	swap(due, queue->due);
	WRITE_ONCE(queue->nr_due, 0);
	spin_unlock_irq(&queue->lock);

	free_tree(queue, &waiting.rb_root);
	free_tree(queue, &due.rb_root);
	free_tree(queue, &queue->held.rb_root);
	queue->held = RB_ROOT_CACHED;
	queue->keys = RB_ROOT;
	queue->stats.keys_held = 0;
}

int ontime_set_clock(struct ontime_queue *queue, clockid_t clock)
{
	if (clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME && clock != CLOCK_REALTIME)
		return -EINVAL;
	if (clock == queue->clock)
		return 0;
	if (queue->stats.pending)
		return -EBUSY;
	/* With no entries, nothing sets it again. */
	hrtimer_cancel(&queue->timer);
	WRITE_ONCE(queue->clock, clock);
	ontime_timer_setup(queue);
	return 0;
}

void ontime_get_stats(struct ontime_queue *queue, struct ontime_kq_stats *stats)
{
	spin_lock_irq(&queue->lock);
	*stats = queue->stats;
	spin_unlock_irq(&queue->lock);
}
