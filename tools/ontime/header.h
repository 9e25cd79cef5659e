/* SPDX-License-Identifier: MIT */
/* Where a trace's header is, and what it says. */
#ifndef ONTIME_HEADER_H
#define ONTIME_HEADER_H

#include "ontime/input.h"

#define NO_COLUMN SIZE_MAX

struct header {
	size_t line;
	const char *body; /* the text after it */
	size_t body_line;
	char delimiter; /* 0 if there is only one column */
	size_t columns;
	size_t when, key, message;
	bool is_timestamp; /* or else a delay */
	int64_t unit;	   /* from the column's name, or 0 */
};

void header_find(struct header *header, const struct input *input, const char *column);

#endif
