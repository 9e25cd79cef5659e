/* SPDX-License-Identifier: MIT */
/* Waiting for something in the middle of a message, with no thread. */
#ifndef ONTIME_ACTOR_PAUSE_H
#define ONTIME_ACTOR_PAUSE_H

#include <ontime/actor/message.h>

struct ontime_paused;

/**
 * struct ontime_pause - What an actor waits for, and how it goes on.
 * @sz: The size of this struct.
 * @begin: Sets the work going, and sees to it that ontime_paused_end() is called. It is called once
 *         the actor's callback has returned, and is not one of the actor's own.
 * @then: Goes on with the same message, or with NULL after a start. It returns as receive does.
 * @drop: Optional. Called instead of those two if the callback fails or returns ONTIME_UNHANDLED.
 * @arg: For all three.
 */
struct ontime_pause {
	size_t sz;
	void (*begin)(struct ontime_paused *paused, void *arg);
	int (*then)(struct ontime_actor *self, void *state, const struct ontime_msg *msg,
		    void *arg);
	ontime_fn *drop;
	void *arg;
};

/**
 * ontime_actor_pause() - Have an actor do nothing after this callback, until it is unpaused.
 * @self: The actor, in its start, its receive or the then of a pause.
 * @pause: The pause. Mail, a restart, a stop and so the system's end all wait for it.
 *
 * Return: 0; -EALREADY if this callback has paused it; -ESHUTDOWN in a then, if a stop or a restart
 * is waiting; -ENOMEM; -EINVAL or -E2BIG.
 */
ONTIME_API int ontime_actor_pause(struct ontime_actor *self, const struct ontime_pause *pause);

/**
 * ontime_paused_end() - End a pause. Call it exactly once, from any thread.
 * @paused: As its begin was given.
 */
ONTIME_API void ontime_paused_end(struct ontime_paused *paused);

#endif
