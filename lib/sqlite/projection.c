// SPDX-License-Identifier: MIT
/* Projections. The offset is read in the transaction that moves it, so any number may run one. */
#include <inttypes.h>
#include <stdio.h>

#include "base/opts.h"
#include "base/thread.h"
#include "sqlite/sql.h"
#include "store/page.h"

#define KNOWN_FLAGS \
	(ONTIME_PROJECTION_REBUILD | ONTIME_PROJECTION_PARTIAL | ONTIME_PROJECTION_ON_DEMAND)

/* After this long, a transaction takes no further event, so that entities get their turn. */
#define TURN ONTIME_MS(5)

/* How soon a transaction that has failed is tried again, at the least. */
#define RETRY ONTIME_MS(100)

struct ontime_projection {
	struct ontime_store *store;
	struct sql_journal *journal;
	struct ontime_projection_opts opts; /* its tag is the copy below */
	char name[ONTIME_ENTITY_ID_MAX + 1], tag[ONTIME_ENTITY_ID_MAX + 1];
	pthread_t thread;
	bool has_thread;
	_Atomic bool is_stopping;

	/* For whoever has the writer. */
	struct page page;
	size_t nr_statements;
	sqlite3_stmt *statements[];
};

static int journal_of(struct ontime_store *store, struct sql_journal **journal)
{
	int err = store_check(store);

	if (err)
		return err;
	if (store->journal->write != sql_write)
		return log_refusal(-EOPNOTSUPP, "%s: read models need SQLite", store->name);
	*journal = sql_of(store->journal);
	return 0;
}

static int refuse(const struct ontime_projection *projection, int err, const char *what)
{
	return sql_refuse(projection->journal, projection->journal->writer->why, err,
			  "the projection \"%s\" %s", projection->name, what);
}

/* Returns it, -ENOENT if there is none under that name and tag, or an error. */
static int64_t read_offset(const struct ontime_projection *projection)
{
	int64_t next =
		sql_run(projection->journal->writer,
			"SELECT offset + 1 FROM ontime_projections WHERE name = ? AND tag IS ?",
			VALUES(TEXT(projection->name), TEXT(projection->opts.tag)));

	return next > 0 ? next - 1 : next ?: -ENOENT;
}

static int write_offset(const struct ontime_projection *projection, int64_t offset)
{
	return (int)sql_run(
		projection->journal->writer,
		"INSERT OR REPLACE INTO ontime_projections (name, tag, offset) VALUES (?, ?, ?)",
		VALUES(TEXT(projection->name), TEXT(projection->opts.tag), INT(offset)));
}

static int handle(struct ontime_projection *projection, const struct ontime_event *event)
{
	struct connection *writer = projection->journal->writer;
	const char *cause = NULL;
	char what[ONTIME_WHY_SIZE];
	int ret, code;

	writer->is_lent = true;
	ret = projection->opts.handle(projection->opts.arg, writer->db, projection->statements,
				      event);
	writer->is_lent = false;
	code = sqlite3_errcode(writer->db);
	if (ret >= 0 && sqlite3_get_autocommit(writer->db))
		ret = -ECANCELED;
	if (ret < 0) {
		cause = code && code < SQLITE_ROW ? sqlite3_errmsg(writer->db) : reason(ret, "");
		snprintf(what, sizeof(what), "fails at offset %" PRId64 ": %s", event->offset,
			 cause);
	}
	for (size_t i = 0; i < projection->nr_statements; i++) {
		sqlite3_reset(projection->statements[i]);
		sqlite3_clear_bindings(projection->statements[i]);
	}
	return ret < 0 ? refuse(projection, ret, what) : 0;
}

/* In a transaction. Returns the new offset, or an error. */
static int64_t advance(struct ontime_projection *projection, int64_t *head)
{
	struct ontime_query query = { .sz = sizeof(query), .tag = projection->opts.tag };
	struct connection *writer = projection->journal->writer;
	int64_t deadline = ontime_now() + TURN, offset = read_offset(projection);
	struct page *page = &projection->page;
	size_t at = 0;
	int err;

	if (offset == -ENOENT)
		return refuse(projection, -ENOENT,
			      "has been forgotten, or rebuilt with another tag");
	*head = offset < 0 ? offset : sql_head_on(writer);
	if (*head <= offset || *head < 0)
		return min64(*head, offset);
	query.after_offset = offset;
	page_clear(page);
	err = (int)min64(sql_read_on(writer, &query, page_add, page), 0);
	while (!err && at < page->count && (!at || ontime_now() < deadline))
		err = handle(projection, &page->events[at++]);
	if (err)
		return err;
	/* Past the events without its tag too, so that it does not keep them from deletion. */
	offset = at == page->count && !page->is_full ? *head : page->events[at - 1].offset;
	return write_offset(projection, offset) ?: offset;
}

