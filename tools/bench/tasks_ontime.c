// SPDX-License-Identifier: MIT
#include "bench/tasks.h"
#include "common/cli.h"

static void *start(unsigned int workers)
{
	return must_make_pool(ONTIME_OPTS(ontime_pool_opts, ONTIME_POOL_FIXED((int32_t)workers)));
}

static void submit(void *pool, void *arg)
{
	if (ontime_pool_execute(pool, tasks_work, arg))
		die("a task was refused");
}

const struct pool_subject ontime_tasks = { .start = start, .submit = submit };

static struct ontime_pool *stealing_pool;

/* In: n. Out: the nth number. */
static void fibonacci_in_place(void *arg)
{
	int64_t *value = arg, forked = *value - 1, own = *value - 2;
	struct ontime_group group;

	if (*value < 2)
		return;
	ontime_group_init(&group, stealing_pool);
	ontime_group_fork(&group, fibonacci_in_place, &forked);
	fibonacci_in_place(&own);
	ontime_group_join(&group);
	*value = forked + own;
}

static int64_t fibonacci(unsigned int threads, int n)
{
	struct ontime_group group;
	int64_t value = n;

	if (!stealing_pool)
		stealing_pool = must_make_pool(ONTIME_OPTS(ontime_pool_opts,
							   ONTIME_POOL_FIXED((int32_t)threads),
							   .flags = ONTIME_POOL_WORK_STEALING));
	ontime_group_init(&group, stealing_pool);
	ontime_group_fork(&group, fibonacci_in_place, &value);
	ontime_group_join(&group);
	return value;
}

const struct forkjoin_subject ontime_forkjoin = { .fibonacci = fibonacci };
