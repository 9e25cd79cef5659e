// SPDX-License-Identifier: MIT
#include "base/metrics.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"

void metrics_family(struct text *text, const char *name, const char *type, const char *help)
{
	text_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void label_value(struct text *text, const char *value)
{
	for (const char *end = value + strlen(value); value < end;) {
		size_t n = utf8_printable(value, (size_t)(end - value));

		if (*value == '\n')
			text_printf(text, "\\n");
		else if (*value == '"' || *value == '\\')
			text_printf(text, "\\%c", *value);
		else if (n)
			text_printf(text, "%.*s", (int)n, value);
		else
			text_printf(text, "\\\\x%02x", (unsigned char)*value);
		value += n ?: 1;
	}
}

/* @owner is the user's name for the object; @labels are more of our own, each after a comma. */
void metrics_sample(struct text *text, const char *name, const char *owner, const char *labels)
{
	text_printf(text, "%s{name=\"", name);
	label_value(text, owner);
	text_printf(text, "\"%s} ", labels);
}

void metrics_count(struct text *text, uint64_t count)
{
	text_printf(text, "%" PRIu64 "\n", count);
}

/* Not %f, which would follow the application's locale. */
void metrics_seconds(struct text *text, int64_t ns)
{
	text_printf(text, "%" PRId64 ".%09" PRId64 "\n", ns / NS_PER_SEC, ns % NS_PER_SEC);
}
