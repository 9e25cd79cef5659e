/* SPDX-License-Identifier: MIT */
#ifndef ONTIME_TIMESTAMP_H
#define ONTIME_TIMESTAMP_H

#include "parse/number.h"

/* What the timestamps of one column must agree on. Zero it, and set the first two if known. */
struct timestamp_style {
	int64_t unit; /* of bare numbers */
	bool utc;     /* times with no zone are in UTC, not local */
	int64_t guessed_unit;
	int64_t lowest, highest; /* of the counts from the epoch */
	bool saw_epoch;
	bool saw_local, saw_zoned;
	int64_t local_minute, local_offset; /* the last look-up in the local zone, in seconds */
};

bool is_timestamp(const char *text, int64_t unit);
const char *parse_timestamp(const char *text, struct timestamp_style *style,
			    struct number_style *numbers, int64_t *ns);

#endif
