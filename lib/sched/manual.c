// SPDX-License-Identifier: MIT
/* Driving a scheduler on manual time. */
#include "sched/callout.h"

static int64_t manual_pass(struct ontime_sched *sched, const struct instant *now)
{
	int64_t count;

	handoff_retry(sched, now->on[MONOTONIC]);
	count = pass_run(sched, now);
	if (count)
		atomic_fetch_add_explicit(&sched->driver.wakeups, 1, memory_order_relaxed);
	return count;
}

static int64_t advance(struct ontime_sched *sched, int64_t by)
{
	struct instant now = sched_instant(sched);
	int64_t time = now.on[MONOTONIC], count;
	int64_t end = min64(sat_add(time, by), ONTIME_NEVER - 1);

	pass_collect(sched, &now);
	count = manual_pass(sched, &now);
	while (time < end && !sched_is_inherited(sched)) {
		/* Set aside what the last pass made due, to see the next deadline behind it. */
		now = sched_instant(sched);
		pass_collect(sched, &now);
		time += clamp64(sched_time_to_wake(sched, &now), 1, end - time);
		atomic_store(&sched->manual_now, time);

		/* The stop may have been only for sorting, or for a timer that is gone. */
		now = sched_instant(sched);
		if (pass_collect(sched, &now) || time == end)
			count += manual_pass(sched, &now);
	}
	return count;
}

int ontime_sched_advance(struct ontime_sched *sched, int64_t by)
{
	int err = sched_check_drive(sched, ONTIME_DRIVE_MANUAL);

	if (err)
		return err;
	return by < 0 ? -EINVAL : callout_drive(sched, advance, by);
}

int ontime_sched_step_realtime(struct ontime_sched *sched, int64_t by)
{
	int err = sched_check_drive(sched, ONTIME_DRIVE_MANUAL);
	int64_t step;

	if (err)
		return err;
	step = atomic_load(&sched->manual_step);
	do {
		if (sat_add(step, by) < -atomic_load(&sched->manual_now))
			return -EINVAL;
	} while (!atomic_compare_exchange_weak(&sched->manual_step, &step, sat_add(step, by)));
	return 0;
}
