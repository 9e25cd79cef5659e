// SPDX-License-Identifier: MIT
#include "common/process.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli.h"

int64_t resident_bytes(pid_t pid)
{
	FILE *file;
	int64_t kib = 0;
	char line[128];

	snprintf(line, sizeof(line), "/proc/%d/smaps_rollup", pid);
	file = must(fopen(line, "re"));
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, "Anonymous:", strlen("Anonymous:")))
			kib = strtoll(line + strlen("Anonymous:"), NULL, 10);
	fclose(file);
	return kib * 1024;
}

int64_t count_entries(const char *folder)
{
	DIR *dir = must(opendir(folder));
	const struct dirent *entry;
	int64_t count = 0;

	while ((entry = readdir(dir)))
		count += *entry->d_name != '.';
	closedir(dir);
	return count;
}
