// SPDX-License-Identifier: MIT
#include "ontime/input.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/cli.h"

#define CHUNK ((size_t)1 << 20)
#define SPARE 2 /* for a last newline and a NUL */

void input_die(const struct input *input, size_t line, const char *format, ...)
{
	char cause[512];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	die("%s:%zu: %s", input->name, line, cause);
}

static size_t count_of(char byte, const char *bytes, size_t len)
{
	size_t count = 0;

	for (const char *at = bytes; (at = memchr(at, byte, len - (size_t)(at - bytes))); at++)
		count++;
	return count;
}

static const char *utf16_order(const struct input *input)
{
	if (input->len >= 2 && !memcmp(input->text, "\xff\xfe", 2))
		return "UTF-16LE";
	return input->len >= 2 && !memcmp(input->text, "\xfe\xff", 2) ? "UTF-16BE" : NULL;
}

static void check_size(const struct input *input, size_t bytes, size_t lines)
{
	if (bytes > INPUT_MAX_BYTES)
		die("%s: it is larger than the limit of 2 GiB; split it", input->name);
	if (lines > INPUT_MAX_LINES)
		input_die(input, INPUT_MAX_LINES + 1,
			  "past the limit of 20,000,000 lines; split the file");
}

static void refuse_nul(const struct input *input, size_t from)
{
	const char *nul = memchr(input->text + from, '\0', input->len - from);

	if (nul && !strncmp(input->text, "PK\3\4", 4))
		die("%s: this is a workbook or an archive; save it as CSV", input->name);
	if (nul)
		input_die(input, count_of('\n', input->text, (size_t)(nul - input->text)) + 1,
			  "a NUL byte: this is not text; save it as CSV in UTF-8");
}

/* The limits are checked as it comes, so that even an endless input is refused at once. */
static void read_all(struct input *input, int fd)
{
	size_t room = 0, lines = 0;
	struct stat stat;
	ssize_t got;

	if (!fstat(fd, &stat) && S_ISREG(stat.st_mode))
		check_size(input, (size_t)stat.st_size, 0);
	do {
		if (room < input->len + CHUNK + SPARE) {
			room = 2 * room + CHUNK + SPARE;
			input->text = must(realloc(input->text, room));
		}
		got = TEMP_FAILURE_RETRY(read(fd, input->text + input->len, CHUNK));
		if (got < 0)
			die("%s: %s", input->name, strerror(errno));
		/* In UTF-16 this may also count parts of other characters. */
		lines += count_of('\n', input->text + input->len, (size_t)got);
		input->len += (size_t)got;
		check_size(input, input->len, lines);
		if (!utf16_order(input))
			refuse_nul(input, input->len - (size_t)got);
	} while (got);
}

static void from_utf16(struct input *input, const char *order)
{
	size_t in_left = input->len, out_left = input->len / 2 * 3;
	char *text = must(malloc(out_left + SPARE)), *in = input->text, *out = text;
	iconv_t converter = iconv_open("UTF-8", order);

	if ((intptr_t)converter == -1)
		die("%s: cannot convert %s here; save it as UTF-8", input->name, order);
	if (iconv(converter, &in, &in_left, &out, &out_left) == SIZE_MAX)
		input_die(input, count_of('\n', text, (size_t)(out - text)) + 1,
			  "the UTF-16 is broken here");
	iconv_close(converter);
	free(input->text);
	input->text = text;
	input->len = (size_t)(out - text);
	refuse_nul(input, 0);
}

/* Drop a byte order mark, and end every line with \n alone. */
static void tidy(struct input *input)
{
	char *text = input->text;
	size_t from = input->len >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;

	text[input->len] = '\0';
	if (from || strchr(text, '\r')) {
		size_t len = 0;

		for (; from < input->len; from++) {
			if (text[from] != '\r')
				text[len++] = text[from];
			else if (text[from + 1] != '\n')
				text[len++] = '\n';
		}
		input->len = len;
		check_size(input, 0, count_of('\n', text, len));
	}
	if (input->len && text[input->len - 1] != '\n')
		text[input->len++] = '\n';
	text[input->len] = '\0';
}

/* @path may be "-". The caller frees the text. */
void input_load(struct input *input, const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);

	*input = (struct input){ .name = is_stdin ? "stdin" : path };
	if (fd < 0)
		die("%s: %s", path, strerror(errno));
	read_all(input, fd);
	if (!is_stdin)
		close(fd);
	if (utf16_order(input))
		from_utf16(input, utf16_order(input));
	tidy(input);
}
