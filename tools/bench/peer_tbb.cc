// SPDX-License-Identifier: MIT
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

extern "C" {
#include "bench/tasks.h"
}

static int64_t by_group(int n)
{
	if (n < 2)
		return n;

	int64_t forked = 0, own = 0;
	tbb::task_group group;

	group.run([&] { forked = by_group(n - 1); });
	own = by_group(n - 2);
	group.wait();
	return forked + own;
}

static int64_t by_invoke(int n)
{
	if (n < 2)
		return n;

	int64_t forked = 0, own = 0;

	tbb::parallel_invoke([&] { forked = by_invoke(n - 1); }, [&] { own = by_invoke(n - 2); });
	return forked + own;
}

template <int64_t (*recurse)(int)> static int64_t fibonacci(unsigned int threads, int n)
{
	static tbb::task_arena arena(static_cast<int>(threads));

	return arena.execute([n] { return recurse(n); });
}

const forkjoin_subject tbb_group_forkjoin = { fibonacci<by_group> };
const forkjoin_subject tbb_invoke_forkjoin = { fibonacci<by_invoke> };
