// SPDX-License-Identifier: MIT
/* Writing events and snapshots. */
#include "sqlite/sql.h"

static int run(struct connection *writer, const char *sql, const struct value *values)
{
	return (int)min64(sql_run(writer, sql, values), 0);
}

static int add_event(struct connection *writer, const struct ontime_event *event)
{
	char tags[ONTIME_TAGS_MAX * (ONTIME_ENTITY_ID_MAX + 1)], *end = tags;
	int err;

	for (const char *const *tag = event->tags; *tag; tag++)
		end = stpcpy(end, *tag) + 1;
	err = run(
		writer,
		"INSERT INTO ontime_events (offset, entity, seq, type, version, time, tags, data) "
		"VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (entity, seq) DO NOTHING",
		VALUES(INT(event->offset), TEXT(event->entity), INT(event->seq), INT(event->type),
		       INT(event->version), INT(event->time),
		       BLOB(end > tags ? tags : NULL, end - tags), BLOB(event->data, event->size)));
	if (!err && !sqlite3_changes(writer->db))
		return 1;
	for (const char *const *tag = event->tags; *tag && !err; tag++)
		err = run(writer, "INSERT OR IGNORE INTO ontime_tags (tag, offset) VALUES (?, ?)",
			  VALUES(TEXT(*tag), INT(event->offset)));
	return err;
}

static int add_events(struct connection *writer, struct ontime_write *write, int64_t *head,
		      bool any_deleted)
{
	size_t added = 0;
	int64_t ret = 0;

	/* The unique key cannot refuse the number of an event that has been deleted. */
	if (any_deleted)
		ret = sql_run(writer,
			      "SELECT 1 FROM ontime_snapshots WHERE entity = ? AND seq >= ?",
			      VALUES(TEXT(write->entity), INT(write->events->seq)));
	while (!ret && added < write->count) {
		write->events[added].offset = *head + 1;
		ret = add_event(writer, &write->events[added]);
		added += !ret;
		*head += !ret;
	}
	if (ret > 0 && added)
		return sql_refuse(writer->journal, writer->why, -EBADMSG,
				  "is damaged: an entity's events have a gap");
	write->error = ret > 0 ? -ESTALE : 0;
	return (int)min64(ret, 0);
}

/* Those of entity ?1 up to number ?2 that every projection has seen. */
#define COVERED                                                \
	" FROM ontime_events WHERE entity = ?1 AND seq <= ?2 " \
	"AND offset <= (SELECT ifnull(min(offset), 9223372036854775807) FROM ontime_projections)"

static int delete_tags(struct connection *writer, const struct value *covered)
{
	sqlite3_stmt *rows;
	int ret = sql_bind(writer, "SELECT offset, tags" COVERED " AND tags NOT NULL", covered,
			   &rows);

	while (!ret && (ret = sql_next(writer, rows)) > 0) {
		const char *tags[ONTIME_TAGS_MAX + 1];

		ret = sql_split_tags(writer, rows, 1, tags);
		for (const char *const *tag = tags; !ret && *tag; tag++)
			ret = run(writer, "DELETE FROM ontime_tags WHERE tag = ? AND offset = ?",
				  VALUES(TEXT(*tag), INT(sqlite3_column_int64(rows, 0))));
	}
	sqlite3_reset(rows);
	return ret;
}

static int delete_events(struct connection *writer, const struct value *covered)
{
	int err = run(writer,
		      "UPDATE ontime_deleted "
		      "SET offset = max(offset, (SELECT ifnull(max(offset), 0)" COVERED "))",
		      covered);

	err = err ?: delete_tags(writer, covered);
	return err ?: run(writer, "DELETE" COVERED, covered);
}

static int add_snapshot(struct connection *writer, const char *entity,
			const struct ontime_snapshot *snapshot)
{
	const struct value *covered = VALUES(TEXT(entity), INT(snapshot->seq));
	int err = run(writer,
		      "INSERT OR REPLACE INTO ontime_snapshots "
		      "(entity, seq, version, time, checksum, data) VALUES (?, ?, ?, ?, ?, ?)",
		      VALUES(TEXT(entity), INT(snapshot->seq), INT(snapshot->version),
			     INT(snapshot->time), INT(snapshot->checksum),
			     BLOB(snapshot->data, snapshot->size)));

	if (err)
		return err;
	if (!(snapshot->flags & ONTIME_SNAPSHOT_DELETE))
		return run(writer,
			   "DELETE FROM ontime_snapshots WHERE entity = ?1 AND seq < "
			   "(SELECT max(seq) FROM ontime_snapshots WHERE entity = ?1 AND seq < ?2)",
			   covered);
	err = run(writer, "DELETE FROM ontime_snapshots WHERE entity = ? AND seq < ?", covered);
	return err ?: delete_events(writer, covered);
}

static int add_all(struct connection *writer, struct ontime_write *write)
{
	int64_t head = sql_head_on(writer);
	int64_t deleted =
		head < 0 ? head : sql_run(writer, "SELECT offset FROM ontime_deleted", NULL);
	int err = (int)min64(deleted, 0);

	for (; write && !err; write = write->next) {
		if (!write->snapshot) {
			err = add_events(writer, write, &head, deleted);
			continue;
		}
		deleted |= !!(write->snapshot->flags & ONTIME_SNAPSHOT_DELETE);
		err = add_snapshot(writer, write->entity, write->snapshot);
	}
	return err;
}

int sql_write(struct ontime_journal *self, struct ontime_write *first, char *why)
{
	struct sql_journal *journal = sql_of(self);

	return sql_begin(journal, true, why) ?: sql_end(journal, add_all(journal->writer, first));
}
