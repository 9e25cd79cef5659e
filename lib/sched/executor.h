/* SPDX-License-Identifier: MIT */
/* The optional operations of an executor, which may be NULL or older than the library. */
#ifndef SCHED_EXECUTOR_H
#define SCHED_EXECUTOR_H

#include "base/opts.h"
#include "sched/sched.h"

static inline void executor_ref(struct ontime_sched *sched, struct ontime_executor *executor)
{
	if (!executor)
		return;
	if (OPTS_HAS(executor, ref))
		executor->ref(executor);
	if ((OPTS_HAS(executor, prepare) || OPTS_HAS(executor, post_at)) &&
	    !load_relaxed(&sched->wants_hints))
		store_relaxed(&sched->wants_hints, true);
}

static inline void executor_unref(struct ontime_executor *executor)
{
	if (executor && OPTS_HAS(executor, unref))
		executor->unref(executor);
}

#endif
