/* SPDX-License-Identifier: MIT */
/* The Prometheus text format. A sample is a metrics_sample() followed by one of the values. */
#ifndef BASE_METRICS_H
#define BASE_METRICS_H

#include "base/text.h"

void metrics_family(struct text *text, const char *name, const char *type, const char *help);
void metrics_sample(struct text *text, const char *name, const char *owner, const char *labels);
void metrics_count(struct text *text, uint64_t count);
void metrics_seconds(struct text *text, int64_t ns);

#endif
