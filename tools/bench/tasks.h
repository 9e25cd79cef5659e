/* SPDX-License-Identifier: MIT */
/* The subjects of tasks.c. One of them is in C++. */
#ifndef BENCH_TASKS_H
#define BENCH_TASKS_H

#include <stdint.h>

/* Not NULL, which GLib does not take. */
#define NO_WORK ((void *)tasks_work)

/* The whole of every library's task. */
void tasks_work(void *arg);

struct pool_subject {
	void *(*start)(unsigned int workers);
	void (*submit)(void *pool, void *arg);
};

/* Each call above the leaves forks one half, does the other itself, and joins. */
struct forkjoin_subject {
	int64_t (*fibonacci)(unsigned int threads, int n);
};

extern const struct pool_subject ontime_tasks, glib_tasks;
extern const struct forkjoin_subject ontime_forkjoin, tbb_group_forkjoin, tbb_invoke_forkjoin,
	openmp_forkjoin;

#endif
