// SPDX-License-Identifier: MIT
/*
 * Work that has been admitted ahead of its deadline, and joins the queue then. No other thread will
 * come to see to that, so it is done by the worker that keeps watch, by any worker between two
 * tasks, and by any submitter, whose task must not overtake it. All is under the pool's lock.
 */
#include "pool/future.h"

/* For work that comes late but is due early, and would be overtaken if it were refused. */
#define KEPT_PLACES 16

static struct appointment *entry(struct agenda *agenda, uint32_t at)
{
	return &agenda->entries[(agenda->first + at) % AGENDA_SIZE];
}

/* Of entry number @at, or ONTIME_NEVER. */
int64_t agenda_deadline(struct agenda *agenda, uint32_t at)
{
	return at < agenda->count ? entry(agenda, at)->deadline : ONTIME_NEVER;
}

static void publish(struct ontime_pool *pool)
{
	int64_t due = agenda_deadline(&pool->agenda, 0);

	if (due != load_relaxed(&pool->due))
		atomic_store(&pool->due, due);
}

int agenda_add(struct ontime_pool *pool, int64_t deadline, const struct task *task)
{
	struct agenda *agenda = &pool->agenda;
	uint32_t at = agenda->count;

	if (at >= AGENDA_SIZE - KEPT_PLACES &&
	    (at == AGENDA_SIZE || entry(agenda, at - 1)->deadline <= deadline))
		return -EAGAIN;
	if (!pool_has_room(pool, pool->capacity))
		return -EAGAIN;
	/* If it is to have a new thread, that must start now. */
	if (pool->threads < pool->size.max && !pool_has_room(pool, 0) && worker_start(pool, NULL))
		return -EAGAIN;

	for (; at && entry(agenda, at - 1)->deadline > deadline; at--)
		*entry(agenda, at) = *entry(agenda, at - 1);
	*entry(agenda, at) = (struct appointment){ .deadline = deadline, .task = *task };
	PROBE_TASK(pool_enqueue, pool, task);
	agenda->count++;
	pool->admitted++;
	publish(pool);
	idle_rouse(pool);
	return 0;
}

bool agenda_take(struct ontime_pool *pool, struct task *task)
{
	struct agenda *agenda = &pool->agenda;

	if (!agenda->count)
		return false;
	*task = entry(agenda, 0)->task;
	agenda->first++;
	agenda->count--;
	publish(pool);
	return true;
}

bool agenda_remove(struct ontime_pool *pool, const struct ontime_work *work)
{
	struct agenda *agenda = &pool->agenda;
	uint32_t at = 0;

	while (at < agenda->count && entry(agenda, at)->task.arg != work)
		at++;
	if (at == agenda->count)
		return false;
	for (agenda->count--; at < agenda->count; at++)
		*entry(agenda, at) = *entry(agenda, at + 1);
	publish(pool);
	return true;
}

/* Queue what is due. This calls no worker: if any is idle, one is awake or waking for it. */
void agenda_release(struct ontime_pool *pool, int64_t now)
{
	struct task task;
	int64_t due;

	while ((due = load_relaxed(&pool->due)) <= now && queue_reserve(&pool->queue) &&
	       agenda_take(pool, &task)) {
		if (!pool->sampler.skip--)
			sampler_take(&pool->sampler, &task, due);
		task_enter_queue(&pool->queue, &task);
	}
}
