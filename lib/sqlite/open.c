// SPDX-License-Identifier: MIT
/* Opening the file. Nothing is written until it is known to be a journal, or empty. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sqlite/sql.h"

/* With many entities, each commit touches a page for each. So let the log hold several commits. */
#define SETTINGS                                                        \
	"PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 8192; " \
	"PRAGMA journal_size_limit = 67108864; PRAGMA cache_size = -16384"

static void close_journal(struct ontime_journal *self)
{
	struct sql_journal *journal = sql_of(self);

	for (struct connection *reader = journal->idle, *next; reader; reader = next) {
		next = reader->next;
		sql_disconnect(reader);
	}
	/* The last to close moves the log into the file, which only the writer can. */
	sql_disconnect(journal->writer);
	pthread_cond_destroy(&journal->turn_over);
	pthread_mutex_destroy(&journal->lock);
	free(journal);
}

/* An absolute path cannot be taken for a URI or for ":memory:", and outlasts a chdir(). */
static struct sql_journal *journal_new(const struct ontime_store_opts *opts)
{
	char folder[PATH_MAX] = "";
	struct sql_journal *journal;
	size_t size;

	if (*opts->path != '/' && !getcwd(folder, sizeof(folder)))
		stpcpy(folder, ".");
	size = strlen(folder) + strlen(opts->path) + 2;
	journal = malloc(sizeof(*journal) + size);
	if (!journal)
		return NULL;
	*journal = (struct sql_journal){
		.journal = { sizeof(journal->journal), sql_write, sql_read, sql_load, sql_head,
			     close_journal },
		.lock_timeout = opts->lock_timeout ?: ONTIME_SEC(5),
		.is_durable = true,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.turn_over = PTHREAD_COND_INITIALIZER,
	};
	snprintf(journal->path, size, "%s%s%s", folder, *folder ? "/" : "", opts->path);
	return journal;
}

static int check_folder(const struct sql_journal *journal, char *why)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%.*s/",
		 (int)(strrchr(journal->path, '/') - journal->path), journal->path);
	if (!faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS))
		return 0;
	return sql_refuse(journal, why, errno == EACCES ? -EROFS : -errno,
			  "cannot be made in its folder: %s", reason(-errno, ""));
}

/* With no open(): closing a descriptor would drop the locks of the process's other stores. */
static int check_file(const struct sql_journal *journal, bool writes, char *why)
{
	struct stat status;

	if (strchr(journal->path, '\0')[-1] == '/')
		return sql_refuse(journal, why, -EISDIR, "is a folder, and not a file");
	if (stat(journal->path, &status))
		return errno == ENOENT && writes ?
			       check_folder(journal, why) :
			       sql_refuse(journal, why, -errno, "%s", reason(-errno, ""));
	/* SQLite would take one byte for none, and overwrite it. */
	if (!S_ISREG(status.st_mode) || status.st_size == 1)
		return sql_refuse(journal, why, S_ISDIR(status.st_mode) ? -EISDIR : -EMEDIUMTYPE,
				  "is not a journal, or any SQLite file");
	return 0;
}

/* Returns as format_check(). */
static int inspect(struct connection *connection)
{
	const char *log = sqlite3_filename_wal(sqlite3_db_filename(connection->db, "main"));
	struct stat status;
	bool has_log = !stat(log, &status) && status.st_size;
	int ret = sql_exec(connection, "BEGIN") ?: format_check(connection);

	sql_exec(connection, "ROLLBACK");
	if (ret < 0 && has_log)
		sqlite3_db_config(connection->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	return ret;
}

/* SQLite does not wait for this lock by itself. */
static int use_log(struct connection *writer)
{
	int64_t deadline = sat_add(ontime_now(), writer->journal->lock_timeout);
	sqlite3_stmt *statement;
	int ret;

	for (;;) {
		ret = sql_bind(writer, "PRAGMA journal_mode = WAL", NULL, &statement);
		ret = ret ?: sql_next(writer, statement);
		if (ret > 0 &&
		    strcmp((const char *)sqlite3_column_text(statement, 0) ?: "", "wal") != 0)
			ret = sql_refuse(writer->journal, writer->why, -EOPNOTSUPP,
					 "its file system cannot have a write-ahead log");
		if (sqlite3_reset(statement) && ret > 0)
			ret = sql_error(writer);
		if (ret != -EBUSY || ontime_now() >= deadline)
			return (int)min64(ret, 0);
		*writer->why = '\0';
		usleep(1000);
	}
}

/* A reader leaves one behind, with the mode that the file had then. */
static bool has_read_only_index(sqlite3 *db)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s-shm", sqlite3_db_filename(db, "main"));
	return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) && errno == EACCES;
}

static int open_to_write(struct sql_journal *journal, char *why)
{
	int needed, err = sql_connect(journal, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, why,
				      &journal->writer);

	if (err)
		return err;
	if (sqlite3_db_readonly(journal->writer->db, "main"))
		return sql_refuse(journal, why, -EROFS, "is read-only");
	if (has_read_only_index(journal->writer->db))
		return sql_refuse(journal, why, -EROFS, "its -shm file is read-only");
	needed = inspect(journal->writer);
	err = needed < 0 ? needed : sql_exec(journal->writer, SETTINGS) ?: use_log(journal->writer);
	if (err || !needed)
		return err;
	return sql_begin(journal, true, why) ?: sql_end(journal, format_upgrade(journal->writer));
}

static int open_to_read(struct sql_journal *journal, char *why)
{
	struct connection *reader;
	int ret = sql_take_reader(journal, why, &reader);

	if (ret)
		return ret;
	ret = inspect(reader);
	sql_give_back(reader);
	if (ret > 0)
		return sql_refuse(journal, why, -EROFS,
				  "is empty or has an older format, so open it once to write");
	return ret;
}

int sql_open(const struct ontime_store_opts *opts, struct ontime_journal **made, char *why)
{
	bool writes = !(opts->flags & ONTIME_STORE_READ_ONLY);
	struct sql_journal *journal = journal_new(opts);
	int err;

	if (!journal)
		return -ENOMEM;
	err = check_file(journal, writes, why);
	err = err ?: writes ? open_to_write(journal, why) : open_to_read(journal, why);
	if (err)
		close_journal(&journal->journal);
	else
		*made = &journal->journal;
	return err;
}
