// SPDX-License-Identifier: MIT
#include "sched/callout.h"

#include <inttypes.h>
#include <limits.h>

#include "base/log.h"
#include "base/text.h"

#define REPORT_INTERVAL ONTIME_SEC(1)
#define REPORT_BURST	10

THREAD_LOCAL const struct callout *current_callout;

bool callout_within(const struct ontime_sched *sched)
{
	for (const struct callout *callout = current_callout; callout; callout = callout->outer)
		if (callout->sched == sched)
			return true;
	return false;
}

bool callout_within_timer(const struct ontime_sched *sched, const struct timer *timer)
{
	for (const struct callout *callout = current_callout; callout; callout = callout->outer)
		if (callout->sched == sched && callout->timer == timer)
			return true;
	return false;
}

/* Make the calling thread the driver for one call of @drive, and return its count of timers. */
int callout_drive(struct ontime_sched *sched, int64_t (*drive)(struct ontime_sched *, int64_t),
		  int64_t arg)
{
	struct callout callout;
	int64_t count;

	if (callout_within_timer(sched, NULL))
		return -EDEADLK;
	pthread_mutex_lock(&sched->driver.turn);
	callout_enter(&callout, sched, NULL);
	count = drive(sched, arg);
	callout_leave(&callout);
	if (sched_is_inherited(sched))
		count = -ECHILD;
	pthread_mutex_unlock(&sched->driver.turn);
	return (int)min64(count, INT_MAX);
}

/* Did the driver make this call itself, and does anyone want to hear if it is slow? */
bool callout_is_watched(const struct callout *callout)
{
	return callout->outer && callout->outer->sched == callout->sched &&
	       !callout->outer->timer && log_enabled();
}

static bool shard_is_waiting(struct shard *shard, const struct instant *now)
{
	bool waiting;

	shard_lock(shard);
	shard_clear_graves(shard);
	waiting = !list_empty(&shard->due);
	for (const struct lane *lane = shard->lanes; lane; lane = lane->next)
		waiting |=
			sat_add(wheel_earliest(&lane->wheel), lane->linger) <= now->on[lane->clock];
	shard_unlock(shard);
	return waiting;
}

static bool timers_are_waiting(struct ontime_sched *sched)
{
	struct instant now = sched_instant(sched);

	for_each_shard(shard, sched)
		if (shard_is_waiting(shard, &now))
			return true;
	return false;
}

/* With no lock held. The timer is busy, so what identifies it does not change. */
void callout_report_if_slow(struct shard *shard, struct timer *timer, const char *what,
			    int64_t started)
{
	struct ontime_sched *sched = shard->sched;
	struct driver *driver = &sched->driver;
	int64_t now = clock_read(MONOTONIC), id;
	char buf[TIMER_NAME_MAX + 200];
	struct text line;
	bool named;

	if (likely(now - started < sched->slow_callback) || !timers_are_waiting(sched))
		return;
	if (driver->quiet_until > now) {
		driver->unreported++;
		return;
	}
	driver->quiet_until =
		max64(driver->quiet_until, now - REPORT_BURST * REPORT_INTERVAL) + REPORT_INTERVAL;

	shard_lock(shard);
	id = timer_id(shard, timer);
	named = timer->has_extra && timer->extra->name[0];
	shard_unlock(shard);

	line = text_start(buf, sizeof(buf));
	if (named)
		text_printf(&line, "\"%s\"", timer->extra->name);
	else
		text_printf(&line, "%" PRId64 " (fn %p)", id, (void *)timer->fn);
	text_printf(&line, " took %" PRId64 " us and held up other timers", (now - started) / 1000);
	if (driver->unreported)
		text_printf(&line, " (as did %" PRIu64 " that were not logged)",
			    driver->unreported);
	driver->unreported = 0;
	ontime_log(ONTIME_LOG_WARNING, "%s: the %s of timer %s", sched->name, what, buf);
}
