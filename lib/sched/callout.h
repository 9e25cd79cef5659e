/* SPDX-License-Identifier: MIT */
/* What user code the calling thread is inside of: to refuse a wait for it, and to report it. */
#ifndef SCHED_CALLOUT_H
#define SCHED_CALLOUT_H

#include "sched/sched.h"

struct callout {
	const struct callout *outer;
	const struct ontime_sched *sched;
	const struct timer *timer; /* NULL: the thread is the scheduler's driver */
};

extern THREAD_LOCAL const struct callout *current_callout;

static inline void callout_enter(struct callout *callout, const struct ontime_sched *sched,
				 const struct timer *timer)
{
	*callout = (struct callout){ .outer = current_callout, .sched = sched, .timer = timer };
	current_callout = callout;
}

static inline void callout_leave(const struct callout *callout)
{
	current_callout = callout->outer;
}

bool callout_within(const struct ontime_sched *sched);
bool callout_within_timer(const struct ontime_sched *sched, const struct timer *timer);
bool callout_is_watched(const struct callout *callout);
void callout_report_if_slow(struct shard *shard, struct timer *timer, const char *what,
			    int64_t started);
int callout_drive(struct ontime_sched *sched, int64_t (*drive)(struct ontime_sched *, int64_t),
		  int64_t arg);

#endif
