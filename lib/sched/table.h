/* SPDX-License-Identifier: MIT */
/*
 * A shard's timers, by index. A record never moves and is never unmapped while the scheduler
 * lives, because its generation is what keeps an old id from finding a new timer.
 */
#ifndef SCHED_TABLE_H
#define SCHED_TABLE_H

#include "sched/timer.h"

#define TABLE_PAGE 1024 /* timers */

struct table {
	struct timer **pages;
	struct timer *freed; /* linked through node.data */
	uint32_t used;	     /* indexes that were ever given out */
	uint32_t capacity;
};

/* Growing is in three steps, so that the slow one needs no lock. */
struct table_run {
	struct timer *timers;
	uint32_t count;
};

int table_plan_run(const struct table *table, struct table_run *run);
int table_map_run(struct table_run *run);
int table_add_run(struct table *table, const struct table_run *run);
void table_destroy(struct table *table);

static inline struct timer *table_at(const struct table *table, uint32_t index)
{
	return &table->pages[index / TABLE_PAGE][index % TABLE_PAGE];
}

static inline bool table_has_room(const struct table *table)
{
	return table->freed || table->used < table->capacity;
}

static inline struct timer *table_take(struct table *table)
{
	struct timer *timer = table->freed;

	if (timer) {
		table->freed = timer->node.data;
		__builtin_prefetch(table->freed, 1);
		return timer;
	}
	timer = table_at(table, table->used);
	timer->index = table->used++;
	timer->generation = 1;
	return timer;
}

/* A record whose generations are used up is retired. */
static inline void table_put(struct table *table, struct timer *timer)
{
	if (unlikely(!++timer->generation))
		return;
	timer->node.data = table->freed;
	table->freed = timer;
}

#endif
