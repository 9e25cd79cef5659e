// SPDX-License-Identifier: MIT
/* An actor that greets, and counts its greetings. Usage: greeter [NAME]... */
#include <stdio.h>
#include <string.h>

#include <ontime/actor.h>

enum { GREET, GREETING };

static int receive(struct ontime_actor *self, void *state, const struct ontime_msg *msg)
{
	int *greetings = state;
	char text[128];

	if (msg->type != GREET)
		return ONTIME_UNHANDLED;
	snprintf(text, sizeof(text), "Hello, %.80s! You are number %d.", (const char *)msg->data,
		 ++*greetings);
	return ontime_actor_reply(self, GREETING, text, strlen(text) + 1);
}

static const struct ontime_behavior greeter = {
	.sz = sizeof(greeter),
	.state_size = sizeof(int),
	.receive = receive,
};

static int greet(struct ontime_system *system, struct ontime_ref ref, const char *name)
{
	struct ontime_msg *reply;
	int err = ontime_system_ask(system, ref, GREET, name, strlen(name) + 1, ONTIME_SEC(10),
				    &reply);

	if (!err)
		puts(reply->data);
	ontime_msg_free(reply);
	return err;
}

int main(int argc, char **argv)
{
	struct ontime_system *system = NULL;
	struct ontime_ref ref = { 0 };
	int err = ontime_system_new(NULL, &system);

	if (!err)
		err = ontime_system_spawn(
			system, ONTIME_OPTS(ontime_props, .name = "greeter", .behavior = &greeter),
			&ref);
	if (!err && argc < 2)
		err = greet(system, ref, "world");
	for (int i = 1; i < argc && !err; i++)
		err = greet(system, ref, argv[i]);
	if (err)
		fprintf(stderr, "greeter: %s\n", strerror(-err));
	ontime_system_free(system);
	return !!err;
}
