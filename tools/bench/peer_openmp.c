// SPDX-License-Identifier: MIT
#include "bench/tasks.h"

static int64_t recurse(int n)
{
	int64_t forked = 0, own;

	if (n < 2)
		return n;
#pragma omp task default(none) shared(forked) firstprivate(n)
	forked = recurse(n - 1);
	own = recurse(n - 2);
#pragma omp taskwait
	return forked + own;
}

static int64_t fibonacci(unsigned int threads, int n)
{
	int64_t value = 0;

#pragma omp parallel default(none) shared(value, n) num_threads(threads)
#pragma omp single
	value = recurse(n);
	return value;
}

const struct forkjoin_subject openmp_forkjoin = { .fibonacci = fibonacci };
