// SPDX-License-Identifier: MIT
/* Queries, a page at a time. */
#include "base/opts.h"
#include "store/page.h"

struct ontime_cursor {
	struct ontime_store *store;
	struct ontime_query query; /* moves on with each page */
	int64_t last;		   /* offset */
	struct page page;
	size_t at;
	char key[ONTIME_ENTITY_ID_MAX + 1]; /* the entity or the tag */
};

static const char *fault_of(const struct ontime_query *query)
{
	const char *key = query->entity ?: query->tag;

	if (query->entity && query->tag)
		return "entity contradicts tag";
	if (key && !is_id(key))
		return "entity or tag must have 1 to ONTIME_ENTITY_ID_MAX bytes";
	if (query->after_offset < 0 || query->after_seq < 0 || (query->after_seq && !query->entity))
		return "after_offset or after_seq is negative, or after_seq lacks entity";
	return query->flags & ~(uint64_t)ONTIME_QUERY_LIVE ? "flags has an unknown bit" : NULL;
}

int ontime_cursor_new(struct ontime_store *store, const struct ontime_query *given,
		      struct ontime_cursor **made)
{
	int err = made ? store_check(store) : -EINVAL;
	struct ontime_query query = { 0 };
	char why[ONTIME_WHY_SIZE] = "";
	struct ontime_cursor *cursor;
	int64_t last;

	if (!err && given)
		err = opts_import(&query, sizeof(query), given, given->sz, "ontime_query");
	if (err)
		return err;
	if (fault_of(&query))
		return log_refusal(-EINVAL, "ontime_query: %s", fault_of(&query));
	last = query.flags ? INT64_MAX : store->journal->head(store->journal, why);
	if (last < 0)
		return log_refusal((int)last, "%s", reason((int)last, why));
	cursor = malloc(sizeof(*cursor));
	if (!cursor)
		return -ENOMEM;
	*cursor = (struct ontime_cursor){ .store = store, .query = query, .last = last };
	stpcpy(cursor->key, query.entity ?: query.tag ?: "");
	cursor->query.sz = sizeof(query);
	cursor->query.entity = query.entity ? cursor->key : NULL;
	cursor->query.tag = query.tag ? cursor->key : NULL;
	store_ref(store);
	*made = cursor;
	return 0;
}

static int turn_page(struct ontime_cursor *cursor)
{
	struct page *page = &cursor->page;
	char why[ONTIME_WHY_SIZE] = "";
	int err = page_read(page, cursor->store->journal, &cursor->query, why);

	cursor->at = 0;
	if (err)
		return log_refusal(err, "%s", reason(err, why));
	if (page->count)
		cursor->query.after_offset = page->events[page->count - 1].offset;
	if (page->count && cursor->query.entity)
		cursor->query.after_seq = page->events[page->count - 1].seq;
	return 0;
}

static bool is_live(const struct ontime_cursor *cursor)
{
	bool is_freed;

	pthread_mutex_lock(&cursor->store->lock);
	is_freed = cursor->store->is_freed;
	pthread_mutex_unlock(&cursor->store->lock);
	return cursor->query.flags & ONTIME_QUERY_LIVE && !is_freed;
}

/* Returns 0 with an empty page at the end. */
static int fill(struct ontime_cursor *cursor, int64_t timeout)
{
	int64_t deadline = sat_add(ontime_now(), timeout);

	for (;;) {
		uint64_t seen = store_changes(cursor->store);
		bool waits = is_live(cursor);
		int err = turn_page(cursor);

		if (err || cursor->page.count || !waits)
			return err;
		if (ontime_now() >= deadline)
			return -ETIMEDOUT;
		store_await(cursor->store, seen, deadline);
	}
}

int ontime_cursor_next(struct ontime_cursor *cursor, int64_t timeout,
		       const struct ontime_event **event)
{
	int err = cursor && event && timeout >= 0 ? store_check(cursor->store) : -EINVAL;

	if (event)
		*event = NULL;
	if (!err && cursor->at == cursor->page.count)
		err = fill(cursor, timeout);
	if (err || !cursor->page.count || cursor->page.events[cursor->at].offset > cursor->last)
		return err;
	*event = &cursor->page.events[cursor->at++];
	return 1;
}

void ontime_cursor_free(struct ontime_cursor *cursor)
{
	if (!cursor || store_check(cursor->store))
		return;
	store_unref(cursor->store);
	page_free(&cursor->page);
	free(cursor);
}
