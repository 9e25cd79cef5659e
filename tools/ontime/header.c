// SPDX-License-Identifier: MIT
#include "ontime/header.h"

#include <string.h>
#include <strings.h>

#include "ontime/duration.h"
#include "ontime/records.h"

#define MAX_TITLE_LINES 20

/* Is @name this word, perhaps with a unit as in delay_ms, delayMs or "Delay (ms)"? */
static bool is_named(const char *name, const char *word, int64_t *unit)
{
	size_t len;

	if (strncasecmp(name, word, strlen(word)) != 0)
		return false;
	name += strlen(word);
	*unit = 0;
	if (!*name)
		return true;
	/* "delays" and "times" are plurals, not seconds. */
	if (!strcasecmp(name, "s"))
		return false;
	name += strspn(name, " _-([/");
	len = strcspn(name, ")]");
	*unit = unit_named(name, len);
	return *unit && !name[len + (name[len] != '\0')];
}

static bool gives_time(const char *name, const char *chosen, struct header *header)
{
	int64_t unit;
	bool is_delay = is_named(name, "delay", &unit);

	if (!is_delay && !is_named(name, "timestamp", &unit) && !is_named(name, "time", &unit))
		return false;
	if (chosen && strcasecmp(name, chosen) != 0)
		return false;
	header->is_timestamp = !is_delay;
	header->unit = unit;
	return true;
}

static const char *trimmed(char *name)
{
	char *start = name + (skip_blanks(name) - name);
	size_t len = strlen(start);

	while (len && start[len - 1] == ' ')
		start[--len] = '\0';
	return start;
}

/* Take @records' current record for the header. Returns the name of a column that is there twice.
 */
static const char *read_names(struct header *header, struct records *records, const char *chosen)
{
	const char *twice = NULL;

	header->when = header->key = header->message = NO_COLUMN;
	header->columns = records->filled;
	for (size_t i = 0; i < records->filled; i++) {
		const char *name = trimmed(records_field(records, i)), *role;
		size_t *column;

		if (gives_time(name, chosen, header)) {
			column = &header->when;
			role = "the time; choose one with --column";
		} else if (!strcasecmp(name, "key")) {
			column = &header->key;
			role = "the key; rename one";
		} else if (!strcasecmp(name, "message")) {
			column = &header->message;
			role = "the message; rename one";
		} else {
			continue;
		}
		if (*column != NO_COLUMN)
			twice = role;
		*column = i;
	}
	return twice;
}

/* Of the delimiters that make this line a header, take the one that finds most fields. */
static bool try_line(struct header *header, const struct input *input, const char *text,
		     size_t line, const char *chosen)
{
	const char *twice = NULL;
	size_t most = 0;

	for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
		struct header guess = { .line = line };
		struct records records;
		const char *fault;

		records_open(&records, text, line, *delimiter);
		if (records_next(&records) && records.line == line && records.count > most) {
			fault = read_names(&guess, &records, chosen);
			if (guess.when != NO_COLUMN) {
				guess.delimiter = (char)(records.count > 1 ? *delimiter : 0);
				guess.body = records.next;
				guess.body_line = records.next_line;
				*header = guess;
				most = records.count;
				twice = fault;
			}
		}
		records_close(&records);
	}
	if (twice)
		input_die(input, line, "two columns give %s", twice);
	return most;
}

/* It is the first line that names a column of times: @column, if that is not NULL. */
void header_find(struct header *header, const struct input *input, const char *column)
{
	size_t line = 1, first = 0, titles = 0;

	for (const char *text = input->text; *text && titles <= MAX_TITLE_LINES; line++) {
		if (text[strspn(text, " \t,;|")] != '\n') {
			if (try_line(header, input, text, line, column))
				return;
			first = first ?: line;
			titles++;
		}
		text = strchr(text, '\n') + 1;
	}
	if (!first)
		input_die(input, 1,
			  "it is empty; a trace starts with a header like: delay,message");
	if (column)
		input_die(input, first, "no header has a delay, time or timestamp column \"%s\"",
			  column);
	input_die(
		input, first,
		"no header names a delay, time or timestamp column; add one like: delay_ms,message");
}
