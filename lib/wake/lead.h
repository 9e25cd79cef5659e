/* SPDX-License-Identifier: MIT */
/* How long before a deadline to wake, and whether to spin the rest of the way. */
#ifndef WAKE_LEAD_H
#define WAKE_LEAD_H

#include <stdbool.h>
#include <stdint.h>

#define LEAD_BUCKETS 32

struct lead {
	int32_t percent; /* of one CPU that spinning may take */
	int32_t fall_divisor;
	int64_t credit;	     /* spinning earned and not yet spent */
	int64_t credited_at; /* monotonic */
	int64_t leads[LEAD_BUCKETS];
};

int32_t lead_default_percent(void);
void lead_init(struct lead *lead, int32_t percent, int32_t odds, int64_t now);
int64_t lead_choose(struct lead *lead, int64_t left, int64_t now);
void lead_learn(struct lead *lead, int64_t left, int64_t overslept);
void lead_spend(struct lead *lead, int64_t left, int64_t spun);

#endif
