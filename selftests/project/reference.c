// SPDX-License-Identifier: GPL-2.0
/* Prints examples/reference.conf. */
#include <stdio.h>

#include <ontime/cluster.h>

int main(void)
{
	static char text[1 << 16];
	struct ontime_config *config;

	if (ontime_config_new(&config) || ontime_config_declare_cluster(config))
		return 1;
	ontime_config_print(config, text, sizeof(text));
	ontime_config_free(config);
	return fputs(text, stdout) < 0;
}
