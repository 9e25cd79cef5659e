// SPDX-License-Identifier: MIT
/* Reading a trace. It is checked to its end before any of it is used. */
#include "ontime/trace.h"

#include <stdlib.h>
#include <string.h>

#include <ontime.h>

#include "common/cli.h"
#include "parse/duration.h"
#include "ontime/header.h"
#include "ontime/records.h"
#include "ontime/timestamp.h"

#define QUOTED_MAX     60 /* bytes of a field that a message shows */
#define PROGRESS_EVERY (1 << 19)

enum mark { POINT, COMMA, NR_MARKS };

struct reader {
	struct trace *trace;
	size_t used, room, row_room;
	struct input input;
	struct header header;
	struct records records;
	char decimal;
	struct timestamp_style times;
	bool proved[NR_MARKS];
	size_t doubt_line[NR_MARKS];
	char doubt_text[NR_MARKS][QUOTED_MAX + 1];
};

static char *reserve(struct reader *reader, size_t len)
{
	if (reader->room < reader->used + len) {
		reader->room = 2 * (reader->used + len);
		reader->trace->bytes = must(realloc(reader->trace->bytes, reader->room));
	}
	return reader->trace->bytes + reader->used;
}

static void append(struct reader *reader, const char *bytes, size_t len)
{
	memcpy(reserve(reader, len + 1), bytes, len);
	reader->used += len;
}

static void append_field(struct reader *reader, size_t column)
{
	append(reader, records_field(&reader->records, column),
	       records_field_len(&reader->records, column));
}

/* The row as plain CSV, however the file was saved. */
static void append_row(struct reader *reader)
{
	for (size_t i = 0; i < reader->header.columns; i++) {
		const char *field = records_field(&reader->records, i);
		size_t len = records_field_len(&reader->records, i);

		if (i)
			append(reader, ",", 1);
		if (strpbrk(field, ",\"\n") || (len && (field[0] == ' ' || field[len - 1] == ' ')))
			reader->used +=
				csv_write(reserve(reader, 2 * len + 2), 2 * len + 2, field, len);
		else
			append(reader, field, len);
	}
}

static void note_marks(struct reader *reader, const struct number_style *style, const char *text)
{
	enum mark mark = style->doubt == ',' ? COMMA : POINT;

	if (style->proof)
		reader->proved[style->proof == ',' ? COMMA : POINT] = true;
	if (style->doubt && !reader->doubt_line[mark]) {
		reader->doubt_line[mark] = reader->records.line;
		snprintf(reader->doubt_text[mark], sizeof(reader->doubt_text[mark]), "%s", text);
	}
}

/*
 * A file shows that it has decimal commas by a number that can only be read so, or by semicolons
 * between its fields. "1,500" needs such a sign, and "1.500" needs that there is none, or that
 * another number has a decimal point beyond doubt.
 */
static void check_marks(const struct reader *reader)
{
	bool commas = reader->proved[COMMA] || reader->header.delimiter == ';';
	enum mark mark;

	if (reader->doubt_line[COMMA] && (!commas || reader->proved[POINT]))
		mark = COMMA;
	else if (reader->doubt_line[POINT] && commas &&
		 (reader->proved[COMMA] || !reader->proved[POINT]))
		mark = POINT;
	else
		return;
	input_die(
		&reader->input, reader->doubt_line[mark],
		"\"%s\" may have a decimal mark or a thousands separator; use --decimal point or --decimal comma",
		reader->doubt_text[mark]);
}

