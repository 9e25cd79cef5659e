// SPDX-License-Identifier: MIT
/*
 * Handing timers to executors. What an executor gets is a job that points to the timer, so that a
 * cancel can end the timer at once. Unless the executor gives the job back, a harmless husk stays
 * in its queue. Jobs that it has no room for wait in its backlog, which only the driver touches.
 */
#include <stdlib.h>

#include "sched/sched.h"

#define FIRST_RETRY	ONTIME_US(20)
#define SLOWEST_RETRY	ONTIME_MS(4)
#define OFFERS_PER_PASS 64
#define FIRST_SWEEP	64

struct job {
	struct ontime_work work;
	struct job *next; /* in a backlog */
	struct shard *shard;
	struct timer *timer; /* NULL once recalled; guarded by the shard's lock */
};

struct backlog {
	struct backlog *next;
	const struct ontime_executor *executor; /* for comparison only: no reference is held */
	struct job *first, **tail;
	size_t length, sweep_at;
};

/* The caller holds a reference of its own, so this is never the last. */
static void job_discard(struct job *job)
{
	atomic_fetch_sub(&job->shard->sched->refs, 1);
	slab_free(job);
}

void handoff_recall(struct timer *timer)
{
	struct job *job = timer->node.data;
	struct ontime_executor *executor = timer_executor(job->shard, timer);

	job->timer = NULL;
	if (OPTS_HAS(executor, retract) && executor->retract(executor, &job->work))
		job_discard(job);
}

/* With the shard locked; unlocks it. */
static void job_free_unlock(struct job *job)
{
	struct shard *shard = job->shard;
	struct ontime_sched *sched = shard->sched;

	slab_free(job);
	shard_unlock(shard);
	sched_unref(sched);
}

static void job_finish(struct job *job, bool run)
{
	struct shard *shard = job->shard;
	struct timer *timer;

	if (sched_is_inherited(shard->sched))
		return;
	shard_lock(shard);
	timer = job->timer;
	if (timer && run && !timer_is_doomed(shard, timer))
		timer_run(shard, timer);
	else if (timer)
		timer_end(shard, timer, DROPPED, -ESHUTDOWN);
	if (!sched_is_inherited(shard->sched))
		job_free_unlock(job);
}

static void job_run(void *job)
{
	job_finish(job, true);
}

static void job_drop(void *job)
{
	job_finish(job, false);
}

/*
 * Unlock in order to call a timer's executor. Should the timer end meanwhile, it leaves its
 * reference to executor_unpin(). The scheduler's own executor outlasts the driver anyway.
 */
struct ontime_executor *executor_pin(struct shard *shard, struct timer *timer)
{
	struct ontime_executor *own = timer->has_extra ? timer->extra->executor : NULL;

	shard->pinned = own ? timer : NULL;
	shard_unlock(shard);
	return own;
}

void executor_unpin(struct shard *shard, struct ontime_executor *own)
{
	shard_lock(shard);
	if (own && !shard->pinned) {
		shard_unlock(shard);
		executor_unref(own);
		shard_lock(shard);
	}
	shard->pinned = NULL;
}

/* Offer a job, with its shard locked. Returns false if it is still ours, for lack of room. */
static bool offer(struct job *job)
{
	struct shard *shard = job->shard;

	if (job->timer) {
		struct ontime_executor *executor = timer_executor(shard, job->timer);
		struct ontime_executor *own = executor_pin(shard, job->timer);
		int err = OPTS_HAS(executor, post) ?
				  executor->post(executor, &job->work) :
				  executor->execute(executor, job_run, job_drop, job);

		executor_unpin(shard, own);
		if (!err || err == -EAGAIN)
			return !err;
		if (job->timer)
			timer_end(shard, job->timer, DROPPED, err < 0 ? err : -EINVAL);
	}
	job_discard(job);
	return true;
}

static void retry_soon(struct ontime_sched *sched)
{
	struct driver *driver = &sched->driver;

	/* On manual time, every pass tries again and none is made for the purpose. */
	if (sched->drive != ONTIME_DRIVE_MANUAL &&
	    load_relaxed(&driver->retry_at) == ONTIME_NEVER) {
		driver->retry_delay = FIRST_RETRY;
		store_relaxed(&driver->retry_at, clock_read(MONOTONIC) + FIRST_RETRY);
	}
}

static struct backlog *find_backlog(struct driver *driver, const struct ontime_executor *executor)
{
	struct backlog *backlog = driver->backlogs;

	while (backlog && backlog->executor != executor)
		backlog = backlog->next;
	return backlog;
}

static struct backlog *new_backlog(struct driver *driver, const struct ontime_executor *executor)
{
	struct backlog *backlog = malloc(sizeof(*backlog));

	if (backlog) {
		*backlog = (struct backlog){ .next = driver->backlogs,
					     .executor = executor,
					     .tail = &backlog->first,
					     .sweep_at = FIRST_SWEEP };
		driver->backlogs = backlog;
	}
	return backlog;
}

static void starve(struct shard *shard, struct timer *timer)
{
	timer->state = TIMER_DUE;
	list_append(&shard->starved, &timer->node.link);
	shard->sched->driver.starved_shards |= 1U << shard->number;
	retry_soon(shard->sched);
}

