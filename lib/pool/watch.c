// SPDX-License-Identifier: MIT
/*
 * The pool as a scheduler's executor. Waking a thread takes as long as a timer is late in other
 * libraries, so the scheduler hints at its next deadline, and one idle worker keeps watch for it:
 * it sleeps on a waker of its own until a lead before, and then searches until the work comes.
 */
#include <string.h>

#include "base/futex.h"
#include "pool/pool.h"

/* How long after a hint its work may still come. Past that, the timer was cancelled. */
#define GRACE ONTIME_US(25)

/* For a hint that is nearer than this, a worker that has just been given a timer is waited for. */
#define WORTH_A_CALL ONTIME_MS(2)

/* Each has three descriptors. Other workers keep watch on their futex, which is less exact. */
#define MAX_WAKERS 8

static struct ontime_pool *pool_of(struct ontime_executor *executor)
{
	return container_of(executor, struct ontime_pool, executor);
}

static void forget_hints(struct watch *watch, int64_t until)
{
	while (watch->hints[0] <= until) {
		memmove(watch->hints, watch->hints + 1, sizeof(watch->hints) - sizeof(int64_t));
		watch->hints[NR_HINTS - 1] = ONTIME_NEVER;
	}
	store_relaxed(&watch->hinted, watch->hints[0] != ONTIME_NEVER);
}

/* Several are kept, as they may be from several schedulers, or for timers since cancelled. */
static void add_hint(struct watch *watch, int64_t deadline)
{
	for (size_t i = 0; i < NR_HINTS && deadline != watch->hints[i]; i++) {
		int64_t later = max64(deadline, watch->hints[i]);

		watch->hints[i] = min64(deadline, watch->hints[i]);
		deadline = later;
	}
}

/* The first hint has changed, and nobody is awake to see it. */
static void find_watcher(struct ontime_pool *pool, int64_t left)
{
	struct worker *watcher = atomic_load(&pool->watch.watcher);

	if (watcher) {
		if (load_relaxed(&watcher->parked))
			idle_call(watcher);
	} else if (pool->watch.relief_due && left < WORTH_A_CALL) {
		return;
	} else if (idle_latest(pool)) {
		idle_call(idle_latest(pool));
	} else if (pool->threads < pool->ready_threads && !pool_has_room(pool, 0) &&
		   left < pool->keep_alive) {
		worker_start(pool, NULL);
	}
}

static void prepare(struct ontime_executor *executor, int64_t deadline)
{
	struct ontime_pool *pool = pool_of(executor);
	struct watch *watch = &pool->watch;
	int64_t now = clock_read(MONOTONIC);

	if (!pool->spins || pool_is_inherited(pool) || deadline <= now || deadline == ONTIME_NEVER)
		return;
	pool_lock(pool);
	add_hint(watch, deadline);
	forget_hints(watch, now - GRACE);
	if (pool_is_open(pool) && deadline == watch->hints[0] && !atomic_load(&pool->searching))
		find_watcher(pool, deadline - now);
	pool_unlock(pool);
}

static int execute(struct ontime_executor *executor, ontime_fn *run, ontime_fn *drop, void *arg)
{
	struct task task = { .fn = run, .drop = drop, .arg = arg, .kind = TASK_KEPT };
	struct ontime_pool *pool = pool_of(executor);
	int err = run ? pool_check(pool) : -EINVAL;

	if (err)
		return err;
	pool_lock(pool);
	err = pool_offer(pool, &task);
	pool->rejected += err == -ESHUTDOWN;
	pool->watch.relief_due |= !err;
	if (pool->watch.hints[0] != ONTIME_NEVER)
		forget_hints(&pool->watch, clock_read(MONOTONIC));
	pool_unlock(pool);
	return !err || err == -ESHUTDOWN ? err : -EAGAIN;
}

static void ref(struct ontime_executor *executor)
{
	pool_ref(pool_of(executor));
}

static void unref(struct ontime_executor *executor)
{
	pool_unref(pool_of(executor));
}

struct ontime_executor *ontime_pool_executor(struct ontime_pool *pool)
{
	return pool ? &pool->executor : NULL;
}

