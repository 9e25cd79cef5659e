/* SPDX-License-Identifier: MIT */
/* The library's own threads: named, deaf to signals, and placed as the user asked. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stdint.h>

/* The fields mean what they do in struct ontime_sched_opts. */
struct thread_opts {
	const char *name;
	const char *cpus;
	int32_t policy;
	int32_t priority;
};

int thread_start(pthread_t *thread, void *(*fn)(void *), void *arg);
int thread_configure(const struct thread_opts *opts);

#endif
