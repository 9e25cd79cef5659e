// SPDX-License-Identifier: MIT
/*
 * What the driver does for executors before it waits. One that can keep time gets its exact timers
 * in batches, shortly before they are due, so that only its own thread wakes for each. Any other is
 * told when the next one will come.
 */
#include "sched/sched.h"

/* The driver wakes this long before such a timer, and hands over all that are within reach. */
#define NOTICE ONTIME_US(500)
#define REACH  ONTIME_MS(2)

#define SORTS_PER_LOOK 8

/* A shard's first exact timer. */
struct first {
	int64_t deadline; /* ONTIME_NEVER: none is within reach; INT64_MIN: it is not known */
	uint64_t tag;
};

static struct wheel *exact_wheel(const struct shard *shard, enum clock clock)
{
	for (struct lane *lane = shard->lanes; lane; lane = lane->next)
		if (lane->clock == clock && !lane->class)
			return &lane->wheel;
	return NULL;
}

static struct shard *next_shard(struct ontime_sched *sched, enum clock clock, int64_t *first)
{
	struct shard *next = NULL;

	*first = ONTIME_NEVER;
	for_each_shard(shard, sched) {
		int64_t exact = load_relaxed(&shard->outlook[clock].exact);

		if (exact < *first) {
			*first = exact;
			next = shard;
		}
	}
	return next;
}

static struct timer *look(struct shard *shard, int64_t horizon, struct first *first)
{
	struct wheel *wheel = exact_wheel(shard, MONOTONIC);

	shard_clear_graves(shard);
	*first = (struct first){ .deadline = ONTIME_NEVER };
	for (int sorts = 0; wheel && wheel_earliest(wheel) <= horizon; sorts++) {
		struct wheel_node *node = wheel_first(wheel);

		if (node) {
			*first = (struct first){ .deadline = node->deadline, .tag = node->tag };
			return timer_of(node);
		}
		if (sorts == SORTS_PER_LOOK) {
			first->deadline = INT64_MIN;
			break;
		}
		wheel_sort(wheel, horizon);
	}
	return NULL;
}

static unsigned int earliest(const struct first *firsts, unsigned int count)
{
	unsigned int best = 0;

	for (unsigned int i = 1; i < count; i++)
		if (firsts[i].deadline < firsts[best].deadline ||
		    (firsts[i].deadline == firsts[best].deadline &&
		     tag_before(firsts[i].tag, firsts[best].tag)))
			best = i;
	return best;
}

static bool keeps_time(const struct ontime_sched *sched, const struct ontime_executor *executor)
{
	return executor && OPTS_HAS(executor, post_at) && sched->drive == ONTIME_DRIVE_THREAD;
}

/* Hand over the timer that was seen as @first, and look for the next. Returns whether it did. */
static bool hand_over(struct shard *shard, int64_t horizon, struct first *first)
{
	uint64_t expected = first->tag;
	struct timer *timer = look(shard, horizon, first);
	const struct key *key;

	if (!timer || first->tag != expected)
		return false;
	key = *timer_key(timer);
	if (!keeps_time(shard->sched, timer_executor(shard, timer)) || (key && key->elder) ||
	    timer_is_doomed(shard, timer) || !handoff_early(shard, timer))
		return false;
	look(shard, horizon, first);
	return true;
}

/* In order, up to the first that has to wait for its time. Returns whether there were any. */
static bool hand_over_until(struct ontime_sched *sched, int64_t horizon)
{
	struct first firsts[MAX_SHARDS] = { 0 };
	bool any = false, more = true;

	for_each_shard(shard, sched) {
		firsts[shard->number].deadline = ONTIME_NEVER;
		if (load_relaxed(&shard->outlook[MONOTONIC].exact) <= horizon) {
			shard_lock(shard);
			look(shard, horizon, &firsts[shard->number]);
			shard_publish(shard);
			shard_unlock(shard);
		}
	}
	while (more) {
		struct shard *shard = &sched->shards[earliest(firsts, sched->nr_shards)];

		if (firsts[shard->number].deadline == ONTIME_NEVER)
			break;
		shard_lock(shard);
		more = hand_over(shard, horizon, &firsts[shard->number]);
		shard_publish(shard);
		shard_unlock(shard);
		any |= more;
	}
	return any;
}

static void hint(struct shard *shard, struct timer *timer, enum clock clock)
{
	struct ontime_executor *executor = timer_executor(shard, timer), *own;
	struct driver *driver = &shard->sched->driver;
	int64_t id = timer_id(shard, timer), deadline = timer->node.deadline;

	if (!executor || !OPTS_HAS(executor, prepare) ||
	    (id == driver->hinted_id && deadline == driver->hinted_deadline))
		return;
	driver->hinted_id = id;
	driver->hinted_deadline = deadline;

	own = executor_pin(shard, timer);
	if (clock != MONOTONIC)
		deadline = sat_add(sat_sub(deadline, clock_read(clock)), clock_read(MONOTONIC));
	executor->prepare(executor, deadline);
	executor_unpin(shard, own);
}

/* Very likely the first. The shard is locked. */
static struct timer *next_exact(struct shard *shard, enum clock clock)
{
	struct wheel_node *node;

	shard_clear_graves(shard);
	node = wheel_guess_first(exact_wheel(shard, clock));
	return node && node->deadline != ONTIME_NEVER ? timer_of(node) : NULL;
}

/* For a plan to sleep or spin. Returns true if timers have left, so that it must be made again. */
bool ahead_serve(struct ontime_sched *sched)
{
	enum clock clock = sched->driver.plan.clock;
	struct shard *shard;
	struct timer *timer;
	int64_t first, now;

	if (likely(!load_relaxed(&sched->wants_hints)) ||
	    !(shard = next_shard(sched, clock, &first)))
		return false;
	shard_lock(shard);
	timer = next_exact(shard, clock);
	if (timer && clock == MONOTONIC && keeps_time(sched, timer_executor(shard, timer))) {
		shard_unlock(shard);
		now = clock_read(MONOTONIC);
		if (first > now + 2 * NOTICE) {
			plan_wake_by(sched, first - NOTICE, now);
			return false;
		}
		if (hand_over_until(sched, now + REACH))
			return true;
		shard_lock(shard);
		timer = next_exact(shard, clock);
	}
	if (timer)
		hint(shard, timer, clock);
	shard_unlock(shard);
	return false;
}
