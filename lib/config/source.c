// SPDX-License-Identifier: MIT
/* A file as text: UTF-8 with no byte order mark, and with lines that end in "\n". */
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/config.h"

#define MAX_SOURCE ((size_t)1 << 20)

/* In place. */
char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
		*--end = '\0';
	return text + strspn(text, " \t");
}

/* @out has room for twice *@len, which becomes the new length. */
static bool from_utf16(const char *bytes, size_t *len, char *out)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t left = *len, room = 2 * *len;
	char *in = (char *)bytes, *end = out;
	bool done;

	if (converter == (iconv_t)-1)
		return false;
	done = iconv(converter, &in, &left, &end, &room) != (size_t)-1;
	iconv_close(converter);
	*len = (size_t)(end - out);
	return done;
}

static int tidy(struct change *change, char *text, size_t len)
{
	size_t at = len >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
	char *out = text;

	for (change->line = 1; at < len; at++) {
		if (!text[at])
			return change_refuse(change, -EINVAL, "has a NUL byte; save it as UTF-8");
		if (text[at] == '\r' && at + 1 < len && text[at + 1] == '\n')
			continue;
		*out = (char)(text[at] == '\r' ? '\n' : text[at]);
		change->line += *out++ == '\n';
	}
	*out = '\0';
	change->line = 0;
	return 0;
}

/* The caller frees *@text, even after an error. */
int source_from_text(struct change *change, const char *bytes, size_t len, char **text)
{
	bool wide = len >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));

	if (len > MAX_SOURCE)
		return change_refuse(change, -EFBIG, "is longer than the limit of 1 MiB");
	*text = malloc(2 * len + 1);
	if (!*text)
		return -ENOMEM;
	if (!wide)
		memcpy(*text, bytes, len);
	else if (!from_utf16(bytes, &len, *text))
		return change_refuse(change, -EINVAL, "cannot be read as UTF-16; save it as UTF-8");
	return tidy(change, *text, len);
}

/* Likewise. */
int source_read(struct change *change, const char *path, char **text)
{
	FILE *file = path ? fopen(path, "re") : NULL;
	char *bytes;
	int err = -ENOMEM;

	if (!file)
		return path ? -errno : -EINVAL;
	bytes = malloc(MAX_SOURCE + 1);
	if (bytes) {
		size_t len = fread(bytes, 1, MAX_SOURCE + 1, file);

		err = ferror(file) ? -errno : source_from_text(change, bytes, len, text);
	}
	free(bytes);
	fclose(file);
	return err;
}
