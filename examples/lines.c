// SPDX-License-Identifier: MIT
/*
 * Count the lines of files on a pool, from a loop that never blocks on one. Each file has a second
 * to be read, after which a timer cancels its task. The task sees that between two reads.
 *
 *	lines README.md /dev/zero
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <ontime.h>

struct file {
	const char *path;
	struct ontime_future *future;
	size_t lines;
	int error;
};

static struct ontime_sched *sched;

static void give_up(void *arg, const struct ontime_fire *fire)
{
	const struct file *file = arg;

	ontime_future_cancel(file->future);
}

static void count_lines(void *arg)
{
	struct file *file = arg;
	int64_t timer = ontime_after(sched, ONTIME_SEC(1), give_up, file);
	int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char buf[16384];
	ssize_t got = -1;

	while (fd >= 0 && !ontime_task_should_stop() && (got = read(fd, buf, sizeof(buf))) > 0)
		while (got)
			file->lines += buf[--got] == '\n';
	file->error = ontime_task_should_stop() ? ETIMEDOUT : got ? errno : 0;
	if (fd >= 0)
		close(fd);
	ontime_cancel_sync(sched, timer);
}

static int report(struct file *file)
{
	if (file->error)
		printf("%s: %s\n", file->path,
		       file->error == ETIMEDOUT ? "timed out" : strerror(file->error));
	else
		printf("%s: %zu\n", file->path, file->lines);
	ontime_future_free(file->future);
	return file->error != 0;
}

int main(int argc, char **argv)
{
	struct file *files = calloc((size_t)argc, sizeof(*files));
	struct ontime_completions *completions;
	struct ontime_pool *pool;
	int waiting = 0, failed = 0;

	if (!files || ontime_sched_new(NULL, &sched) || ontime_completions_new(&completions) ||
	    ontime_pool_new(ONTIME_OPTS(ontime_pool_opts, .name = "lines", ONTIME_POOL_FIXED(4)),
			    &pool))
		exit(1);

	for (int i = 1; i < argc; i++, waiting++) {
		files[i].path = argv[i];
		if (ontime_pool_submit(pool,
				       ONTIME_OPTS(ontime_task, .fn = count_lines, .arg = &files[i],
						   .completions = completions),
				       &files[i].future))
			exit(1);
	}

	while (waiting) {
		struct pollfd ready = { .fd = ontime_completions_fd(completions),
					.events = POLLIN };
		struct ontime_completion ends[16];

		poll(&ready, 1, -1);
		for (int i = 0, n = ontime_completions_take(completions, ends, 16); i < n;
		     i++, waiting--)
			failed |= report(ends[i].arg);
	}

	ontime_pool_free(pool);
	ontime_sched_free(sched);
	ontime_completions_free(completions);
	free(files);
	return failed;
}
