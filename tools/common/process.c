// SPDX-License-Identifier: MIT
#include "common/process.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/cli.h"

#define STEAL_FIELD 8 /* of the numbers in the first line of /proc/stat */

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

/* How long all CPUs together have been ready to run while a hypervisor ran something else. */
int64_t stolen_time(void)
{
	FILE *file = must(fopen("/proc/stat", "re"));
	char line[256], *at = line + strlen("cpu");
	int64_t ticks = 0;

	if (fgets(line, sizeof(line), file))
		for (int field = 1; field <= STEAL_FIELD; field++)
			ticks = strtoll(at, &at, 10);
	fclose(file);
	return ticks * (ONTIME_SEC(1) / sysconf(_SC_CLK_TCK));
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