void watch_init(struct ontime_pool *pool, int32_t spin_percent)
{
	pool->executor = (struct ontime_executor){ .sz = sizeof(pool->executor),
						   .execute = execute,
						   .ref = ref,
						   .unref = unref,
						   .prepare = prepare };
	pool->spins = spin_percent > 0;
	for (size_t i = 0; i < NR_HINTS; i++)
		pool->watch.hints[i] = ONTIME_NEVER;
	lead_init(&pool->watch.lead, spin_percent, clock_read(MONOTONIC));
}

/* This waits for the worker's next time under the lock, so that it does not delay the timer. */
static void account(struct watch *watch, struct lookout *lookout)
{
	if (lookout->spun) {
		lead_spend(&watch->lead, lookout->left, lookout->spun);
		watch->spin_time += lookout->spun;
	} else if (lookout->woke_at >= lookout->alarm) {
		lead_learn(&watch->lead, lookout->left, lookout->woke_at - lookout->alarm);
	}
	lookout->left = lookout->spun = lookout->woke_at = 0;
}

/* With the lock, for a worker that has parked: what is it to do for the next timer? */
enum watch_duty watch_assign(struct worker *worker, int64_t now)
{
	struct watch *watch = &worker->pool->watch;
	struct lookout *lookout = &worker->lookout;
	int64_t left, lead;

	if (lookout->left)
		account(watch, lookout);
	watch->relief_due = false;
	forget_hints(watch, now - GRACE);
	if (watch->hints[0] == ONTIME_NEVER || atomic_load(&watch->watcher))
		return WATCH_NONE;

	left = max64(watch->hints[0] - now, 1);
	lead = lead_choose(&watch->lead, left, now);
	if (!lead)
		return WATCH_NONE;
	if (lead < left && lookout->state == WAKER_UNTRIED && watch->wakers < MAX_WAKERS) {
		watch->wakers++;
		return WATCH_EQUIP;
	}
	atomic_store(&watch->watcher, worker);
	lookout->left = left;
	lookout->alarm = watch->hints[0] + (lead == left ? GRACE : -lead);
	worker->on_waker = lookout->state == WAKER_OPEN;
	return lead == left ? WATCH_SPIN : WATCH_SLEEP;
}

/* Open a waker. That takes too long for a worker that others count on to be searching. */
void watch_equip(struct worker *worker)
{
	struct lookout *lookout = &worker->lookout;
	int64_t idle_since = worker->idle_since;

	idle_found_work(worker);
	worker->idle_since = idle_since;
	waker_init(&lookout->waker);
	lookout->state = WAKER_OPEN;
	if (waker_open_like_others(&lookout->waker)) {
		watch_unequip(worker);
		lookout->state = WAKER_REFUSED;
	}
}

void watch_unequip(struct worker *worker)
{
	if (worker->lookout.state == WAKER_OPEN) {
		waker_close(&worker->lookout.waker);
		waker_destroy(&worker->lookout.waker);
	}
}

/* Sleep until it is time to wake for the timer, or until @limit or a call. */
void watch_sleep(struct worker *worker, int64_t limit)
{
	struct lookout *lookout = &worker->lookout;
	int64_t alarms[NR_CLOCKS] = { min64(lookout->alarm, limit), ONTIME_NEVER, ONTIME_NEVER };

	if (lookout->state == WAKER_OPEN) {
		waker_arm(&lookout->waker, alarms);
		lookout->waker.ops->wait(&lookout->waker, lookout->left);
	} else {
		futex_wait(&worker->parked, 1, alarms[MONOTONIC]);
	}
	lookout->woke_at = clock_read(MONOTONIC);
	atomic_store(&worker->pool->watch.watcher, NULL);
}

void watch_spin(struct worker *worker)
{
	struct lookout *lookout = &worker->lookout;
	int64_t start = clock_read(MONOTONIC), now = start;

	while (now < lookout->alarm && !pool_has_work(worker->pool)) {
		cpu_relax();
		now = clock_read(MONOTONIC);
	}
	lookout->spun = now - start;
	atomic_store(&worker->pool->watch.watcher, NULL);
}
