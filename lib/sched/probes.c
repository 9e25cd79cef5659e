// SPDX-License-Identifier: MIT
/* The probes on the hottest paths. Out of line, their arguments cost those paths no registers. */
#include "sched/sched.h"

void probe_schedule(const struct shard *shard, const struct timer *timer)
{
	PROBE_POINT(schedule, shard->sched, timer_id(shard, timer), timer_name(timer), timer->fn,
		    timer->node.deadline);
}

/* @late is from the last deadline that has passed, and the probe's is from the first. */
void probe_callback_start(const struct shard *shard, const struct timer *timer,
			  const struct ontime_fire *fire, int64_t late)
{
	uint64_t skipped = fire->missed * (uint64_t)timer_period(timer);

	PROBE_POINT(callback_start, shard->sched, fire->id, timer_name(timer), timer->fn,
		    sat_add(late, skipped > INT64_MAX ? INT64_MAX : (int64_t)skipped), fire->missed,
		    timer_executor(shard, timer));
}
