/* SPDX-License-Identifier: MIT */
/*
 * A probe stands in for an actor in a test, and keeps what it is sent until the test expects it.
 * With ONTIME_SYSTEM_MANUAL, an expectation runs the actors and moves the clock until it is met, so
 * an hour takes no time and each run is the same. One thread at a time may use a probe.
 */
#ifndef ONTIME_ACTOR_PROBE_H
#define ONTIME_ACTOR_PROBE_H

#include <ontime/actor/message.h>

struct ontime_probe;

#define ONTIME_MSG_ANY UINT32_MAX /* as the type to expect */

/**
 * ontime_probe_new() - Make a probe, under /temp.
 * @system: The system.
 * @probe: Receives it.
 *
 * Return: 0, -ESHUTDOWN, -ENOSPC, -ENOMEM or -EINVAL.
 */
ONTIME_API int ontime_probe_new(struct ontime_system *system, struct ontime_probe **probe);

/**
 * ontime_probe_ref() - Get a probe's ref, to hand out, watch or subscribe.
 * @probe: The probe.
 *
 * Return: The ref.
 */
ONTIME_API struct ontime_ref ontime_probe_ref(const struct ontime_probe *probe);

/**
 * ontime_probe_tell() - Send a message whose sender is the probe.
 * @probe: The probe.
 * @to: The receiver.
 * @type: As for a tell.
 * @data: The bytes.
 * @size: How many.
 *
 * Return: As ontime_system_tell(), or -ESHUTDOWN if the probe has stopped.
 */
ONTIME_API int ontime_probe_tell(struct ontime_probe *probe, struct ontime_ref to, uint32_t type,
				 const void *data, size_t size);

/**
 * ontime_probe_watch() - Have the probe watch an actor.
 * @probe: The probe.
 * @other: The actor.
 *
 * Return: As ontime_actor_watch(), or -ESHUTDOWN.
 */
ONTIME_API int ontime_probe_watch(struct ontime_probe *probe, struct ontime_ref other);

/**
 * ontime_probe_expect() - Take the probe's next message, which should be of a certain type.
 * @probe: The probe.
 * @type: The type, or ONTIME_MSG_ANY.
 * @timeout: How long to wait for one.
 * @msg: Optional. Receives the message, even of the wrong type, for ontime_msg_free(); or NULL.
 *
 * Return: 0; -ENOMSG if it has another type, with a line for ontime_set_log(); -ETIMEDOUT;
 * -ESHUTDOWN if the probe has stopped and has no more; or as ontime_system_advance().
 */
ONTIME_API int ontime_probe_expect(struct ontime_probe *probe, uint32_t type, int64_t timeout,
				   struct ontime_msg **msg);

/**
 * ontime_probe_expect_none() - Check that a probe gets nothing for a time.
 * @probe: The probe.
 * @duration: The time.
 *
 * Return: 0; -EEXIST, with a line for ontime_set_log(), as soon as it has a message, which it
 * keeps; or as ontime_system_advance().
 */
ONTIME_API int ontime_probe_expect_none(struct ontime_probe *probe, int64_t duration);

/**
 * ontime_probe_free() - Stop a probe and free it, before or after its system.
 * @probe: The probe, or NULL.
 */
ONTIME_API void ontime_probe_free(struct ontime_probe *probe);

#endif
