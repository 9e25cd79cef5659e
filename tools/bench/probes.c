// SPDX-License-Identifier: MIT
/* What the USDT points cost while nobody listens: the shared library beside one built without. */
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "bench/bench.h"
#include "common/cli.h"

#define TIMERS_PER_ROUND 100
#define STRETCHES	 50

#define LOOK_UP(library, name) __typeof__(name) *const their_##name = must(dlsym(library, #name))

static void nothing(void *arg, const struct ontime_fire *fire)
{
}

/* The row's subject is the path of a library, seen from this program. */
static void *open_library(const struct row *row)
{
	char *dir = program_folder(), path[PATH_MAX];
	void *library;

	snprintf(path, sizeof(path), "%s/%s", dir, (const char *)row->subject);
	free(dir);
	library = dlopen(path, RTLD_NOW);
	if (!library)
		die("%s; 'make bench' builds it", dlerror());
	return library;
}

/*
 * On manual time and in the cache, where a probe would show most. Half of the timers are cancelled
 * and half run. The difference is small beside the machine's noise, so the best stretch counts.
 */
void run_probes(const struct row *row, const struct trial *trial, struct figures *figures)
{
	int64_t rounds = scaled(trial, (int64_t)row->count / TIMERS_PER_ROUND / STRETCHES),
		best = INT64_MAX;
	void *library = open_library(row);
	LOOK_UP(library, ontime_sched_new);
	LOOK_UP(library, ontime_after);
	LOOK_UP(library, ontime_cancel);
	LOOK_UP(library, ontime_sched_advance);
	struct ontime_sched *sched;

	if (their_ontime_sched_new(ONTIME_OPTS(ontime_sched_opts, .drive = ONTIME_DRIVE_MANUAL),
				   &sched))
		die("cannot make a scheduler");
	for (int stretch = 0; stretch < STRETCHES; stretch++) {
		int64_t start = clock_read(MONOTONIC);

		for (int64_t round = 0; round < rounds; round++) {
			for (int i = 0; i < TIMERS_PER_ROUND; i += 2) {
				their_ontime_after(sched, ONTIME_MS(1), nothing, NULL);
				their_ontime_cancel(sched, their_ontime_after(sched, ONTIME_MS(1),
									      nothing, NULL));
			}
			their_ontime_sched_advance(sched, ONTIME_MS(1));
		}
		best = min64(best, clock_read(MONOTONIC) - start);
	}
	figures->of[TASK_WALL] = (double)best / (double)(rounds * TIMERS_PER_ROUND);
}
