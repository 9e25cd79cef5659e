/* SPDX-License-Identifier: GPL-2.0 */
/* A fixture: a scheduler on manual time, with some probes and an executor to hand. */
#ifndef SUPPORT_MANUAL_H
#define SUPPORT_MANUAL_H

#include "support/test.h"

static struct ontime_sched *sched;
static struct probe a, b, c, d;
static struct queue queue;

/* Replace the scheduler by one with these options. */
static void restart(struct ontime_sched_opts *opts)
{
	ontime_sched_free(sched);
	sched = manual_sched(opts);
	a.sched = b.sched = c.sched = d.sched = sched;
}

static inline int advance(int64_t by)
{
	return ontime_sched_advance(sched, by);
}

FIXTURE(manual)
{
	int64_t mapped_before;
};

FIXTURE_SETUP(manual)
{
	self->mapped_before = mapped_bytes;
	queue_init(&queue);
	log_capture();
	restart(SCHED_OPTS());
}

FIXTURE_TEARDOWN(manual)
{
	if (sched)
		CHECK_AND_FREE(sched);
	sched = NULL;
	queue_drop(&queue);
	EXPECT_EQ(0, (int)queue.refs);
	EXPECT_EQ(0, a.early + b.early + c.early + d.early);
	EXPECT_EQ(self->mapped_before, (int64_t)mapped_bytes);
}

/* It ran @nr_runs times and was released once, with @its_status. */
#define EXPECT_OVER(probe, nr_runs, its_status)        \
	do {                                           \
		EXPECT_EQ(nr_runs, (int)(probe).runs); \
		EXPECT_EQ(1, (int)(probe).releases);   \
		EXPECT_EQ(its_status, (probe).status); \
	} while (0)

#endif
