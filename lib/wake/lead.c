// SPDX-License-Identifier: MIT
/*
 * A thread wakes some time after its alarm, and the longer it has slept the longer that takes, as
 * the CPU sinks into deeper idle states. So there is a lead for each half doubling of the time
 * left, and each follows a high percentile of the delays seen there. When a long sleep ends with
 * much of its lead to spare, a short and more predictable one follows, and only then a spin.
 *
 * Where waking is slow or timers are dense, full leads need more spinning than the budget allows.
 * They then shrink with the credit, until spending matches earning. The first part of a lead is
 * nearly free, since waking takes that long anyway, so a shorter one for every timer does far more
 * good than a full one for some and none for the rest.
 */
#include "wake/lead.h"

#include <ontime/base.h>

#include "base/cpus.h"
#include "base/util.h"

#define FIRST_BUCKET_SHIFT 12 /* 4 us; the last bucket starts at 200 ms */

#define MIN_LEAD ONTIME_US(1)
#define MAX_LEAD ONTIME_US(500)
#define MAX_SPIN ONTIME_US(100)

/* A lead settles where its rises and its smaller falls cancel. */
#define RISE_DIVISOR 16

/* Credit is saved up for this long at most, which bounds a burst of spinning. */
#define CREDIT_WINDOW ONTIME_MS(20)

/* Where CPU is short, spinning takes it from the very work that is waiting. */
int32_t lead_default_percent(void)
{
	int64_t milli_cpus = cpus_usable(cpus_allowed());

	return milli_cpus > 1000 ? 10 : (int32_t)(milli_cpus / 500);
}

static unsigned int bucket_of(int64_t left)
{
	uint64_t time = (uint64_t)max64(left, 1 << FIRST_BUCKET_SHIFT);
	unsigned int log = ilog2(time);

	return (unsigned int)min64(2 * (log - FIRST_BUCKET_SHIFT) + (int)(time >> (log - 1) & 1),
				   LEAD_BUCKETS - 1);
}

/* It aims for @odds wake-ups in time to each one that is too late. */
void lead_init(struct lead *lead, int32_t percent, int32_t odds, int64_t now)
{
	lead->fall_divisor = odds * RISE_DIVISOR;
	lead->percent = percent;
	lead->credit = 0;
	lead->credited_at = now - CREDIT_WINDOW;
	/* First guesses, as for a virtual machine. */
	for (unsigned int i = 0; i < LEAD_BUCKETS; i++) {
		int64_t left = INT64_C(1) << (FIRST_BUCKET_SHIFT + i / 2);

		lead->leads[i] = min64(ONTIME_US(10) + left / 16, ONTIME_US(150));
	}
}

/*
 * With @left to go, how much of it should not be slept? All of it means to spin now, and 0 that
 * there is no credit for spinning.
 */
int64_t lead_choose(struct lead *lead, int64_t left, int64_t now)
{
	int64_t most = CREDIT_WINDOW * lead->percent / 100, ample = most / 2;
	int64_t ahead = lead->leads[bucket_of(left)], margin = ahead / 2;

	lead->credit += min64(now - lead->credited_at, CREDIT_WINDOW) * lead->percent / 100;
	lead->credit = min64(lead->credit, most);
	lead->credited_at = now;

	if (lead->credit < ample) {
		ahead = lead->credit > 0 ? ahead * lead->credit / ample : 0;
		margin = ahead / 4;
	}
	/* A sleep that is not much longer than its lead takes as much CPU as it saves. */
	if (left <= min64(ahead + margin, MAX_SPIN))
		return lead->credit >= left ? left : 0;
	return lead->credit >= min64(ahead, MAX_SPIN) ? min64(ahead, left / 4 * 3) : 0;
}

/* A sleep that began with @left to go has ended, @overslept after its alarm. */
void lead_learn(struct lead *lead, int64_t left, int64_t overslept)
{
	int64_t *ahead = &lead->leads[bucket_of(left)];

	if (overslept > *ahead)
		*ahead = min64(*ahead + *ahead / RISE_DIVISOR, MAX_LEAD);
	else
		*ahead = max64(*ahead - *ahead / lead->fall_divisor, MIN_LEAD);
}

void lead_spend(struct lead *lead, int64_t left, int64_t spun)
{
	int64_t *ahead = &lead->leads[bucket_of(left)];

	/* Time in which the thread was preempted must not put an end to spinning for long. */
	lead->credit -= min64(spun, left + MAX_SPIN);
	/* A lead that has grown to rule out sleeping learns nothing, so let it sink. */
	if (*ahead > left / 2)
		*ahead = max64(*ahead - *ahead / 1024, MIN_LEAD);
}
