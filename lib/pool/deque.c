// SPDX-License-Identifier: MIT
#include "pool/deque.h"

#include <stdlib.h>

#define FIRST_SIZE 64

void deque_destroy(struct deque *deque)
{
	for (struct deque_ring *ring = load_relaxed(&deque->ring), *next; ring; ring = next) {
		next = ring->smaller;
		free(ring);
	}
}

bool deque_grow(struct deque *deque)
{
	struct deque_ring *old = load_relaxed(&deque->ring), *ring;
	int64_t size = old ? 2 * (old->mask + 1) : FIRST_SIZE;

	ring = calloc(1, sizeof(*ring) + (size_t)size * sizeof(ring->cells[0]));
	if (!ring)
		return false;
	ring->smaller = old;
	ring->mask = size - 1;
	for (int64_t at = atomic_load(&deque->top); old && at < load_relaxed(&deque->bottom); at++)
		deque_write(ring, at, deque_read(old, at));
	atomic_store(&deque->ring, ring);
	return true;
}

/* Fails only if the deque is empty. */
bool deque_steal(struct deque *deque, struct fork *fork)
{
	int64_t top = atomic_load(&deque->top);

	while (top < atomic_load(&deque->bottom)) {
		*fork = deque_read(atomic_load(&deque->ring), top);
		if (atomic_compare_exchange_strong(&deque->top, &top, top + 1))
			return true;
	}
	return false;
}
