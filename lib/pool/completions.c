// SPDX-License-Identifier: MIT
/* The ends of tasks, collected behind an eventfd. The tasks' own records make the list. */
#include <limits.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "pool/future.h"

struct ontime_completions {
	unsigned int fork_depth;
	_Atomic size_t refs; /* the owner's, and one for each task that is not over */
	struct lock lock;
	int fd; /* -1 once the owner has let go */
	struct ontime_future *first, **tail;
};

int completions_check(const struct ontime_completions *completions)
{
	if (!completions)
		return -EINVAL;
	return completions->fork_depth == fork_depth ? 0 : -ECHILD;
}

void completions_ref(struct ontime_completions *completions)
{
	atomic_fetch_add_explicit(&completions->refs, 1, memory_order_relaxed);
}

void completions_unref(struct ontime_completions *completions)
{
	if (atomic_fetch_sub(&completions->refs, 1) == 1)
		free(completions);
}

/* Takes over the task's references, both to @future and to @completions. */
void completions_post(struct ontime_completions *completions, struct ontime_future *future)
{
	lock_take(&completions->lock);
	if (completions->fd < 0) {
		future_unref(future);
	} else {
		if (!completions->first)
			eventfd_write(completions->fd, 1);
		*completions->tail = future;
		completions->tail = &future->next;
	}
	lock_release(&completions->lock);
	completions_unref(completions);
}

static struct ontime_completion take_first(struct ontime_completions *completions)
{
	struct ontime_future *future = completions->first;
	struct ontime_completion completion = {
		.arg = future->arg,
		.status = atomic_load(&future->state) == FUTURE_RAN ? 0 : -ECANCELED,
	};

	completions->first = future->next;
	if (!completions->first)
		completions->tail = &completions->first;
	future_unref(future);
	return completion;
}

int ontime_completions_new(struct ontime_completions **completions)
{
	struct ontime_completions *made;
	int fd;

	if (!completions)
		return -EINVAL;
	fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (fd < 0)
		return -errno;
	made = malloc(sizeof(*made));
	if (!made) {
		close(fd);
		return -ENOMEM;
	}
	*made = (struct ontime_completions){
		.fork_depth = fork_depth, .refs = 1, .fd = fd, .tail = &made->first
	};
	*completions = made;
	return 0;
}

int ontime_completions_fd(struct ontime_completions *completions)
{
	return completions_check(completions) ?: completions->fd;
}

int ontime_completions_take(struct ontime_completions *completions, struct ontime_completion *out,
			    size_t n)
{
	int err = out || !n ? completions_check(completions) : -EINVAL;
	size_t count = 0;
	eventfd_t unused;

	if (err)
		return err;
	lock_take(&completions->lock);
	while (completions->first && count < n && count < INT_MAX)
		out[count++] = take_first(completions);
	/* A loop that is edge-triggered must hear of what it has left. */
	if (completions->first)
		eventfd_write(completions->fd, 1);
	else if (count)
		eventfd_read(completions->fd, &unused);
	lock_release(&completions->lock);
	return (int)count;
}

void ontime_completions_free(struct ontime_completions *completions)
{
	if (completions_check(completions))
		return;
	lock_take(&completions->lock);
	close(completions->fd);
	completions->fd = -1;
	while (completions->first)
		take_first(completions);
	lock_release(&completions->lock);
	completions_unref(completions);
}
