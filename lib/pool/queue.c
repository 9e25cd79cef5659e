// SPDX-License-Identifier: MIT
#include "pool/queue.h"

#include <errno.h>
#include <stdlib.h>

#include "base/thread.h"

int queue_open(struct queue *queue)
{
	*queue = (struct queue){ .tail.segment = calloc(1, sizeof(struct segment)) };
	if (!queue->tail.segment)
		return -ENOMEM;
	queue->head = queue->tail;
	return 0;
}

void queue_close(struct queue *queue)
{
	for (struct segment *segment = queue->head.segment, *next; segment; segment = next) {
		next = segment->next;
		free(segment);
	}
	free(atomic_load(&queue->spare));
}

bool queue_extend(struct queue *queue)
{
	struct segment *segment = atomic_exchange(&queue->spare, NULL);

	segment = segment ?: malloc(sizeof(*segment));
	if (!segment)
		return false;
	segment->next = NULL;
	segment->prev = queue->tail.segment;
	segment->holes = 0;
	queue->tail.segment->next = segment;
	queue->tail = (struct spot){ .segment = segment };
	return true;
}

static void recycle(struct queue *queue, struct segment *segment)
{
	free(atomic_exchange(&queue->spare, segment));
}

void queue_advance(struct queue *queue)
{
	struct segment *used = queue->head.segment;

	queue->head = (struct spot){ .segment = used->next };
	recycle(queue, used);
}

/* With both ends locked: the oldest task that may be evicted, after the first @skip of any kind. */
bool queue_find_evictable(const struct queue *queue, uint64_t skip, struct spot *spot)
{
	uint64_t length = queue_length(queue);

	*spot = queue->head;
	for (uint64_t seen = 0; seen < length; spot->index++) {
		const struct task *task;

		if (spot->index == SEGMENT_TASKS)
			*spot = (struct spot){ .segment = spot->segment->next };
		task = &spot->segment->tasks[spot->index];
		if (task->kind != TASK_HOLE && seen++ >= skip && !task_is_timer(task))
			return true;
	}
	return false;
}

static void unlink_if_hollow(struct queue *queue, struct segment *segment)
{
	if (segment->holes == SEGMENT_TASKS && segment != queue->head.segment && segment->next) {
		segment->prev->next = segment->next;
		segment->next->prev = segment->prev;
		recycle(queue, segment);
	}
}

/* With both ends locked. Holes do not pile up, even if nothing is ever taken. */
void queue_remove(struct queue *queue, struct spot spot, struct task *task)
{
	*task = spot.segment->tasks[spot.index];
	spot.segment->tasks[spot.index].kind = TASK_HOLE;
	spot.segment->holes++;
	queue->put_seen = load_relaxed(&queue->put);
	atomic_fetch_add(&queue->gone, 1);

	/* The one before may have become hollow while it was the last, and so had to stay. */
	if (spot.segment != queue->head.segment)
		unlink_if_hollow(queue, spot.segment->prev);
	unlink_if_hollow(queue, spot.segment);
}
