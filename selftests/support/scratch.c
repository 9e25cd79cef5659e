// SPDX-License-Identifier: GPL-2.0
#include "support/scratch.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[] = "/tmp/ontime-test-XXXXXX", origin[PATH_MAX];

int scratch_enter(void)
{
	return !getcwd(origin, sizeof(origin)) || !mkdtemp(folder) || chdir(folder);
}

static int remove_entry(const char *path, const struct stat *stat, int type, struct FTW *ftw)
{
	return remove(path);
}

int scratch_remove(void)
{
	return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void)
{
	return folder;
}

const char *source_path(const char *path)
{
	static char whole[2 * PATH_MAX];

	snprintf(whole, sizeof(whole), "%s/%s", origin, path);
	return whole;
}

const char *write_bytes(const char *path, const char *bytes, size_t size)
{
	FILE *file = fopen(path, "we");

	fwrite(bytes, 1, size, file);
	fclose(file);
	return path;
}

size_t read_bytes(const char *path, char *bytes, size_t room)
{
	FILE *file = fopen(path, "re");
	size_t size = file ? fread(bytes, 1, room, file) : 0;

	if (file)
		fclose(file);
	return size;
}
