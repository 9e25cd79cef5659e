// SPDX-License-Identifier: MIT
/* The pool as a scheduler's executor. */
#include "pool/pool.h"

static struct ontime_pool *pool_of(struct ontime_executor *executor)
{
	return container_of(executor, struct ontime_pool, executor);
}

static int execute(struct ontime_executor *executor, ontime_fn *run, ontime_fn *drop, void *arg)
{
	struct task task = { .fn = run, .drop = drop, .arg = arg, .kind = TASK_KEPT };
	struct ontime_pool *pool = pool_of(executor);
	int err = run ? pool_check(pool) : -EINVAL;

	if (err)
		return err;
	pool_lock(pool);
	err = pool_offer(pool, &task);
	pool->rejected += err == -ESHUTDOWN;
	if (!err)
		watch_work_has_come(pool);
	pool_unlock(pool);
	return !err || err == -ESHUTDOWN ? err : -EAGAIN;
}

static int execute_at(struct ontime_executor *executor, int64_t deadline, ontime_fn *run,
		      ontime_fn *drop, void *arg)
{
	const struct task task = { .fn = run, .drop = drop, .arg = arg, .kind = TASK_KEPT };
	struct ontime_pool *pool = pool_of(executor);
	int err = run && deadline != ONTIME_NEVER ? pool_check(pool) : -EINVAL;

	if (err)
		return err;
	pool_lock(pool);
	err = pool_is_open(pool) ? agenda_add(pool, deadline, &task) : -ESHUTDOWN;
	pool_unlock(pool);
	return err;
}

static void prepare(struct ontime_executor *executor, int64_t deadline)
{
	struct ontime_pool *pool = pool_of(executor);

	if (!pool->spins || pool_is_inherited(pool))
		return;
	pool_lock(pool);
	if (pool_is_open(pool))
		watch_hint(pool, deadline);
	pool_unlock(pool);
}

static void ref(struct ontime_executor *executor)
{
	pool_ref(pool_of(executor));
}

static void unref(struct ontime_executor *executor)
{
	pool_unref(pool_of(executor));
}

void executor_init(struct ontime_pool *pool)
{
	/* Where room or threads depend on the load, admission has to wait for the deadline. */
	bool plans_ahead =
		!pool->opts.queue_capacity && !(pool->opts.flags & ONTIME_POOL_GROW_FIRST);

	pool->executor = (struct ontime_executor){ .sz = sizeof(pool->executor),
						   .execute = execute,
						   .ref = ref,
						   .unref = unref,
						   .prepare = prepare,
						   .execute_at = plans_ahead ? execute_at : NULL };
}

struct ontime_executor *ontime_pool_executor(struct ontime_pool *pool)
{
	return pool ? &pool->executor : NULL;
}
