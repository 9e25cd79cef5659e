// SPDX-License-Identifier: MIT
/*
 * A pass first collects what is due onto each shard's due list, and then starts those timers in
 * order across the shards. What the callbacks make due goes into the wheels, so a pass always ends.
 */
#include "sched/sched.h"

/* The most timers to collect, or pieces to sort times WHEEL_PIECE, in one hold of a lock. */
#define WORK_PER_HOLD 128

/* A timer's turn in a pass. Deadlines on different clocks compare by how long ago they were. */
struct turn {
	int64_t since;
	uint64_t tag;
};

static struct turn turn_of(const struct wheel_node *node, int64_t now)
{
	return (struct turn){ .since = sat_sub(node->deadline, now), .tag = node->tag };
}

static bool turn_before(struct turn a, struct turn b)
{
	return a.since != b.since ? a.since < b.since : tag_before(a.tag, b.tag);
}

/* Collect the shard's first due timer, or sort towards it. Returns the work done: 0 at the end. */
static unsigned int collect_step(struct shard *shard, const struct instant *now, bool *collected)
{
	struct wheel_node *best = NULL;
	struct lane *best_lane = NULL;

	for (struct lane *lane = shard->lanes; lane; lane = lane->next) {
		int64_t time = now->on[lane->clock];
		struct wheel_node *first;

		if (wheel_earliest(&lane->wheel) > time)
			continue;
		first = wheel_first(&lane->wheel);
		if (!first) {
			wheel_sort(&lane->wheel, time);
			return WHEEL_PIECE;
		}
		if (!best ||
		    turn_before(turn_of(first, time), turn_of(best, now->on[best_lane->clock]))) {
			best = first;
			best_lane = lane;
		}
	}
	if (!best)
		return 0;
	timer_withdraw(shard, timer_of(best));
	list_append(&shard->due, &best->link);
	timer_of(best)->state = TIMER_DUE;
	*collected = true;
	return 1;
}

/* One piece of each kind of work that can be done ahead of need. Returns whether more is left. */
static bool do_chores(struct shard *shard, const struct instant *now)
{
	bool more = false;

	/* Before a spin, @now is still to come, and a key must not lapse early. */
	if (shard->timed_keys && wheel_next(shard->timed_keys) <= now->on[MONOTONIC])
		more = keys_reap(shard, sched_now(shard->sched, MONOTONIC), WHEEL_PIECE);

	for (struct lane *lane = shard->lanes; lane; lane = lane->next) {
		if (lane->wheel.chore <= now->on[lane->clock]) {
			wheel_sort(&lane->wheel, now->on[lane->clock]);
			more |= lane->wheel.chore <= now->on[lane->clock];
		}
	}
	return more;
}

static bool collect_shard(struct shard *shard, const struct instant *now)
{
	bool manual = shard->sched->drive == ONTIME_DRIVE_MANUAL;
	bool collected = false;
	unsigned int work = 0;

	shard_lock(shard);
	for (;;) {
		unsigned int step;

		shard_clear_graves(shard);
		step = collect_step(shard, now, &collected);
		/* Manual time stands still until all the work of an instant is done. */
		if (!step && !(do_chores(shard, now) && manual))
			break;
		work += step ?: WHEEL_PIECE;
		if (work >= WORK_PER_HOLD) {
			shard_yield(shard);
			work = 0;
		}
	}
	shard_publish(shard);
	shard_unlock(shard);
	return collected;
}

static bool is_ready(const struct shard *shard, const struct instant *now)
{
	for (enum clock clock = 0; clock < NR_CLOCKS; clock++)
		if (atomic_load(&shard->outlook[clock].ready) <= now->on[clock])
			return true;
	return false;
}

/* Returns whether it found any timer. */
bool pass_collect(struct ontime_sched *sched, const struct instant *now)
{
	uint32_t found = 0;

	for_each_shard(shard, sched)
		if (is_ready(shard, now) && collect_shard(shard, now))
			found |= 1U << shard->number;
	sched->driver.due_shards |= found;
	return found;
}

/* Undo a collection that was made ahead of time. */
void pass_put_back(struct ontime_sched *sched)
{
	while (sched->driver.due_shards) {
		struct shard *shard = &sched->shards[take_bit(&sched->driver.due_shards)];
		struct timer *timer;

		shard_lock(shard);
		while ((timer = timer_first_on(&shard->due))) {
			timer_withdraw(shard, timer);
			shard_enqueue(shard, timer);
		}
		shard_unlock(shard);
	}
}

/* Take a timer off the due list, and return whether it was run or handed off. */
static bool start(struct shard *shard, struct timer *timer)
{
	const struct key *key = *timer_key(timer);

	if (timer_is_doomed(shard, timer)) {
		timer_end(shard, timer, DROPPED, -ESHUTDOWN);
		return false;
	}
	timer_withdraw(shard, timer);
	if (key && key->elder) {
		timer->state = TIMER_BLOCKED;
		return false;
	}
	if (!timer_executor(shard, timer))
		return timer_run(shard, timer);
	handoff_timer(shard, timer);
	return true;
}

static struct shard *earliest_shard(struct ontime_sched *sched, const struct turn *turns)
{
	uint32_t shards = sched->driver.due_shards;
	unsigned int best = take_bit(&shards);

	while (shards) {
		unsigned int other = take_bit(&shards);

		if (turn_before(turns[other], turns[best]))
			best = other;
	}
	return &sched->shards[best];
}

/* Start what was collected at @now, and return how many. */
int64_t pass_run(struct ontime_sched *sched, const struct instant *now)
{
	uint32_t *due_shards = &sched->driver.due_shards;
	/* For each shard, a turn no later than its first timer's, which a cancel may change. */
	struct turn turns[MAX_SHARDS];
	uint32_t known = 0;
	int64_t count = 0;

	while (*due_shards) {
		uint32_t unknown = *due_shards & ~known;
		struct shard *shard =
			unknown ? &sched->shards[take_bit(&unknown)] : earliest_shard(sched, turns);
		uint32_t bit = 1U << shard->number;
		struct timer *timer;

		shard_lock(shard);
		while ((timer = timer_first_on(&shard->due))) {
			if (*due_shards != bit) {
				enum clock clock = timer_lane(shard, timer)->clock;

				turns[shard->number] = turn_of(&timer->node, now->on[clock]);
				known |= bit;
				if (*due_shards & ~known || earliest_shard(sched, turns) != shard)
					break;
			}
			count += start(shard, timer);
			if (sched_is_inherited(sched))
				return count;
		}
		if (!timer)
			*due_shards &= ~bit;
		shard_unlock(shard);
	}
	return count;
}
