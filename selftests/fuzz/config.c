// SPDX-License-Identifier: GPL-2.0
/* A file is refused with its line, or else what it sets is printed as a file that loads. */
#include "fuzz/fuzz.h"

#include <ontime/actor.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	char *text = strndup((const char *)bytes, size);
	static char printed[1 << 20];
	struct ontime_config *config;

	ontime_config_new(&config);
	if (ontime_config_load_text(config, "f", text))
		assert(!strncmp(ontime_config_error(config), "f:", 2));
	else if (ontime_config_print(config, printed, sizeof(printed)) < (int)sizeof(printed))
		assert(!ontime_config_load_text(config, "printed", printed));
	ontime_config_free(config);
	free(text);
	return 0;
}