static int64_t read_time(struct reader *reader)
{
	char *text = records_field(&reader->records, reader->header.when), *comma;
	struct number_style style = { .decimal = reader->decimal };
	struct trace *trace = reader->trace;
	const char *fault;
	int64_t ns = 0;

	if (!trace->count && reader->header.kind == COLUMN_EITHER)
		trace->has_timestamps = is_timestamp(text, reader->times.unit);
	if (trace->has_timestamps)
		fault = parse_timestamp(text, &reader->times, &style, &ns);
	else
		fault = parse_duration(text, reader->times.unit, &style, &ns);
	if (fault && header_is_at(&reader->header, reader->records.source))
		input_die(&reader->input, reader->records.line,
			  "the header is here a second time; remove it");
	if (fault)
		input_die(&reader->input, reader->records.line, "the %s \"%.*s\" %s%s",
			  trace->has_timestamps ? "time" : "delay", QUOTED_MAX, text, fault,
			  fault == fault_no_unit ?
				  "; give it in the header (delay_ms, time_s) or with --unit" :
				  "");
	note_marks(reader, &style, text);

	/* A row that is printed has a decimal point, as a clean file would. */
	comma = strchr(text, ',');
	if (comma && style.proof != '.' && !strchr(text, '.'))
		*comma = '.';
	return ns;
}

static void check_width(const struct reader *reader)
{
	const struct records *records = &reader->records;
	size_t columns = reader->header.columns;

	if (records->filled > columns)
		input_die(
			&reader->input, records->line,
			"%zu fields, but the header has %zu; put quotes around a field that contains the delimiter",
			records->filled, columns);
	if (records->count < columns)
		input_die(&reader->input, records->line, "only %zu of the header's %zu fields",
			  records->count, columns);
}

static void read_row(struct reader *reader)
{
	const struct header *header = &reader->header;
	struct trace *trace = reader->trace;
	struct trace_row row = { .start = reader->used };

	check_width(reader);
	row.time = read_time(reader);
	if (header->message == NO_COLUMN)
		append_row(reader);
	else
		append_field(reader, header->message);
	row.text_len = (uint32_t)(reader->used - row.start);
	append(reader, "\n", 1);

	if (header->key != NO_COLUMN) {
		row.key_len = (uint32_t)records_field_len(&reader->records, header->key);
		if (row.key_len > ONTIME_KEY_MAX)
			input_die(&reader->input, reader->records.line,
				  "the key is longer than the limit of %d bytes", ONTIME_KEY_MAX);
		append_field(reader, header->key);
	}

	if (trace->count == reader->row_room) {
		reader->row_room = 2 * reader->row_room + 64;
		trace->rows = must(reallocarray(trace->rows, reader->row_room, sizeof(row)));
	}
	trace->rows[trace->count++] = row;
	if (trace->count % PROGRESS_EVERY == 0)
		progress("reading: %zu rows", trace->count);
}

static int compare_rows(const void *left, const void *right)
{
	const struct trace_row *a = left, *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return a->start < b->start ? -1 : a->start > b->start;
}

static void sort_rows(struct trace *trace)
{
	for (size_t i = 1; i < trace->count; i++) {
		if (trace->rows[i].time < trace->rows[i - 1].time) {
			qsort(trace->rows, trace->count, sizeof(*trace->rows), compare_rows);
			return;
		}
	}
}

/* Anything wrong ends the program, with the file, the line and the cause. */
void trace_read(struct trace *trace, const char *path, const struct trace_opts *opts)
{
	struct reader reader = { .trace = trace, .decimal = opts->decimal };
	const struct header *header = &reader.header;

	input_load(&reader.input, path);
	header_find(&reader.header, &reader.input, opts->column);
	if (header->unit && opts->unit && header->unit != opts->unit)
		input_die(&reader.input, header->line,
			  "the header and --unit give different units");
	reader.times.unit = header->unit ?: opts->unit;
	reader.times.utc = header->utc;
	*trace = (struct trace){ .has_timestamps = header->kind == COLUMN_TIMESTAMP,
				 .has_keys = header->key != NO_COLUMN };

	records_open(&reader.records, header->body, header->body_line, header->delimiter);
	while (records_next(&reader.records))
		read_row(&reader);
	if (reader.records.fault)
		input_die(&reader.input, reader.records.line, "%s", reader.records.fault);
	check_marks(&reader);
	records_close(&reader.records);
	free(reader.input.text);

	sort_rows(trace);
	progress_end();
}

void trace_free(struct trace *trace)
{
	free(trace->rows);
	free(trace->bytes);
}
