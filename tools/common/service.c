// SPDX-License-Identifier: MIT
/* libontime as a service for workloads. */
#include <string.h>

#include "common/cli.h"
#include "common/workload.h"

static void *start(const struct workload *workload, const void *opts)
{
	return must_make_sched(opts);
}

static void fired(void *shot, const struct ontime_fire *fire)
{
	shot_fired(shot);
}

static void add(void *sched, struct shot *shot)
{
	int64_t id = ontime_at(sched, shot->deadline, fired, shot);

	if (id < 0)
		die("cannot set a timer: %s", strerror((int)-id));
}

static void stop(void *sched, struct ontime_sched_stats *stats)
{
	ontime_sched_get_stats(sched, stats);
	ontime_sched_free(sched);
}

const struct timer_service ontime_service = { .start = start, .add = add, .stop = stop };
