/* SPDX-License-Identifier: MIT */
/* A histogram of durations: exact to 63 ns, then 32 buckets for each doubling up to 36 minutes. */
#ifndef BASE_HIST_H
#define BASE_HIST_H

#include "base/util.h"

#define HIST_SUB_BITS 5
#define HIST_TOP_BITS 41
#define HIST_BUCKETS  ((HIST_TOP_BITS - HIST_SUB_BITS + 1) << HIST_SUB_BITS)

struct hist {
	double sum;
	uint64_t count;
	int64_t max;
	uint64_t buckets[HIST_BUCKETS];
};

void hist_add(struct hist *hist, int64_t value);
void hist_merge(struct hist *into, const struct hist *from);
int64_t hist_mean(const struct hist *hist);
int64_t hist_permille(const struct hist *hist, unsigned int permille);
uint64_t hist_count_below(const struct hist *hist, int64_t value);

#endif