/* One transaction. If its commit is lost with the power, it is simply done again. */
static int64_t step(struct ontime_projection *projection, int64_t *head, char *why)
{
	int64_t ret = sql_begin(projection->journal, false, why);

	if (ret)
		return ret;
	ret = advance(projection, head);
	return sql_end(projection->journal, (int)min64(ret, 0)) ?: ret;
}

static void *follow(void *arg)
{
	struct ontime_projection *projection = arg;
	struct ontime_store *store = projection->store;
	int64_t offset = -1, failure = 0;

	for (;;) {
		uint64_t seen = store_changes(store);
		char why[ONTIME_WHY_SIZE] = "";
		int64_t head;

		if (atomic_load(&projection->is_stopping))
			return NULL;
		/* A look from a reader, so that polling takes no lock. */
		head = sql_head(store->journal, why);
		if (head != offset || offset < 0)
			offset = step(projection, &head, why);
		if (offset < 0 && offset != failure)
			ontime_log(ONTIME_LOG_ERROR, "%s", reason((int)offset, why));
		failure = min64(offset, 0);
		if (failure)
			nanosleep(&(struct timespec){ .tv_nsec = RETRY }, NULL);
		else if (offset == head)
			store_await(store, seen, ONTIME_NEVER);
	}
}

/* Find where it left off; or else make sure that it can begin, and return 1. */
static int enrol(const struct ontime_projection *projection)
{
	struct connection *writer = projection->journal->writer;
	bool rebuilds = projection->opts.flags & ONTIME_PROJECTION_REBUILD;
	int64_t ret = rebuilds ? -ENOENT : read_offset(projection);

	if (ret != -ENOENT)
		return (int)min64(ret, 0);
	ret = rebuilds ? 0 :
			 sql_run(writer, "SELECT 1 FROM ontime_projections WHERE name = ?",
				 VALUES(TEXT(projection->name)));
	if (ret > 0)
		return refuse(projection, -EINVAL, "has had another tag, so it must be rebuilt");
	if (!ret && !(projection->opts.flags & ONTIME_PROJECTION_PARTIAL))
		ret = sql_run(writer, "SELECT offset FROM ontime_deleted", NULL);
	if (ret > 0)
		return refuse(
			projection, -ENODATA,
			"would miss events that have been deleted; see ONTIME_PROJECTION_PARTIAL");
	return (int)ret ?: write_offset(projection, 0) ?: 1;
}

static int prepare(struct ontime_projection *projection, size_t nth)
{
	struct connection *writer = projection->journal->writer;
	sqlite3_stmt *second;
	const char *rest;
	bool has_second;

	if (sqlite3_prepare_v3(writer->db, projection->opts.statements[nth], -1,
			       SQLITE_PREPARE_PERSISTENT, &projection->statements[nth], &rest))
		return sql_error(writer);
	has_second = sqlite3_prepare_v2(writer->db, rest, -1, &second, NULL) || second;
	sqlite3_finalize(second);
	if (has_second || !projection->statements[nth])
		return refuse(projection, -EINVAL, "needs one statement in each of its statements");
	return 0;
}

/* In a transaction. */
static int set_up(struct ontime_projection *projection)
{
	const struct ontime_projection_opts *opts = &projection->opts;
	struct connection *writer = projection->journal->writer;
	int err = enrol(projection);

	writer->is_lent = true;
	if (err > 0)
		err = sql_exec(writer, opts->clear);
	err = err ?: sql_exec(writer, opts->create);
	for (size_t i = 0; i < projection->nr_statements && !err; i++)
		err = prepare(projection, i);
	return err;
}

static const char *fault_of(const struct ontime_projection_opts *opts)
{
	if (!is_id(opts->name) || (opts->tag && !is_id(opts->tag)))
		return "name and tag must have 1 to ONTIME_ENTITY_ID_MAX bytes";
	if (!opts->handle)
		return "handle is not set";
	if (opts->flags & ONTIME_PROJECTION_REBUILD && !opts->clear)
		return "a rebuild needs clear";
	return opts->flags & ~(uint64_t)KNOWN_FLAGS ? "flags has an unknown bit" : NULL;
}

static struct ontime_projection *projection_new(struct ontime_store *store,
						const struct ontime_projection_opts *opts)
{
	struct ontime_projection *projection;
	size_t count = 0;

	while (opts->statements && opts->statements[count])
		count++;
	projection = calloc(1, sizeof(*projection) + count * sizeof(sqlite3_stmt *));
	if (!projection)
		return NULL;
	projection->store = store;
	projection->journal = sql_of(store->journal);
	projection->opts = *opts;
	projection->opts.tag = opts->tag ? projection->tag : NULL;
	projection->nr_statements = count;
	stpcpy(projection->name, opts->name);
	stpcpy(projection->tag, opts->tag ?: "");
	store_ref(store);
	return projection;
}

