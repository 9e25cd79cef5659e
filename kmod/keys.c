// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * Idempotency keys. They are in a tree, whose worst case no choice of keys can spoil and whose
 * memory is all in the entries. An entry whose key outlasts it stays as that key's record.
 */
#include <linux/sched.h>

#include "queue.h"

/* A key that has lapsed is free at once, but its memory waits for company. */
#define REAP_MIN_NS   NSEC_PER_SEC
#define REAP_MAX_NS   (3600LL * NSEC_PER_SEC)
#define REAP_PER_HOLD 1024

static struct ontime_keyed *keyed_of(const struct rb_node *node)
{
	return rb_entry(node, struct ontime_keyed, by_key);
}

static int key_compare(const void *key, const struct rb_node *node)
{
	u64 wanted = *(const u64 *)key, found = keyed_of(node)->key;

	return wanted < found ? -1 : wanted > found;
}

static bool key_less(struct rb_node *a, const struct rb_node *b)
{
	return keyed_of(a)->key < keyed_of(b)->key;
}

/* Returns NULL if the key is not held. */
struct ontime_keyed *ontime_key_find(struct ontime_queue *queue, u64 key, ktime_t monotonic)
{
	struct rb_node *node = rb_find(&key, &queue->keys, key_compare);
	struct ontime_keyed *keyed = node ? keyed_of(node) : NULL;

	if (keyed && keyed->entry.held && keyed->held_until <= monotonic) {
		ontime_key_free(queue, keyed);
		return NULL;
	}
	return keyed;
}

void ontime_key_add(struct ontime_queue *queue, struct ontime_keyed *keyed)
{
	rb_add(&keyed->by_key, &queue->keys, key_less);
	queue->stats.keys_held++;
}

/* For a key that is only held, or whose entry has been unlinked. */
void ontime_key_free(struct ontime_queue *queue, struct ontime_keyed *keyed)
{
	if (keyed->entry.held)
		rb_erase_cached(&keyed->entry.node, &queue->held);
	rb_erase(&keyed->by_key, &queue->keys);
	queue->stats.keys_held--;
	ontime_entry_free(queue, &keyed->entry);
}

static void reap_in(struct ontime_queue *queue, s64 ns)
{
	mod_delayed_work(system_power_efficient_wq, &queue->reaper,
			 nsecs_to_jiffies(min(ns, REAP_MAX_NS)));
}

static void plan_reaping(struct ontime_queue *queue, ktime_t monotonic)
{
	const struct ontime_entry *first = ontime_entry_of(rb_first_cached(&queue->held));

	if (first && first->deadline != KTIME_MAX)
		reap_in(queue, max_t(s64, first->deadline - monotonic, REAP_MIN_NS));
}

/* The entry is over, and has been unlinked. Keep its key if that is still to be held. */
void ontime_key_retire(struct ontime_queue *queue, struct ontime_keyed *keyed, ktime_t monotonic)
{
	struct ontime_entry *entry = &keyed->entry;

	if (!entry->delivered || keyed->held_until <= monotonic) {
		ontime_key_free(queue, keyed);
		return;
	}
	entry->held = true;
	entry->deadline = keyed->held_until;
	if (rb_add_cached(&entry->node, &queue->held, ontime_entry_less))
		plan_reaping(queue, monotonic);
}

/* Free up to @most keys that have lapsed, and return how many. */
unsigned int ontime_keys_reap(struct ontime_queue *queue, ktime_t monotonic, unsigned int most)
{
	struct ontime_entry *first;
	unsigned int freed = 0;

	while (freed < most && (first = ontime_entry_of(rb_first_cached(&queue->held))) &&
	       first->deadline <= monotonic) {
		ontime_key_free(queue, ontime_keyed_of(first));
		freed++;
	}
	return freed;
}

static void reap(struct work_struct *work)
{
	struct ontime_queue *queue = container_of(work, struct ontime_queue, reaper.work);
	ktime_t now = ktime_get();

	/* A reader can keep the mutex for as long as its page fault takes. */
	if (!mutex_trylock(&queue->mutex)) {
		reap_in(queue, 10 * NSEC_PER_MSEC);
		return;
	}
	if (ontime_keys_reap(queue, now, REAP_PER_HOLD) == REAP_PER_HOLD)
		reap_in(queue, 0);
	else
		plan_reaping(queue, now);
	mutex_unlock(&queue->mutex);
}

void ontime_keys_setup(struct ontime_queue *queue)
{
	INIT_DELAYED_WORK(&queue->reaper, reap);
}
