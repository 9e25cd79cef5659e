/* SPDX-License-Identifier: MIT */
#ifndef ONTIME_LOG_H
#define ONTIME_LOG_H

#include <ontime/base.h>

/**
 * enum ontime_log_level - How much a line matters. The values are those of syslog.
 * @ONTIME_LOG_ERROR: Why a call was refused.
 * @ONTIME_LOG_WARNING: Something is making work late.
 * @ONTIME_LOG_INFO: The library chose a fallback, or discarded a task that has a name.
 * @ONTIME_LOG_DEBUG: Detail for developers.
 */
enum ontime_log_level {
	ONTIME_LOG_ERROR = 3,
	ONTIME_LOG_WARNING = 4,
	ONTIME_LOG_INFO = 6,
	ONTIME_LOG_DEBUG = 7,
};

typedef void ontime_log_fn(void *arg, enum ontime_log_level level, const char *line);

/**
 * ontime_set_log() - Choose where the process's log lines go.
 * @fn: Given each line, without a newline and with control characters escaped. It may be called
 *      on any thread, a timer thread too, so it should be quick. NULL, the default, logs nothing.
 * @arg: Passed to @fn.
 *
 * A line that is already on its way may still reach the previous function.
 */
ONTIME_API void ontime_set_log(ontime_log_fn *fn, void *arg);

/**
 * ontime_log() - Give a line to the function of ontime_set_log(), if there is one.
 * @level: How much it matters.
 * @format: As for printf(). The first 399 bytes of the result are kept.
 */
ONTIME_API void ontime_log(enum ontime_log_level level, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
