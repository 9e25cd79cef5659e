// SPDX-License-Identifier: GPL-2.0
/* Whatever a pattern selects is found again by its path, as is whatever is spawned by name. */
#include "fuzz/fuzz.h"

#include <ontime/actor.h>

static struct ontime_system *sys;

static void free_system(void)
{
	ontime_system_free(sys);
}

static int ignore(struct ontime_actor *self, void *state, const struct ontime_msg *msg)
{
	return 0;
}

static void find_again(struct ontime_ref ref)
{
	struct ontime_ref found;
	char path[512];

	assert(ontime_system_path(sys, ref, path, sizeof(path)) > 0);
	assert(!ontime_system_find(sys, path, &found) && ontime_ref_equal(ref, found));
	assert(ontime_path_parent(path, path, sizeof(path)) > 0);
	assert(!ontime_system_find(sys, path, &found));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const struct ontime_behavior idle = { sizeof(idle), .receive = ignore };
	char *text = strndup((const char *)bytes, size), small[8];
	struct ontime_ref refs[16], ref;
	int count;

	if (!sys) {
		ontime_system_new(ONTIME_OPTS(ontime_system_opts, .flags = ONTIME_SYSTEM_MANUAL),
				  &sys);
		atexit(free_system);
	}
	count = ontime_system_select(sys, text, refs, 16);
	for (int i = 0; i < count; i++)
		find_again(refs[i]);
	ontime_system_find(sys, text, &ref);
	assert(ontime_path_parent(text, small, sizeof(small)) <= (int)strlen(text));
	assert(!strchr(ontime_path_name(text), '/'));
	if (!ontime_system_spawn(sys, ONTIME_OPTS(ontime_props, .name = text, .behavior = &idle),
				 &ref)) {
		find_again(ref);
		ontime_system_stop(sys, ref);
		ontime_system_advance(sys, 0);
	}
	free(text);
	return 0;
}
