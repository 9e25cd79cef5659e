// SPDX-License-Identifier: MIT
/*
 * A boss asks three managers to a meeting, finds each again by the path in its answer, and sends it
 * work. A manager forwards that to a new worker, who reports to the boss.
 *
 * Usage: company [--config] [KEY=VALUE]...
 * It also reads company.conf and $COMPANY_*. --config prints the configuration, and does no more.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <ontime/actor.h>

#define MANAGERS 3

enum { MEETING, PRESENT, WORK, REPORT };

static const struct ontime_config_key keys[] = {
	ONTIME_CONFIG_KEY("company.task", STRING, "the accounts", "What the workers do."),
	ONTIME_CONFIG_KEY("company.patience", DURATION, "10s", "How long the boss waits.", .min = 1,
			  .max = ONTIME_NEVER),
	ONTIME_CONFIG_KEY("log.backend", SAME, "stdout"),
	ONTIME_CONFIG_KEY("supervision.directive", SAME, "escalate"),
};

static int worker_receive(struct ontime_actor *self, void *state, const struct ontime_msg *msg)
{
	if (msg->type != WORK)
		return ONTIME_UNHANDLED;
	ontime_actor_log(self, ONTIME_LOG_INFO, "does %s", (const char *)msg->data);
	/* The work was forwarded, so its sender is still the boss. */
	ontime_actor_stop(self, ontime_actor_ref(self));
	return ontime_actor_reply(self, REPORT, NULL, 0);
}

static const struct ontime_behavior worker = { .sz = sizeof(worker), .receive = worker_receive };

static int manager_receive(struct ontime_actor *self, void *state, const struct ontime_msg *msg)
{
	struct ontime_ref hired;
	char path[128];
	int err;

	switch (msg->type) {
	case MEETING:
		ontime_system_path(ontime_actor_system(self), ontime_actor_ref(self), path,
				   sizeof(path));
		return ontime_actor_reply(self, PRESENT, path, strlen(path) + 1);
	case WORK:
		err = ontime_actor_spawn(
			self, ONTIME_OPTS(ontime_props, .name = "worker", .behavior = &worker),
			&hired);
		return err ?: ontime_actor_forward(self, hired);
	default:
		return ONTIME_UNHANDLED;
	}
}

static const struct ontime_behavior manager = { .sz = sizeof(manager), .receive = manager_receive };

struct boss {
	const char *task;
	int reports;
};

static int boss_start(struct ontime_actor *self, void *state, void *arg)
{
	const struct ontime_config *config = ontime_system_config(ontime_actor_system(self));
	struct boss *boss = state;
	int64_t patience = 0;
	int err = ontime_config_get_string(config, "company.task", &boss->task);

	err = err ?: ontime_config_get_int(config, "company.patience", &patience);
	for (int i = 0; i < MANAGERS && !err; i++) {
		struct ontime_ref ref;
		char name[16];

		snprintf(name, sizeof(name), "manager%c", 'A' + i);
		err = ontime_actor_spawn(
			self, ONTIME_OPTS(ontime_props, .name = name, .behavior = &manager), &ref);
		if (!err)
			err = ontime_actor_ask(self, ref, MEETING, NULL, 0, patience, (uint64_t)i);
	}
	return err ?: ontime_actor_set_receive_timeout(self, patience);
}

static int boss_receive(struct ontime_actor *self, void *state, const struct ontime_msg *msg)
{
	struct boss *boss = state;

	switch (msg->type) {
	case PRESENT:
		ontime_actor_log(self, ONTIME_LOG_INFO, "meets %s", ontime_path_name(msg->data));
		return ontime_actor_tell_path(self, msg->data, WORK, boss->task,
					      strlen(boss->task) + 1);
	case REPORT:
		if (++boss->reports < MANAGERS)
			return 0;
		ontime_actor_log(self, ONTIME_LOG_INFO, "has %d reports, and closes",
				 boss->reports);
		return ontime_system_terminate(ontime_actor_system(self));
	case ONTIME_MSG_ASK_TIMEOUT:
	case ONTIME_MSG_RECEIVE_TIMEOUT:
		return -ETIMEDOUT;
	default:
		return ONTIME_UNHANDLED;
	}
}

static const struct ontime_behavior boss = {
	.sz = sizeof(boss),
	.state_size = sizeof(struct boss),
	.start = boss_start,
	.receive = boss_receive,
};

static int configure(struct ontime_config *config, char **settings)
{
	int err = ontime_config_declare(config, keys, sizeof(keys) / sizeof(keys[0]));

	if (!err && ontime_config_load_named(config, "company") < 0)
		return -EINVAL;
	err = err ?: ontime_config_load_env(config, "COMPANY");
	for (; !err && *settings; settings++)
		err = ontime_config_set(config, *settings);
	return err;
}

static int print(const struct ontime_config *config)
{
	size_t size = (size_t)ontime_config_print(config, NULL, 0) + 1;
	char *text = malloc(size);

	if (!text)
		return -ENOMEM;
	ontime_config_print(config, text, size);
	fputs(text, stdout);
	free(text);
	return 0;
}

static int run(const struct ontime_config *config)
{
	struct ontime_system_stats stats = { .sz = sizeof(stats) };
	struct ontime_system *system;
	int err = ontime_system_new(
		ONTIME_OPTS(ontime_system_opts, .name = "company", .config = config), &system);

	if (err)
		return err;
	err = ontime_system_spawn(
		system, ONTIME_OPTS(ontime_props, .name = "boss", .behavior = &boss), NULL);
	err = err ?: ontime_system_wait(system, ONTIME_NEVER);
	err = err ?: ontime_system_get_stats(system, &stats);
	ontime_system_free(system);
	return err ?: (int)stats.error;
}

/* The library explains here why it refuses a call. */
static void complain(void *arg, enum ontime_log_level level, const char *line)
{
	if (level == ONTIME_LOG_ERROR)
		fprintf(stderr, "company: %s\n", line);
}

int main(int argc, char **argv)
{
	bool only_print = argc > 1 && !strcmp(argv[1], "--config");
	struct ontime_config *config;
	int err;

	ontime_set_log(complain, NULL);
	if (ontime_config_new(&config))
		return 1;
	err = configure(config, argv + 1 + only_print);
	if (!err)
		err = only_print ? print(config) : run(config);
	if (err)
		fprintf(stderr, "company: %s\n",
			*ontime_config_error(config) ? ontime_config_error(config) :
						       strerror(-err));
	ontime_config_free(config);
	return !!err;
}
