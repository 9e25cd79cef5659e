// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * The timer, and the two trees between which it moves entries.
 *
 * Work in interrupt context is paid for by reads. One firing moves a bounded number of entries, and
 * the timer stops once more than that are due or enough lie unread. Readers then move the rest, and
 * it is they who set a periodic entry again.
 */
#include <linux/poll.h>
#include <linux/rbtree_augmented.h>

#include "compat.h"
#include "queue.h"
#include "trace.h"

#define MOVES_PER_FIRING 32
#define MAX_UNREAD	 1024

/* While entries lie unread, firing sooner than this would only make their times more exact. */
#define UNREAD_GAP_NS (50 * NSEC_PER_USEC)

static ktime_t latest_of(const struct ontime_entry *entry)
{
	return ontime_add(entry->deadline, entry->slack);
}

static ktime_t subtree_latest(struct rb_node *node)
{
	return node ? ontime_entry_of(node)->subtree_latest : KTIME_MAX;
}

static bool compute_latest(struct ontime_entry *entry, bool stop_if_same)
{
	ktime_t below =
		min(subtree_latest(entry->node.rb_left), subtree_latest(entry->node.rb_right));
	ktime_t latest = min(latest_of(entry), below);

	if (stop_if_same && entry->subtree_latest == latest)
		return true;
	entry->subtree_latest = latest;
	return false;
}

RB_DECLARE_CALLBACKS(static, latest_callbacks, struct ontime_entry, node, subtree_latest,
		     compute_latest);

ktime_t ontime_clock_read(clockid_t clock)
{
	if (clock == CLOCK_MONOTONIC)
		return ktime_get();
	return clock == CLOCK_BOOTTIME ? ktime_get_boottime() : ktime_get_real();
}

static struct ontime_entry *first_waiting(const struct ontime_queue *queue)
{
	return ontime_entry_of(rb_first_cached(&queue->waiting));
}

void ontime_link(struct ontime_queue *queue, struct ontime_entry *entry)
{
	const struct ontime_entry *first = first_waiting(queue);
	struct rb_node **link = &queue->waiting.rb_root.rb_node, *parent = NULL;
	ktime_t deadline = entry->deadline, latest = latest_of(entry);

	/* Entries with one delay come in order. */
	if (!first || deadline >= queue->last->deadline) {
		if (first) {
			parent = &queue->last->node;
			link = &parent->rb_right;
		}
		queue->last = entry;
	}
	/* No branch depends on the way down, which cannot be predicted. */
	while (*link) {
		struct rb_node **ways[] = { &(*link)->rb_right, &(*link)->rb_left };

		parent = *link;
		link = ways[deadline < rb_entry(parent, struct ontime_entry, node)->deadline];
	}
	for (struct rb_node *above = parent; above && latest < subtree_latest(above);
	     above = rb_parent(above))
		ontime_entry_of(above)->subtree_latest = latest;

	entry->due = false;
	entry->subtree_latest = latest;
	rb_link_node(&entry->node, parent, link);
	rb_insert_augmented_cached(&entry->node, &queue->waiting,
				   !first || deadline < first->deadline, &latest_callbacks);
}

void ontime_unlink(struct ontime_queue *queue, struct ontime_entry *entry)
{
	if (!entry->due) {
		if (entry == queue->last)
			queue->last = ontime_entry_of(rb_prev(&entry->node));
		rb_erase_augmented_cached(&entry->node, &queue->waiting, &latest_callbacks);
	} else {
		rb_erase_cached(&entry->node, &queue->due);
		WRITE_ONCE(queue->nr_due, queue->nr_due - 1);
	}
}

/* Move up to @most entries whose deadline is not after @now, and return how many. */
unsigned int ontime_expire(struct ontime_queue *queue, ktime_t now, unsigned int most)
{
	struct ontime_entry *entry;
	unsigned int moved = 0;

	while (moved < most && (entry = first_waiting(queue)) && entry->deadline <= now) {
		ontime_unlink(queue, entry);
		entry->due = true;
		entry->expired = now;
		rb_add_cached(&entry->node, &queue->due, ontime_entry_less);
		trace_ontime_expire(queue->id, entry->data, ontime_key_of(entry), entry->deadline,
				    now);
		moved++;
	}
	WRITE_ONCE(queue->nr_due, queue->nr_due + moved);
	return moved;
}

/* The timer is only ever brought forward. If what it was set for has gone, it finds nothing. */
static void arm(struct ontime_queue *queue, ktime_t now)
{
	const struct ontime_entry *first = first_waiting(queue);
	ktime_t latest = subtree_latest(queue->waiting.rb_root.rb_node);
	s64 range;

	if (!first || first->deadline <= now || queue->nr_due >= MAX_UNREAD)
		return;
	if (queue->nr_due)
		latest = max(latest, ontime_add(now, UNREAD_GAP_NS));
	if (latest >= queue->armed)
		return;
	/* Most of the slack is for gathering entries, and the rest for sharing an interrupt. */
	range = (latest - first->deadline) >> 3;
	queue->armed = latest;
	hrtimer_start_range_ns(&queue->timer, latest - range, range, HRTIMER_MODE_ABS);
}

/* After any change: see that the queue is readable if it should be, or will become so. */
void ontime_settle(struct ontime_queue *queue)
{
	ktime_t now = ontime_clock_read(queue->clock);

	if (queue->nr_due < MAX_UNREAD)
		ontime_expire(queue, now, MOVES_PER_FIRING);
	arm(queue, now);
	/* This wakes one reader, who comes here in turn and passes on what it leaves. */
	if (queue->nr_due)
		wake_up_interruptible_poll(&queue->readers, EPOLLIN | EPOLLRDNORM);
}

static enum hrtimer_restart fire(struct hrtimer *timer)
{
	struct ontime_queue *queue = container_of(timer, struct ontime_queue, timer);
	unsigned long flags;

	spin_lock_irqsave(&queue->lock, flags);
	queue->stats.wakeups++;
	queue->armed = KTIME_MAX;
	ontime_settle(queue);
	spin_unlock_irqrestore(&queue->lock, flags);
	return HRTIMER_NORESTART;
}

/* For the queue's clock. The timer is neither set nor running. */
void ontime_timer_setup(struct ontime_queue *queue)
{
	queue->armed = KTIME_MAX;
	hrtimer_setup(&queue->timer, fire, queue->clock, HRTIMER_MODE_ABS);
}