static void job_attach(struct job *job, struct shard *shard, struct timer *timer)
{
	*job = (struct job){ .work = { .run = job_run, .drop = job_drop },
			     .shard = shard,
			     .timer = timer };
	sched_ref(shard->sched);
	PROBE(handoff, shard->sched, timer_id(shard, timer),
	      sat_sub(sched_now(shard->sched, timer_lane(shard, timer)->clock),
		      timer->node.deadline));
	timer->state = TIMER_QUEUED;
	timer->node.data = job;
}

/* Hand over a pending timer before its time, or leave it pending. The lock may be dropped. */
bool handoff_early(struct shard *shard, struct timer *timer)
{
	struct ontime_executor *executor = timer_executor(shard, timer), *own;
	int64_t deadline = timer->node.deadline;
	struct job *job;
	int err;

	if (find_backlog(&shard->sched->driver, executor) ||
	    !(job = heap_alloc(&shard->heap, sizeof(*job))))
		return false;
	timer_withdraw(shard, timer);
	job_attach(job, shard, timer);
	own = executor_pin(shard, timer);
	err = executor->post_at(executor, &job->work, deadline);
	executor_unpin(shard, own);
	if (!err)
		return true;
	if (job->timer)
		shard_enqueue(shard, job->timer);
	job_discard(job);
	return false;
}

/* Hand over a timer that has been withdrawn. The lock may be dropped for a while. */
void handoff_timer(struct shard *shard, struct timer *timer)
{
	struct ontime_executor *executor = timer_executor(shard, timer);
	struct driver *driver = &shard->sched->driver;
	struct backlog *backlog = find_backlog(driver, executor);
	struct job *job = heap_alloc(&shard->heap, sizeof(*job));

	if (!job) {
		starve(shard, timer);
		return;
	}
	job_attach(job, shard, timer);
	if (!backlog) {
		if (offer(job))
			return;
		backlog = new_backlog(driver, executor);
	}
	if (!backlog) {
		if (job->timer)
			starve(shard, job->timer);
		job_discard(job);
		return;
	}
	*backlog->tail = job;
	backlog->tail = &job->next;
	backlog->length++;
	retry_soon(shard->sched);
}

/* Free the jobs of cancelled timers, so that they do not pile up behind a stuck executor. */
static void sweep(struct backlog *backlog)
{
	struct job **link = &backlog->first, *job;

	while ((job = *link)) {
		struct shard *shard = job->shard;

		shard_lock(shard);
		if (job->timer) {
			link = &job->next;
		} else {
			*link = job->next;
			backlog->length--;
			job_discard(job);
		}
		shard_unlock(shard);
	}
	backlog->tail = link;
	backlog->sweep_at = 2 * backlog->length + FIRST_SWEEP;
}

/* Offer up to @most jobs in order, and return how many left the backlog. */
static size_t flush(struct backlog *backlog, size_t most)
{
	size_t gone = 0;

	for (; backlog->first && gone < most; gone++) {
		struct job *job = backlog->first, *next = job->next;
		struct shard *shard = job->shard;
		bool taken;

		shard_lock(shard);
		taken = offer(job);
		shard_unlock(shard);
		if (!taken)
			break;
		backlog->first = next;
		backlog->length--;
	}
	if (backlog->first && backlog->length >= backlog->sweep_at)
		sweep(backlog);
	return gone;
}

static void feed_starved(struct ontime_sched *sched)
{
	sched->driver.due_shards |= sched->driver.starved_shards;
	while (sched->driver.starved_shards) {
		struct shard *shard = &sched->shards[take_bit(&sched->driver.starved_shards)];
		struct timer *timer;

		shard_lock(shard);
		while ((timer = timer_first_on(&shard->starved))) {
			list_remove(&timer->node.link);
			list_append(&shard->due, &timer->node.link);
		}
		shard_unlock(shard);
	}
}

/* Part of every pass: try again to place what is waiting, and decide when to try next. */
void handoff_retry(struct ontime_sched *sched, int64_t now)
{
	bool manual = sched->drive == ONTIME_DRIVE_MANUAL;
	struct driver *driver = &sched->driver;
	int64_t retry_at = load_relaxed(&driver->retry_at);
	size_t most_gone = 0;

	if (likely(!driver->backlogs && !driver->starved_shards))
		return;
	if (manual || retry_at <= now)
		feed_starved(sched);

	for (struct backlog **link = &driver->backlogs, *backlog; (backlog = *link);) {
		size_t gone = flush(backlog, manual ? SIZE_MAX : OFFERS_PER_PASS);

		most_gone = gone > most_gone ? gone : most_gone;
		if (backlog->first) {
			link = &backlog->next;
		} else {
			*link = backlog->next;
			free(backlog);
		}
	}

	if (manual || (!driver->backlogs && !driver->starved_shards)) {
		retry_at = ONTIME_NEVER;
	} else if (most_gone) {
		driver->retry_delay = FIRST_RETRY;
		retry_at = now + (most_gone == OFFERS_PER_PASS ? 0 : FIRST_RETRY);
	} else if (retry_at <= now) {
		driver->retry_delay = min64(2 * driver->retry_delay, SLOWEST_RETRY);
		retry_at = now + driver->retry_delay;
	}
	store_relaxed(&driver->retry_at, retry_at);
}

/* With every timer over and the driver gone. */
void handoff_abandon(struct ontime_sched *sched)
{
	for (struct backlog *backlog; (backlog = sched->driver.backlogs);) {
		sweep(backlog);
		sched->driver.backlogs = backlog->next;
		free(backlog);
	}
}
