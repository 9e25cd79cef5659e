// SPDX-License-Identifier: MIT
/* The format of the file, which docs/journal.md describes. */
#include <stdio.h>

#include "sqlite/sql.h"

#define APPLICATION_ID 0x6f6e746a /* "ontj" */

/* Each takes a file from the version that is its index to the next. Never change one: add one. */
static const char *const migrations[] = {
	"CREATE TABLE ontime_events (\n"
	"	offset INTEGER PRIMARY KEY,\n"
	"	entity TEXT NOT NULL,\n"
	"	seq INTEGER NOT NULL,\n"
	"	type INTEGER NOT NULL,\n"
	"	version INTEGER NOT NULL,\n"
	"	time INTEGER NOT NULL,\n"
	"	tags BLOB,\n"
	"	data BLOB NOT NULL,\n"
	"	UNIQUE (entity, seq)\n"
	");\n"
	"CREATE TABLE ontime_tags (\n"
	"	tag TEXT NOT NULL,\n"
	"	offset INTEGER NOT NULL,\n"
	"	PRIMARY KEY (tag, offset)\n"
	") WITHOUT ROWID;\n"
	"CREATE TABLE ontime_snapshots (\n"
	"	entity TEXT NOT NULL,\n"
	"	seq INTEGER NOT NULL,\n"
	"	version INTEGER NOT NULL,\n"
	"	time INTEGER NOT NULL,\n"
	"	checksum INTEGER NOT NULL,\n"
	"	data BLOB NOT NULL,\n"
	"	PRIMARY KEY (entity, seq)\n"
	");\n"
	"CREATE TABLE ontime_projections (\n"
	"	name TEXT NOT NULL PRIMARY KEY,\n"
	"	tag TEXT,\n"
	"	offset INTEGER NOT NULL\n"
	") WITHOUT ROWID;\n"
	"CREATE TABLE ontime_deleted (offset INTEGER NOT NULL);\n"
	"INSERT INTO ontime_deleted VALUES (0);\n",
};

#define VERSION ((int)ARRAY_SIZE(migrations))

/* In a transaction. Returns how many migrations the file needs, or an error. */
int format_check(struct connection *connection)
{
	int64_t id = sql_run(connection, "PRAGMA application_id", NULL);
	int64_t version = id < 0 ? id : sql_run(connection, "PRAGMA user_version", NULL), tables;

	if (version < 0)
		return (int)version;
	if (id == APPLICATION_ID && version > VERSION)
		return sql_refuse(connection->journal, connection->why, -EPROTONOSUPPORT,
				  "has format %d, but libontime-store %s knows only up to %d",
				  (int)version, ONTIME_VERSION, VERSION);
	if (id == APPLICATION_ID && version)
		return VERSION - (int)version;
	tables = sql_run(connection, "SELECT count(*) FROM sqlite_master", NULL);
	if (tables < 0)
		return (int)tables;
	if (id || version || tables)
		return sql_refuse(connection->journal, connection->why, -EMEDIUMTYPE,
				  "is an SQLite file, but not a journal");
	return VERSION;
}

/* In a transaction, so that it is done whole or not at all. */
int format_upgrade(struct connection *connection)
{
	int needed = format_check(connection), err = 0;
	char stamp[96];

	if (needed <= 0)
		return needed;
	for (int i = VERSION - needed; i < VERSION && !err; i++)
		err = sql_exec(connection, migrations[i]);
	snprintf(stamp, sizeof(stamp), "PRAGMA application_id = %d; PRAGMA user_version = %d",
		 APPLICATION_ID, VERSION);
	return err ?: sql_exec(connection, stamp);
}
