/* SPDX-License-Identifier: MIT */
/* Where a trace's header is, and what it says. */
#ifndef ONTIME_HEADER_H
#define ONTIME_HEADER_H

#include "ontime/input.h"

#define NO_COLUMN SIZE_MAX

struct header {
	size_t line;
	const char *text, *body; /* where it starts, and where the rows do */
	size_t body_line;
	char delimiter; /* 0 if there is only one column */
	size_t columns;
	size_t when, key, message;
	const char *twice; /* a role that two columns have */

	/* What the name of the column of times says. */
	enum { COLUMN_DELAY, COLUMN_TIMESTAMP, COLUMN_EITHER } kind;
	int64_t unit; /* or 0 */
	bool utc;
};

void header_find(struct header *header, const struct input *input, const char *column);
bool header_is_at(const struct header *header, const char *text);

#endif
