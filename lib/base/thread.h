/* SPDX-License-Identifier: MIT */
/* The library's own threads: named, deaf to signals, and placed as the user asked. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <sched.h>
#include <stdint.h>

/* The fields mean what they do in struct ontime_sched_opts. */
struct thread_opts {
	const char *name;
	const char *cpus;
	int32_t policy;
	int32_t priority;
};

/* What a new thread would otherwise inherit from whichever thread happens to start it. */
struct thread_place {
	cpu_set_t cpus; /* empty if the kernel has more than a set holds */
	int policy, priority, nice;
};

int thread_start(pthread_t *thread, size_t stack_size, void *(*fn)(void *), void *arg);
int thread_configure(const struct thread_opts *opts);
int thread_find_place(struct thread_place *place, const struct thread_opts *opts,
		      size_t stack_size);
void thread_take_place(const struct thread_place *place, const char *name);

#endif
