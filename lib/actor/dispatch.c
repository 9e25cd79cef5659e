// SPDX-License-Identifier: MIT
/* Giving turns to executors. */
#include "actor/runner.h"
#include "base/executor.h"

#define RETRY_AFTER ONTIME_MS(1)

static void run(void *arg)
{
	struct ontime_actor *actor = arg;
	struct ontime_system *system = system_of(actor);

	if (runner_run(actor))
		return;
	system_enter(system);
	if (turn_run(actor, NULL))
		dispatch_submit(actor);
	system_leave(system);
}

static void run_in_place(struct ontime_actor *actor)
{
	struct ontime_system *system = system_of(actor);

	system_enter(system);
	while (turn_run(actor, NULL))
		continue;
	system_leave(system);
}

/* Put @batch among those that wait. Those that have waited already go back in front. */
static void put_off(struct ontime_system *system, struct batch batch, bool in_front)
{
	struct batch *waiting = &system->waiting;

	pthread_mutex_lock(&system->dispatch_lock);
	if (!waiting->first) {
		*waiting = batch;
		ontime_reschedule(system->sched, system->retry_timer, RETRY_AFTER, 0);
	} else if (in_front) {
		batch.last->next = waiting->first;
		waiting->first = batch.first;
	} else {
		waiting->last->next = batch.first;
		waiting->last = batch.last;
	}
	pthread_mutex_unlock(&system->dispatch_lock);
}

/* Its executor will never run it again, so it stops on the default pool. */
static void orphan(void *arg)
{
	struct ontime_actor *actor = arg;
	struct ontime_system *system = system_of(actor);
	struct batch batch = { 0 };

	system_enter(system);
	log_about(system, actor, ONTIME_LOG_ERROR,
		  "stops, as its executor has shut down or failed");
	if (actor->policy->foreign)
		actor->policy->executor = system->policy.executor;
	life_stop(system, ref_of(actor));
	batch_add(&batch, actor);
	put_off(system, batch, false);
	system_leave(system);
}

/* Returns false if the executor has no room for now. */
static bool offer(struct ontime_actor *actor)
{
	struct ontime_executor *executor = actor->policy->executor;
	/* The turn may be the last, and give up the actor's own reference. */
	struct ontime_executor *held = actor->policy->foreign;
	int err;

	executor_ref(held);
	err = executor->execute(executor, run, orphan, actor);
	executor_unref(held);
	if (unlikely(err && err != -EAGAIN))
		orphan(actor);
	return err != -EAGAIN;
}

void dispatch_submit(struct ontime_actor *actor)
{
	struct batch batch = { 0 };

	if (!actor->policy->executor) {
		run_in_place(actor);
	} else if (unlikely(!offer(actor))) {
		batch_add(&batch, actor);
		put_off(system_of(actor), batch, false);
	}
}

void dispatch_batch(struct batch batch)
{
	for (struct ontime_actor *actor = batch.first, *next; actor; actor = next) {
		next = actor->next;
		dispatch(actor);
	}
}

/* Once an executor is full again, its other actors keep their places without asking it. */
void dispatch_retry(void *arg, const struct ontime_fire *fire)
{
	struct ontime_system *system = arg;
	const struct ontime_executor *full = NULL;
	struct batch batch, refused = { 0 };

	pthread_mutex_lock(&system->dispatch_lock);
	batch = system->waiting;
	system->waiting.first = NULL;
	pthread_mutex_unlock(&system->dispatch_lock);

	for (struct ontime_actor *actor = batch.first, *next; actor; actor = next) {
		next = actor->next;
		if (actor->policy->executor == full || !offer(actor)) {
			full = actor->policy->executor;
			batch_add(&refused, actor);
		}
	}
	if (refused.first)
		put_off(system, refused, true);
}
