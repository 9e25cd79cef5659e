// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "ontime/commands.h"

static const char help[] = "Usage: ontime COMMAND [OPTION]...\n"
			   "Precise timers, from the command line.\n"
			   "\n"
			   "  latency  measure how late timers are on this machine\n"
			   "  replay   write the rows of a recorded trace, each at its time\n"
			   "  info     show what works here, and what to do about the rest\n"
			   "\n"
			   "  --help, --version\n"
			   "\n"
			   "Example: ontime replay --help\n";

static const struct {
	const char *name, *typed;
	int (*main)(int argc, char **argv);
} commands[] = {
	{ "latency", "ontime latency", latency_main },
	{ "replay", "ontime replay", replay_main },
	{ "info", "ontime info", info_main },
};

int main(int argc, char **argv)
{
	static const struct option options[] = { CLI_COMMON_OPTIONS };

	if (argc < 2) {
		fputs(help, stderr);
		return EXIT_USAGE;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(argv[1], commands[i].name)) {
			cli_command = commands[i].typed;
			cli_show_library_errors();
			return commands[i].main(argc - 1, argv + 1);
		}
	}
	cli_option(2, argv, options, help);
	die_usage("there is no command \"%s\"", argv[1]);
}
