// SPDX-License-Identifier: MIT
#include "ontime/header.h"

#include <string.h>
#include <strings.h>

#include "parse/duration.h"
#include "ontime/records.h"
#include "ontime/timestamp.h"

#define MAX_TITLE_LINES 20
#define SEPARATORS	" _-([/"

/* What may end a column's name: a unit or UTC, as in delay_ms, delayMs or "Time (UTC)". */
static bool read_suffix(const char *text, struct header *header)
{
	size_t len;

	text += strspn(text, SEPARATORS);
	len = strcspn(text, ")]");
	if (text[len] && text[len + 1])
		return false;
	header->utc = len == 3 && !strncasecmp(text, "UTC", len);
	header->unit = unit_named(text, len);
	return header->utc || header->unit;
}

static bool is_named(const char *name, const char *word, struct header *header)
{
	if (strncasecmp(name, word, strlen(word)) != 0)
		return false;
	name += strlen(word);
	/* "delays" and "times" are plurals, not seconds. */
	return !*name || (strcasecmp(name, "s") != 0 && read_suffix(name, header));
}

static bool gives_time(const char *name, const char *chosen, struct header *header)
{
	struct header found = *header;

	if (chosen && strcasecmp(name, chosen) != 0)
		return false;
	name += *name == '@';
	if (is_named(name, "delay", &found)) {
		found.kind = COLUMN_DELAY;
	} else if (is_named(name, "timestamp", &found) || is_named(name, "time", &found)) {
		found.kind = COLUMN_TIMESTAMP;
	} else if (chosen) {
		found.kind = COLUMN_EITHER;
		while ((name = strpbrk(name, SEPARATORS)) && !read_suffix(name, &found))
			name++;
	} else {
		return false;
	}
	*header = found;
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

/* Take the current record for the header. */
static void read_names(struct header *header, struct records *records, const char *chosen)
{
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
			header->twice = role;
		*column = i;
	}
}

/* Of the delimiters that make this line a header, take the one that finds most fields. */
static void try_line(struct header *header, const char *text, size_t line, const char *chosen)
{
	size_t most = 0;

	for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
		struct header guess = { .line = line, .text = text };
		struct records records;

		records_open(&records, text, line, *delimiter);
		if (records_next(&records) && records.line == line && records.count > most) {
			read_names(&guess, &records, chosen);
			if (guess.when != NO_COLUMN) {
				guess.delimiter = (char)(records.count > 1 ? *delimiter : 0);
				guess.body = records.next;
				guess.body_line = records.next_line;
				*header = guess;
				most = records.count;
			}
		}
		records_close(&records);
	}
}

static bool reads_as_time(const char *text)
{
	int64_t ns;

	return !parse_duration(text, 1, &(struct number_style){ 0 }, &ns) || is_timestamp(text, 0);
}

/* Has this line a time where @header has one, and at least @filled fields? */
static bool is_row(const struct header *header, const char *text, size_t line, size_t filled)
{
	struct records records;
	bool fits;

	records_open(&records, text, line, header->delimiter);
	fits = records_next(&records) && records.line == line && records.filled >= filled &&
	       records.count >= header->columns &&
	       reads_as_time(records_field(&records, header->when));
	records_close(&records);
	return fits;
}

static void refuse_rows_above(const struct header *header, const struct input *input)
{
	const char *text = input->text;

	/* A title may be a date alone. */
	for (size_t line = 1; line < header->line; line++, text = strchr(text, '\n') + 1)
		if (text[strspn(text, " \t,;|")] != '\n' &&
		    is_row(header, text, line, header->columns > 1 ? 2 : 1))
			input_die(input, line,
				  "this looks like a row, but the header is below it, on line %zu",
				  header->line);
}

bool header_is_at(const struct header *header, const char *text)
{
	return !strncmp(text, header->text, (size_t)(header->body - header->text));
}

/*
 * A header names a column of times: @column, if that is not NULL. A title can seem to, so it is
 * the last such line before the first row.
 */
void header_find(struct header *header, const struct input *input, const char *column)
{
	size_t line = 1, first = 0, titles = 0;

	*header = (struct header){ 0 };
	for (const char *text = input->text; *text && titles <= MAX_TITLE_LINES; line++) {
		if (text[strspn(text, " \t,;|")] != '\n') {
			if (header->line &&
			    (header_is_at(header, text) || is_row(header, text, line, 1)))
				break;
			try_line(header, text, line, column);
			first = first ?: line;
			titles++;
		}
		text = strchr(text, '\n') + 1;
	}
	if (!first)
		input_die(input, 1,
			  "it is empty; a trace starts with a header like: delay,message");
	if (!header->line && column)
		input_die(input, first, "no header has a column \"%s\"", column);
	if (!header->line)
		input_die(
			input, first,
			"no header names a delay, time or timestamp column; add one like: delay_ms,message, or use --column");
	if (header->twice)
		input_die(input, header->line, "two columns give %s", header->twice);
	refuse_rows_above(header, input);
}
