// SPDX-License-Identifier: MIT
/* Reading events and snapshots. */
#include "sqlite/sql.h"

#define COLUMNS "SELECT offset, seq, type, version, time, tags, data"

static int damaged(struct connection *connection)
{
	if (sqlite3_errcode(connection->db) == SQLITE_NOMEM)
		return -ENOMEM;
	return sql_refuse(connection->journal, connection->why, -EBADMSG,
			  "is damaged: an event's entity or tags make no sense");
}

/* They are strings, one after the other. */
int sql_split_tags(struct connection *connection, sqlite3_stmt *row, int column,
		   const char *tags[ONTIME_TAGS_MAX + 1])
{
	const char *bytes = sqlite3_column_blob(row, column);
	size_t size = bytes ? (size_t)sqlite3_column_bytes(row, column) : 0, count = 0;

	for (size_t at = 0; at < size; at += strlen(bytes + at) + 1) {
		if (count == ONTIME_TAGS_MAX || bytes[size - 1])
			return damaged(connection);
		tags[count++] = bytes + at;
	}
	tags[count] = NULL;
	return 0;
}

static int read_data(struct connection *connection, sqlite3_stmt *row, int column,
		     const void **data, size_t *size)
{
	*data = sqlite3_column_blob(row, column);
	*size = *data ? (size_t)sqlite3_column_bytes(row, column) : 0;
	return !*data && sqlite3_errcode(connection->db) == SQLITE_NOMEM ? -ENOMEM : 0;
}

static int give_event(struct connection *connection, sqlite3_stmt *row, const char *entity,
		      ontime_event_fn *fn, void *arg)
{
	const char *tags[ONTIME_TAGS_MAX + 1];
	struct ontime_event event = {
		.sz = sizeof(event),
		.offset = sqlite3_column_int64(row, 0),
		.seq = sqlite3_column_int64(row, 1),
		.type = (uint32_t)sqlite3_column_int64(row, 2),
		.version = (uint32_t)sqlite3_column_int64(row, 3),
		.time = sqlite3_column_int64(row, 4),
		.tags = tags,
		.entity = entity ?: (const char *)sqlite3_column_text(row, 7),
	};
	int err = event.entity ? sql_split_tags(connection, row, 5, tags) : damaged(connection);

	err = err ?: read_data(connection, row, 6, &event.data, &event.size);
	return err ?: fn(arg, &event);
}

static int bind_query(struct connection *connection, const struct ontime_query *query,
		      sqlite3_stmt **rows)
{
	if (query->entity)
		return sql_bind(connection,
				COLUMNS " FROM ontime_events "
					"WHERE entity = ? AND seq > ? AND +offset > ? ORDER BY seq",
				VALUES(TEXT(query->entity), INT(query->after_seq),
				       INT(query->after_offset)),
				rows);
	if (query->tag)
		return sql_bind(connection,
				COLUMNS
				", entity FROM ontime_tags CROSS JOIN ontime_events "
				"USING (offset) WHERE tag = ? AND offset > ? ORDER BY offset",
				VALUES(TEXT(query->tag), INT(query->after_offset)), rows);
	return sql_bind(connection,
			COLUMNS ", entity FROM ontime_events WHERE offset > ? ORDER BY offset",
			VALUES(INT(query->after_offset)), rows);
}

int sql_read_on(struct connection *connection, const struct ontime_query *query,
		ontime_event_fn *fn, void *arg)
{
	sqlite3_stmt *rows;
	int ret = bind_query(connection, query, &rows);

	while (!ret && (ret = sql_next(connection, rows)) > 0)
		ret = give_event(connection, rows, query->entity, fn, arg);
	sqlite3_reset(rows);
	return ret;
}

int sql_read(struct ontime_journal *self, const struct ontime_query *query, ontime_event_fn *fn,
	     void *arg, char *why)
{
	struct connection *reader;
	int ret = sql_take_reader(sql_of(self), why, &reader);

	if (ret)
		return ret;
	ret = sql_read_on(reader, query, fn, arg);
	sql_give_back(reader);
	return ret;
}

static int give_snapshot(struct connection *reader, sqlite3_stmt *row, ontime_snapshot_fn *fn,
			 void *arg)
{
	struct ontime_snapshot snapshot = {
		.sz = sizeof(snapshot),
		.seq = sqlite3_column_int64(row, 0),
		.version = (uint32_t)sqlite3_column_int64(row, 1),
		.time = sqlite3_column_int64(row, 2),
		.checksum = sqlite3_column_int64(row, 3),
	};

	return read_data(reader, row, 4, &snapshot.data, &snapshot.size) ?: fn(arg, &snapshot);
}

static int load(struct connection *reader, const char *sql, const char *entity, int64_t below,
		ontime_snapshot_fn *fn, void *arg)
{
	sqlite3_stmt *row;
	int ret = sql_bind(reader, sql, VALUES(TEXT(entity), INT(below)), &row);

	ret = ret ?: sql_next(reader, row);
	if (ret > 0)
		ret = give_snapshot(reader, row, fn, arg);
	sqlite3_reset(row);
	return ret;
}

#define NEWEST " FROM ontime_snapshots WHERE entity = ? AND seq < ? ORDER BY seq DESC LIMIT 1"

int sql_load(struct ontime_journal *self, const char *entity, int64_t below, ontime_snapshot_fn *fn,
	     void *arg, char *why)
{
	struct connection *reader;
	int ret = sql_take_reader(sql_of(self), why, &reader);

	if (ret)
		return ret;
	ret = load(reader, "SELECT seq, version, time, checksum, data" NEWEST, entity, below, fn,
		   arg);
	/* With damaged pages, the index may still have its number. No checksum is negative. */
	if (ret == -EBADMSG) {
		*why = '\0';
		ret = load(reader, "SELECT seq, 0, 0, -1, NULL" NEWEST, entity, below, fn, arg);
	}
	sql_give_back(reader);
	return ret;
}

/* An offset is never used again, even if its event was the last and has been deleted. */
int64_t sql_head_on(struct connection *connection)
{
	return sql_run(connection,
		       "SELECT max(ifnull((SELECT max(offset) FROM ontime_events), 0), "
		       "ifnull((SELECT offset FROM ontime_deleted), 0))",
		       NULL);
}

int64_t sql_head(struct ontime_journal *self, char *why)
{
	struct connection *reader;
	int64_t ret = sql_take_reader(sql_of(self), why, &reader);

	if (ret)
		return ret;
	ret = sql_head_on(reader);
	sql_give_back(reader);
	return ret;
}
