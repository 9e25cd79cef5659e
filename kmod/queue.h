/* SPDX-License-Identifier: MIT OR GPL-2.0 */
#ifndef ONTIME_QUEUE_H
#define ONTIME_QUEUE_H

#include <linux/hrtimer.h>
#include <linux/mutex.h>
#include <linux/ontime.h>
#include <linux/rbtree.h>
#include <linux/spinlock.h>
#include <linux/uio.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#define ONTIME_ENTRY_FLAGS (ONTIME_KQ_AT | ONTIME_KQ_REPLACE | ONTIME_KQ_SKIP_DUPLICATE)

/* The most records that pass between the user and a queue in one hold of its locks. */
#define ONTIME_CHUNK 32

/* Times in here are the host's, whatever the time namespace of the caller. */
struct ontime_entry {
	struct rb_node node; /* among those that wait, are due, or are held */
	ktime_t deadline;    /* once it is only a held key: when that lapses, on CLOCK_MONOTONIC */
	union {
		ktime_t subtree_latest; /* waiting: the least deadline plus slack from here down */
		ktime_t expired;	/* due */
	};
	s64 period;
	s64 slack;
	u64 data;
	bool due;  /* under the spinlock */
	bool held; /* it is over, and only stands for its key */
	bool keyed;
	bool delivered;
};

struct ontime_keyed {
	struct ontime_entry entry;
	struct rb_node by_key;
	u64 key;
	ktime_t held_until;
};

struct ontime_queue {
	/*
	 * Held by whoever adds or removes entries, and by a reader while it copies events out. The
	 * timer only moves entries from @waiting to @due, so none goes away under the holder.
	 */
	struct mutex mutex;
	struct rb_root keys;
	struct rb_root_cached held;
	struct delayed_work reaper;
	u32 size; /* entries, and keys that outlast theirs */
	u64 id;
	struct ontime_kq_stats stats; /* but for wakeups, which is under @lock */

	union { /* on their way in or out */
		struct ontime_kq_entry records[ONTIME_CHUNK];
		struct ontime_kq_event events[ONTIME_CHUNK];
	};
	clockid_t clock; /* changes only while the timer is off */

	spinlock_t lock; /* against the timer, for all below */
	struct rb_root_cached waiting;
	struct ontime_entry *last; /* in it, unless it is empty */
	struct rb_root_cached due;
	u32 nr_due;
	ktime_t armed; /* the timer fires by then */
	struct hrtimer timer;
	wait_queue_head_t readers;
};

/* The clocks, as one system call sees them. A write keeps those of its start. */
struct ontime_call {
	ktime_t now;
	ktime_t monotonic;
	s64 offset; /* what the caller's time namespace adds to the queue's clock */
	clockid_t clock;
};

static inline ktime_t ontime_add(ktime_t time, s64 delta)
{
	ktime_t sum;

	if (check_add_overflow(time, delta, &sum))
		return delta < 0 ? KTIME_MIN : KTIME_MAX;
	return sum;
}

static inline struct ontime_entry *ontime_entry_of(struct rb_node *node)
{
	return rb_entry_safe(node, struct ontime_entry, node);
}

static inline struct ontime_keyed *ontime_keyed_of(struct ontime_entry *entry)
{
	return container_of(entry, struct ontime_keyed, entry);
}

static inline u64 ontime_key_of(struct ontime_entry *entry)
{
	return entry->keyed ? ontime_keyed_of(entry)->key : 0;
}

/* With rb_add(), equal deadlines stay in the order of their coming. */
static inline bool ontime_entry_less(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct ontime_entry, node)->deadline <
	       rb_entry(b, struct ontime_entry, node)->deadline;
}

static inline bool ontime_is_readable(const struct ontime_queue *queue)
{
	return READ_ONCE(queue->nr_due);
}

/* queue.c. From ontime_call_begin() on, these need the mutex. */
extern unsigned int ontime_max_entries;

int ontime_caches_create(void);
void ontime_caches_destroy(void);
struct ontime_queue *ontime_queue_new(void);
void ontime_queue_free(struct ontime_queue *queue);
void ontime_call_begin(const struct ontime_queue *queue, struct ontime_call *call);
void ontime_entry_free(struct ontime_queue *queue, struct ontime_entry *entry);
int ontime_submit(struct ontime_queue *queue, const struct ontime_call *call,
		  const struct ontime_kq_entry *records, unsigned int count, unsigned int *taken);
int ontime_deliver(struct ontime_queue *queue, struct ontime_call *call, struct iov_iter *to);
int ontime_cancel(struct ontime_queue *queue, u64 key, bool forget);
void ontime_clear(struct ontime_queue *queue);
int ontime_set_clock(struct ontime_queue *queue, clockid_t clock);
void ontime_get_stats(struct ontime_queue *queue, struct ontime_kq_stats *stats);

/* expiry.c. All but the first two need the spinlock. */
void ontime_timer_setup(struct ontime_queue *queue);
ktime_t ontime_clock_read(clockid_t clock);
void ontime_link(struct ontime_queue *queue, struct ontime_entry *entry);
void ontime_unlink(struct ontime_queue *queue, struct ontime_entry *entry);
unsigned int ontime_expire(struct ontime_queue *queue, ktime_t now, unsigned int most);
void ontime_settle(struct ontime_queue *queue);

/* keys.c. All but the first need the mutex. */
void ontime_keys_setup(struct ontime_queue *queue);
struct ontime_keyed *ontime_key_find(struct ontime_queue *queue, u64 key, ktime_t monotonic);
void ontime_key_add(struct ontime_queue *queue, struct ontime_keyed *keyed);
void ontime_key_free(struct ontime_queue *queue, struct ontime_keyed *keyed);
void ontime_key_retire(struct ontime_queue *queue, struct ontime_keyed *keyed, ktime_t monotonic);
unsigned int ontime_keys_reap(struct ontime_queue *queue, ktime_t monotonic, unsigned int most);

#endif
