/* SPDX-License-Identifier: MIT */
/*
 * The journal on SQLite. One connection does all writes and checkpoints, and threads take turns at
 * it. Readers have connections of their own. Whatever comes from a user is bound, never spliced.
 */
#ifndef SQLITE_SQL_H
#define SQLITE_SQL_H

#include <sqlite3.h>

#include "store/store.h"

#define MAX_STATEMENTS 32

struct connection {
	sqlite3 *db;
	struct sql_journal *journal;
	struct connection *next; /* among the idle readers */
	int64_t busy_since;
	bool is_lent; /* the SQL that runs now is a user's */
	char *why;    /* of whoever has the connection */
	struct {
		const char *sql;
		sqlite3_stmt *statement;
	} prepared[MAX_STATEMENTS];
};

struct sql_journal {
	struct ontime_journal journal;
	int64_t lock_timeout;
	struct connection *writer; /* NULL if it is read-only */
	bool is_durable;	   /* its commits are, now */

	pthread_mutex_t lock;
	pthread_cond_t turn_over;
	uint64_t tickets, serving; /* for the writer, in the order of asking */
	struct connection *idle;

	char path[]; /* absolute */
};

static inline struct sql_journal *sql_of(struct ontime_journal *journal)
{
	return container_of(journal, struct sql_journal, journal);
}

/* A parameter of a statement. */
struct value {
	enum { VALUE_END, VALUE_INT, VALUE_TEXT, VALUE_BLOB } type;
	int64_t number; /* or the size of a blob */
	const void *bytes;
};

/* clang-format off */
#define INT(n)		{ VALUE_INT, (int64_t)(n), NULL }
#define TEXT(s)		{ VALUE_TEXT, 0, (s) }
#define BLOB(p, size)	{ VALUE_BLOB, (int64_t)(size), (p) }
#define VALUES(...)	((const struct value[]){ __VA_ARGS__, { VALUE_END, 0, NULL } })
/* clang-format on */

/* connection.c. The SQL is a literal, and is prepared once. */
int sql_connect(struct sql_journal *journal, int flags, char *why, struct connection **made);
void sql_disconnect(struct connection *connection);
int sql_refuse(const struct sql_journal *journal, char *why, int err, const char *format, ...)
	PRINTF_LIKE(4, 5);
int sql_error(struct connection *connection);
int sql_exec(struct connection *connection, const char *script);
int sql_bind(struct connection *connection, const char *sql, const struct value *values,
	     sqlite3_stmt **statement);
int sql_next(struct connection *connection, sqlite3_stmt *statement);
int64_t sql_run(struct connection *connection, const char *sql, const struct value *values);

/* turns.c */
bool sql_is_writing(void);
void sql_take_turn(struct sql_journal *journal);
void sql_end_turn(struct sql_journal *journal);
int sql_begin(struct sql_journal *journal, bool is_durable, char *why);
int sql_end(struct sql_journal *journal, int err);
int sql_take_reader(struct sql_journal *journal, char *why, struct connection **reader);
void sql_give_back(struct connection *reader);

/* format.c */
int format_check(struct connection *connection);
int format_upgrade(struct connection *connection);

/* write.c */
int sql_write(struct ontime_journal *self, struct ontime_write *first, char *why);

/* read.c */
int64_t sql_head_on(struct connection *connection);
int sql_read_on(struct connection *connection, const struct ontime_query *query,
		ontime_event_fn *fn, void *arg);
int sql_split_tags(struct connection *connection, sqlite3_stmt *row, int column,
		   const char *tags[ONTIME_TAGS_MAX + 1]);
int sql_read(struct ontime_journal *self, const struct ontime_query *query, ontime_event_fn *fn,
	     void *arg, char *why);
int sql_load(struct ontime_journal *self, const char *entity, int64_t below, ontime_snapshot_fn *fn,
	     void *arg, char *why);
int64_t sql_head(struct ontime_journal *self, char *why);

#endif
