// SPDX-License-Identifier: MIT
/*
 * Idle time-outs for connections. Each has one timer, which every request pushes back. When it
 * fires, it shuts the socket down, and that ends the read in the connection's thread.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <ontime.h>

struct connection {
	const char *name;
	int64_t idle_limit;
	int fd;
	bool timed_out;
	pthread_t thread;
};

static struct ontime_sched *sched;

static void time_out(void *arg, const struct ontime_fire *fire)
{
	struct connection *connection = arg;

	connection->timed_out = true;
	shutdown(connection->fd, SHUT_RDWR);
}

static void *serve(void *arg)
{
	struct connection *connection = arg;
	int64_t timer = ontime_after(sched, connection->idle_limit, time_out, connection);
	char request[64];

	while (timer > 0 && read(connection->fd, request, sizeof(request)) > 0)
		ontime_reschedule(sched, timer, connection->idle_limit, 0);

	/* After this the callback cannot be running, so the descriptor is safe to close. */
	ontime_cancel_sync(sched, timer);
	close(connection->fd);
	printf("%s: %s\n", connection->name,
	       connection->timed_out ? "timed out" : "closed by the client");
	return NULL;
}

/* Returns the client's end. */
static int connect_to(struct connection *connection)
{
	int fds[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, fds))
		exit(1);
	connection->fd = fds[0];
	if (pthread_create(&connection->thread, NULL, serve, connection))
		exit(1);
	return fds[1];
}

int main(void)
{
	struct connection busy = { .name = "busy", .idle_limit = ONTIME_SEC(30) };
	struct connection quiet = { .name = "quiet", .idle_limit = ONTIME_MS(100) };
	int client, err;

	/* A time-out need not be exact. With a tick, many of them share one wake-up. */
	err = ontime_sched_new(ONTIME_OPTS(ontime_sched_opts, .tick = ONTIME_MS(10)), &sched);
	if (err) {
		fprintf(stderr, "no scheduler: %s\n", strerror(-err));
		return 1;
	}

	connect_to(&quiet);
	client = connect_to(&busy);
	for (int i = 0; i < 5 && write(client, "ping\n", 5) == 5; i++)
		usleep(30000);
	close(client);

	pthread_join(quiet.thread, NULL);
	pthread_join(busy.thread, NULL);
	return ontime_sched_free(sched);
}
