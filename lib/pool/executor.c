// SPDX-License-Identifier: MIT
/* The pool as a scheduler's executor. */
#include "pool/future.h"

static struct ontime_pool *pool_of(struct ontime_executor *executor)
{
	return container_of(executor, struct ontime_pool, executor);
}

static int accept_now(struct ontime_pool *pool, struct task task)
{
	int err = task.fn ? pool_check(pool) : -EINVAL;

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

static int execute(struct ontime_executor *executor, ontime_fn *run, ontime_fn *drop, void *arg)
{
	return accept_now(pool_of(executor),
			  (struct task){ .fn = run, .drop = drop, .arg = arg, .kind = TASK_KEPT });
}

static struct task task_for(struct ontime_work *work)
{
	return (struct task){ .fn = work->run, .drop = work->drop, .arg = work, .kind = TASK_WORK };
}

static int post(struct ontime_executor *executor, struct ontime_work *work)
{
	return accept_now(pool_of(executor), task_for(work));
}

static int post_at(struct ontime_executor *executor, struct ontime_work *work, int64_t deadline)
{
	const struct task task = task_for(work);
	struct ontime_pool *pool = pool_of(executor);
	int err = task.fn && deadline != ONTIME_NEVER ? pool_check(pool) : -EINVAL;

	if (err)
		return err;
	pool_lock(pool);
	err = pool_is_open(pool) ? agenda_add(pool, deadline, &task) : -ESHUTDOWN;
	pool_unlock(pool);
	return err;
}

static bool retract(struct ontime_executor *executor, struct ontime_work *work)
{
	struct ontime_pool *pool = pool_of(executor);
	struct task task;
	bool found;

	if (pool_is_inherited(pool))
		return false;
	pool_lock(pool);
	lock_take(&pool->queue.head_lock);
	found = work_spot(work)->segment;
	if (found) {
		queue_remove(&pool->queue, *work_spot(work), &task);
		task_left_queue(&task);
	}
	lock_release(&pool->queue.head_lock);
	found = found || agenda_remove(pool, work);
	if (found) {
		pool->admitted--;
		pool->guest_tasks++;
		pool->dropped++;
		pool_announce(pool);
	}
	/* Not pool_unlock(), which may call the user's log. */
	pool_wake_later(pool, NULL);
	lock_release(&pool->lock);
	return found;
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
						   .post = post,
						   .retract = retract,
						   .post_at = plans_ahead ? post_at : NULL };
}

struct ontime_executor *ontime_pool_executor(struct ontime_pool *pool)
{
	return pool ? &pool->executor : NULL;
}
