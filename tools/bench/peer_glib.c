// SPDX-License-Identifier: MIT
#include <glib.h>

#include "bench/tasks.h"

static void work(void *arg, void *unused)
{
	tasks_work(arg);
}

/* With threads of its own, which are started at once and kept. */
static void *start(unsigned int workers)
{
	return g_thread_pool_new(work, NULL, (int)workers, TRUE, NULL);
}

static void submit(void *pool, void *arg)
{
	g_thread_pool_push(pool, arg, NULL);
}

const struct pool_subject glib_tasks = { .start = start, .submit = submit };
