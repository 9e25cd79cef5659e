// SPDX-License-Identifier: MIT
/* A scheduler from its making to its freeing. */
#include <stdlib.h>
#include <string.h>

#include "base/cpus.h"
#include "sched/callout.h"

#define DEFAULT_LIMIT	      (16 << 20)
#define DEFAULT_SLOW_CALLBACK ONTIME_MS(1)
#define MIN_SHARDS	      4
#define ODDS_IN_TIME	      9
#define SWEEP_PER_HOLD	      256

static uint32_t choose_nr_shards(void)
{
	uint32_t count = MIN_SHARDS, cpus = (uint32_t)cpus_allowed();

	while (count < cpus && count < MAX_SHARDS)
		count *= 2;
	return count;
}

static int32_t choose_spin_percent(const struct ontime_sched_opts *opts)
{
	if (opts->spin_percent)
		return opts->spin_percent == ONTIME_NONE ? 0 : opts->spin_percent;
	return opts->drive == ONTIME_DRIVE_THREAD ? lead_default_percent() : 0;
}

static struct ontime_sched *sched_alloc(const struct ontime_sched_opts *opts)
{
	uint32_t nr_shards = choose_nr_shards();
	struct ontime_sched *sched =
		aligned_alloc(CACHE_LINE, sizeof(*sched) + nr_shards * sizeof(struct shard));
	char *name = strdup(opts->name && *opts->name ? opts->name : "ontime");

	if (!sched || !name) {
		free(sched);
		free(name);
		return NULL;
	}
	*sched = (struct ontime_sched){
		.fork_depth = fork_depth,
		.nr_shards = nr_shards,
		.drive = opts->drive,
		.clocks = 1U << MONOTONIC,
		.executor = opts->executor,
		.tick = opts->tick,
		.key_hold = opts->key_hold,
		.slow_callback = opts->slow_callback ?: DEFAULT_SLOW_CALLBACK,
		.name = name,
		.refs = 1,
		.driver = { .retry_at = ONTIME_NEVER, .early_alarm = ONTIME_NEVER },
	};
	sip_seed_random(&sched->seed);
	pthread_mutex_init(&sched->driver.turn, NULL);
	waker_init(&sched->driver.waker);
	lead_init(&sched->driver.lead, choose_spin_percent(opts), ODDS_IN_TIME,
		  clock_read(MONOTONIC));

	for (uint32_t i = 0; i < nr_shards; i++)
		shard_init(&sched->shards[i], sched, i);
	sched->shards[0].credit[QUOTA_TIMERS] = opts->max_timers ?: DEFAULT_LIMIT;
	sched->shards[0].credit[QUOTA_KEYS] = opts->max_keys ?: DEFAULT_LIMIT;
	return sched;
}

void sched_unref(struct ontime_sched *sched)
{
	if (atomic_fetch_sub_explicit(&sched->refs, 1, memory_order_acq_rel) != 1)
		return;
	for_each_shard(shard, sched)
		shard_destroy(shard);
	waker_destroy(&sched->driver.waker);
	pthread_mutex_destroy(&sched->driver.turn);
	free(sched->name);
	free(sched);
}

int ontime_sched_new(const struct ontime_sched_opts *theirs, struct ontime_sched **made)
{
	struct ontime_sched_opts opts = { 0 };
	struct ontime_sched *sched;
	int err = made ? 0 : -EINVAL;

	if (!err && theirs)
		err = opts_import(&opts, sizeof(opts), theirs, theirs->sz, "ontime_sched_opts");
	if (!err)
		err = validate_sched_opts(&opts);
	if (err)
		return err;

	sched = sched_alloc(&opts);
	if (!sched)
		return -ENOMEM;
	err = drive_start(sched, &opts);
	if (err) {
		sched_unref(sched);
		return err;
	}
	sched_use_executor(sched, sched->executor);
	*made = sched;
	return 0;
}

/* Timers that are running, or start before the sweep reaches them, find their doom themselves. */
static void drop_doomed(struct shard *shard)
{
	shard_lock(shard);
	for (uint32_t i = 0; i < shard->table.used && shard->live; i++) {
		struct timer *timer = table_live(&shard->table, i);

		if (timer && !timer_is_busy(timer) && timer_is_doomed(shard, timer))
			timer_end(shard, timer, DROPPED, -ESHUTDOWN);
		if (i % SWEEP_PER_HOLD == SWEEP_PER_HOLD - 1)
			shard_yield(shard);
	}
	condition_broadcast(&shard->all_over);
	shard_unlock(shard);
}

static void shut_down(struct ontime_sched *sched, enum ontime_shutdown how)
{
	unsigned int open = SCHED_OPEN;

	if (how == ONTIME_SHUTDOWN_DROP)
		atomic_store(&sched->state, SCHED_DROPPING);
	else
		atomic_compare_exchange_strong(&sched->state, &open, SCHED_DRAINING);
	for_each_shard(shard, sched)
		drop_doomed(shard);
}

int ontime_sched_shutdown(struct ontime_sched *sched, enum ontime_shutdown how)
{
	int err = sched_check(sched);

	if (err)
		return err;
	if (how != ONTIME_SHUTDOWN_DRAIN && how != ONTIME_SHUTDOWN_DROP)
		return -EINVAL;

	/* A thread in ontime_sched_wait() may go on to free it before we are through. */
	sched_ref(sched);
	shut_down(sched, how);
	sched_unref(sched);
	return 0;
}

static int wait_for_shard(struct shard *shard, int64_t deadline)
{
	bool over;

	shard_lock(shard);
	while (!(over = atomic_load(&shard->sched->state) != SCHED_OPEN && !shard->live) &&
	       clock_read(MONOTONIC) < deadline)
		condition_wait(&shard->all_over, &shard->lock, deadline);
	shard_unlock(shard);
	return over ? 0 : -ETIMEDOUT;
}

int ontime_sched_wait(struct ontime_sched *sched, int64_t timeout)
{
	int64_t deadline = sat_add(clock_read(MONOTONIC), timeout);
	int err = sched_check(sched);

	if (err)
		return err;
	if (timeout < 0)
		return -EINVAL;
	if (callout_within(sched))
		return -EDEADLK;

	sched_ref(sched);
	for (uint32_t i = 0; !err && i < sched->nr_shards; i++)
		err = wait_for_shard(&sched->shards[i], deadline);
	sched_unref(sched);
	return err;
}

int ontime_sched_free(struct ontime_sched *sched)
{
	if (!sched)
		return 0;
	if (sched_is_inherited(sched))
		return -ECHILD;
	if (callout_within(sched))
		return -EDEADLK;

	shut_down(sched, ONTIME_SHUTDOWN_DROP);
	for_each_shard(shard, sched)
		wait_for_shard(shard, ONTIME_NEVER);
	drive_stop(sched);
	handoff_abandon(sched);
	executor_unref(sched->executor);
	sched_unref(sched);
	return 0;
}

int64_t ontime_sched_now(struct ontime_sched *sched, uint64_t clock)
{
	int err = sched_check(sched);

	if (err)
		return err;
	if (clock && clock != ONTIME_BOOTTIME && clock != ONTIME_REALTIME)
		return -EINVAL;
	return sched_now(sched, clock_of_flags(clock));
}
