// SPDX-License-Identifier: MIT
#include "sched/table.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/pages.h"

#define PAGE_BYTES  (TABLE_PAGE * sizeof(struct timer))
#define LONGEST_RUN ((uint32_t)(HUGE_PAGE / sizeof(struct timer)))

/* The table doubles until it grows by a huge page at a time. */
int table_plan_run(const struct table *table, struct table_run *run)
{
	run->count = 1U << ilog2((uint64_t)clamp64(table->capacity, TABLE_PAGE, LONGEST_RUN));
	return table->capacity + run->count > 1U << INDEX_BITS ? -ENOSPC : 0;
}

int table_map_run(struct table_run *run)
{
	run->timers = pages_map(run->count * sizeof(struct timer));
	if (!run->timers)
		return -ENOMEM;
	if (run->count == LONGEST_RUN) {
		/* It spares each cancel a TLB miss. Take the long fault now, with no lock held. */
		madvise(run->timers, HUGE_PAGE, MADV_HUGEPAGE);
		*(volatile char *)run->timers = 0;
	}
	return 0;
}

int table_add_run(struct table *table, const struct table_run *run)
{
	size_t capacity = (size_t)table->capacity + run->count;
	struct timer **pages = NULL;

	if (capacity <= 1U << INDEX_BITS)
		pages = reallocarray(table->pages, capacity / TABLE_PAGE, sizeof(struct timer *));
	if (!pages) {
		pages_unmap(run->timers, run->count * sizeof(struct timer));
		return -ENOMEM;
	}
	for (uint32_t i = 0; i < run->count; i += TABLE_PAGE)
		pages[(table->capacity + i) / TABLE_PAGE] = run->timers + i;
	table->pages = pages;
	table->capacity += run->count;
	return 0;
}

void table_destroy(struct table *table)
{
	for (uint32_t i = 0; i < table->capacity / TABLE_PAGE; i++)
		pages_unmap(table->pages[i], PAGE_BYTES);
	free(table->pages);
}
