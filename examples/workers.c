// SPDX-License-Identifier: MIT
/*
 * Worker processes that share a queue in the kernel. One is killed, and the others do the jobs that
 * were still to come. Had it died between reading a job and doing it, that one would be lost.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ontime/kq.h>

#define WORKERS 3
#define JOBS	12
#define GO_HOME 0

static void work(int kq, int number)
{
	struct ontime_kq_event event;

	while (ontime_kq_read(kq, &event, 1, ONTIME_NEVER) == 1 && event.data != GO_HOME)
		dprintf(STDOUT_FILENO, "job %llu: done by worker %d\n", event.data, number);
	_exit(0);
}

int main(void)
{
	struct ontime_kq_entry entries[JOBS + WORKERS] = { 0 };
	int kq = ontime_kq_open(CLOCK_MONOTONIC);
	pid_t first = 0;

	if (kq < 0) {
		fprintf(stderr, "cannot open a queue: %s\n",
			kq == -ENODEV ? "load ontime.ko first" : strerror(-kq));
		return 1;
	}
	for (int i = 1; i <= WORKERS; i++) {
		pid_t pid = fork();

		if (pid < 0)
			return 1;
		if (!pid)
			work(kq, i);
		first = first ?: pid;
	}

	/* The last entries stay GO_HOME, and each goes to one worker. */
	for (int i = 0; i < JOBS + WORKERS; i++) {
		entries[i].when = ONTIME_MS(50) * (i + 1);
		entries[i].data = i < JOBS ? (unsigned int)i + 1 : GO_HOME;
	}
	if (ontime_kq_add_batch(kq, entries, JOBS + WORKERS) != JOBS + WORKERS)
		return 1;
	/* The queue is now the workers' alone. */
	close(kq);

	usleep(225000);
	kill(first, SIGKILL);
	dprintf(STDOUT_FILENO, "worker 1 is killed\n");
	while (wait(NULL) > 0)
		continue;
	return 0;
}
