// SPDX-License-Identifier: MIT
/* Who has which connection. */
#include "sqlite/sql.h"

static THREAD_LOCAL bool is_writing;

/* Is this thread in a transaction of any journal? Then it is in a projection's handler. */
bool sql_is_writing(void)
{
	return is_writing;
}

void sql_take_turn(struct sql_journal *journal)
{
	uint64_t ticket;

	pthread_mutex_lock(&journal->lock);
	ticket = journal->tickets++;
	while (journal->serving != ticket)
		pthread_cond_wait(&journal->turn_over, &journal->lock);
	pthread_mutex_unlock(&journal->lock);
	is_writing = true;
}

void sql_end_turn(struct sql_journal *journal)
{
	is_writing = false;
	pthread_mutex_lock(&journal->lock);
	journal->serving++;
	pthread_cond_broadcast(&journal->turn_over);
	pthread_mutex_unlock(&journal->lock);
}

/*
 * Take the writer, and begin a transaction. One that need not be durable is still atomic, and
 * becomes durable with the next that is.
 */
int sql_begin(struct sql_journal *journal, bool is_durable, char *why)
{
	struct connection *writer = journal->writer;
	int err = 0;

	if (!writer)
		return sql_refuse(journal, why, -EROFS, "was opened with ONTIME_STORE_READ_ONLY");
	if (is_writing)
		return sql_refuse(journal, why, -EDEADLK,
				  "a projection's handler waits for a write");
	sql_take_turn(journal);
	writer->why = why;
	if (journal->is_durable != is_durable)
		err = sql_exec(writer, is_durable ? "PRAGMA synchronous = FULL" :
						    "PRAGMA synchronous = NORMAL");
	if (!err)
		journal->is_durable = is_durable;
	err = err ?: (int)sql_run(writer, "BEGIN IMMEDIATE", NULL);
	/* A newer library may have migrated the file meanwhile. */
	err = err ?: (int)min64(format_check(writer), 0);
	return err ? sql_end(journal, err) : 0;
}

/* Commit, or after an error roll back; and give up the writer. */
int sql_end(struct sql_journal *journal, int err)
{
	struct connection *writer = journal->writer;

	writer->is_lent = false;
	err = err ?: (int)sql_run(writer, "COMMIT", NULL);
	if (!sqlite3_get_autocommit(writer->db))
		sql_exec(writer, "ROLLBACK");
	sql_end_turn(journal);
	return err;
}

int sql_take_reader(struct sql_journal *journal, char *why, struct connection **reader)
{
	pthread_mutex_lock(&journal->lock);
	*reader = journal->idle;
	if (*reader)
		journal->idle = (*reader)->next;
	pthread_mutex_unlock(&journal->lock);
	if (!*reader)
		return sql_connect(journal, SQLITE_OPEN_READONLY, why, reader);
	(*reader)->why = why;
	return 0;
}

void sql_give_back(struct connection *reader)
{
	struct sql_journal *journal = reader->journal;

	pthread_mutex_lock(&journal->lock);
	reader->next = journal->idle;
	journal->idle = reader;
	pthread_mutex_unlock(&journal->lock);
}
