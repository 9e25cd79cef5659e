/* SPDX-License-Identifier: MIT */
/* The bare timing wheel, for a loop of your own. It reads no clock and takes no lock. */
#ifndef ONTIME_WHEEL_H
#define ONTIME_WHEEL_H

#include <ontime/base.h>

struct ontime_wheel;

/**
 * struct ontime_wheel_node - A place in a wheel. Embed it in your object and zero it once.
 * @opaque: The wheel's. The node must not move while it is pending.
 */
struct ontime_wheel_node {
	uint64_t opaque[4];
};

/**
 * ontime_wheel_new() - Make an empty wheel.
 * @now: The present, on any scale of nanoseconds.
 * @wheel: Receives the wheel, which one thread at a time may use.
 *
 * Return: 0, -EINVAL or -ENOMEM.
 */
ONTIME_API int ontime_wheel_new(int64_t now, struct ontime_wheel **wheel);

/**
 * ontime_wheel_free() - Free a wheel, without touching its nodes.
 * @wheel: The wheel, or NULL.
 *
 * To get the nodes back first, pop at ONTIME_NEVER.
 */
ONTIME_API void ontime_wheel_free(struct ontime_wheel *wheel);

/**
 * ontime_wheel_add() - Add a node, or move one that is pending in this wheel.
 * @wheel: The wheel.
 * @node: The node.
 * @deadline: Any time, past ones included.
 *
 * It cannot fail. It is O(1), or O(log n) for a deadline so near that it is already sorted.
 */
ONTIME_API void ontime_wheel_add(struct ontime_wheel *wheel, struct ontime_wheel_node *node,
				 int64_t deadline);

/**
 * ontime_wheel_del() - Take a node out, at the cost of an add.
 * @wheel: The wheel.
 * @node: The node.
 *
 * Return: Whether it was pending.
 */
ONTIME_API bool ontime_wheel_del(struct ontime_wheel *wheel, struct ontime_wheel_node *node);

/**
 * ontime_wheel_pop() - Take out the earliest node that is due.
 * @wheel: The wheel.
 * @now: The present. It may go backwards.
 *
 * Equal deadlines leave in the order in which they were added.
 *
 * Return: A node whose deadline is at most @now, or NULL.
 */
ONTIME_API struct ontime_wheel_node *ontime_wheel_pop(struct ontime_wheel *wheel, int64_t now);

/**
 * ontime_wheel_next() - Tell when to pop next.
 * @wheel: The wheel.
 *
 * While the caller keeps up with this, each pop does a small, bounded amount of work.
 *
 * Return: A time no later than the earliest deadline. It is sooner, perhaps past, when there is
 * sorting to do, and ONTIME_NEVER when the wheel is empty.
 */
ONTIME_API int64_t ontime_wheel_next(const struct ontime_wheel *wheel);

#endif
