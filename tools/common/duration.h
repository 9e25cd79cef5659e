/* SPDX-License-Identifier: MIT */
#ifndef COMMON_DURATION_H
#define COMMON_DURATION_H

#include <stddef.h>

#include "common/number.h"

extern const char fault_no_unit[];

int64_t unit_named(const char *name, size_t len);
const char *parse_duration(const char *text, int64_t unit, struct number_style *style, int64_t *ns);
int64_t duration_option(const char *option, const char *text, int64_t unit);

#endif
