// SPDX-License-Identifier: MIT
/* Calling a Java peer. Numbers go to its stdin and come from its stdout, one on each line. */
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/bench.h"
#include "common/cli.h"

FILE *java_input(void)
{
	int fd = memfd_create("ontime-bench", MFD_CLOEXEC);

	return must(fd < 0 ? NULL : fdopen(fd, "w+"));
}

/* Closes @in, and returns the answer. The classes are in ../bench, seen from this program. */
FILE *java_call(const char *class, const char *arg, FILE *in)
{
	char *dir = program_folder(), classes[2 * PATH_MAX];
	const char *argv[] = { "java", "-Xms512m", "-Xmx512m", "-XX:+UseSerialGC", "-cp", classes,
			       class,  arg,	   NULL };
	posix_spawn_file_actions_t actions;
	FILE *out = java_input();
	int status = -1;
	pid_t pid;

	snprintf(classes, sizeof(classes), "%s/../bench:%s/../bench/netty.jar", dir, dir);
	free(dir);
	rewind(in);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fileno(in), STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fileno(out), STDOUT_FILENO);
	if (!posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ))
		waitpid(pid, &status, 0);
	posix_spawn_file_actions_destroy(&actions);
	if (status)
		die("cannot run the Java peers; 'make deps bench' installs and builds them");
	fclose(in);
	rewind(out);
	return out;
}

void java_put(FILE *file, int64_t number)
{
	fprintf(file, "%" PRId64 "\n", number);
}

int64_t java_get(FILE *file)
{
	char line[32];

	if (!fgets(line, sizeof(line), file))
		die("a Java peer's answer is cut short");
	return strtoll(line, NULL, 10);
}