static void destroy(struct ontime_projection *projection)
{
	if (projection->has_thread) {
		atomic_store(&projection->is_stopping, true);
		store_announce(projection->store);
		pthread_join(projection->thread, NULL);
	}
	if (!sql_is_writing()) {
		sql_take_turn(projection->journal);
		for (size_t i = 0; i < projection->nr_statements; i++)
			sqlite3_finalize(projection->statements[i]);
		sql_end_turn(projection->journal);
	}
	store_unref(projection->store);
	page_free(&projection->page);
	free(projection);
}

int ontime_projection_new(struct ontime_store *store, const struct ontime_projection_opts *given,
			  struct ontime_projection **made)
{
	struct ontime_projection_opts opts;
	struct ontime_projection *projection;
	char why[ONTIME_WHY_SIZE] = "";
	struct sql_journal *journal;
	int err = given && made ? journal_of(store, &journal) : -EINVAL;

	err = err ?: opts_import(&opts, sizeof(opts), given, given->sz, "ontime_projection_opts");
	if (err)
		return err;
	if (fault_of(&opts))
		return log_refusal(-EINVAL, "ontime_projection_opts: %s", fault_of(&opts));
	projection = projection_new(store, &opts);
	if (!projection)
		return -ENOMEM;
	err = sql_begin(journal, true, why) ?: sql_end(journal, set_up(projection));
	if (!err && !(opts.flags & ONTIME_PROJECTION_ON_DEMAND)) {
		err = thread_start(&projection->thread, 0, follow, projection);
		projection->has_thread = !err;
	}
	if (err) {
		destroy(projection);
		return log_refusal(err, "%s", reason(err, why));
	}
	if (projection->has_thread)
		pthread_setname_np(projection->thread, "projection");
	*made = projection;
	return 0;
}

int64_t ontime_projection_catch_up(struct ontime_projection *projection, int64_t timeout)
{
	int64_t deadline = sat_add(ontime_now(), timeout), goal = INT64_MAX, head = 0, offset;
	int err = projection && timeout >= 0 ? store_check(projection->store) : -EINVAL;
	char why[ONTIME_WHY_SIZE] = "";

	if (err)
		return err;
	do {
		offset = step(projection, &head, why);
		if (offset < 0)
			return log_refusal(offset, "%s", reason((int)offset, why));
		goal = min64(goal, head);
	} while (offset < goal && ontime_now() < deadline);
	return offset < goal ? -ETIMEDOUT : offset;
}

int ontime_projection_free(struct ontime_projection *projection)
{
	int err = projection ? store_check(projection->store) : 0;

	if (err || !projection)
		return err;
	if (sql_is_writing())
		return -EDEADLK;
	destroy(projection);
	return 0;
}

int ontime_store_forget_projection(struct ontime_store *store, const char *name)
{
	char why[ONTIME_WHY_SIZE] = "";
	struct sql_journal *journal;
	int err = name ? journal_of(store, &journal) : -EINVAL;

	if (err)
		return err;
	err = sql_begin(journal, true, why);
	if (!err) {
		err = (int)sql_run(journal->writer, "DELETE FROM ontime_projections WHERE name = ?",
				   VALUES(TEXT(name)));
		err = sql_end(journal, err ?: sqlite3_changes(journal->writer->db) ? 0 : -ENOENT);
	}
	return *why ? log_refusal(err, "%s", why) : err;
}

int ontime_store_read(struct ontime_store *store, int (*fn)(void *arg, struct sqlite3 *db),
		      void *arg)
{
	char why[ONTIME_WHY_SIZE] = "";
	struct sql_journal *journal;
	struct connection *reader;
	int ret = fn ? journal_of(store, &journal) : -EINVAL;

	ret = ret ?: sql_take_reader(journal, why, &reader);
	if (ret)
		return *why ? log_refusal(ret, "%s", why) : ret;
	ret = sql_exec(reader, "BEGIN");
	reader->is_lent = true;
	ret = ret ? log_refusal(ret, "%s", why) : fn(arg, reader->db);
	reader->is_lent = false;
	/* A statement that is left running would keep this connection in the past. */
	for (sqlite3_stmt *each = NULL; (each = sqlite3_next_stmt(reader->db, each));)
		sqlite3_reset(each);
	sql_exec(reader, "ROLLBACK");
	sql_give_back(reader);
	return ret;
}
