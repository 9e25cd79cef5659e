// SPDX-License-Identifier: MIT
/* The workloads in which timers run. */
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "bench/bench.h"
#include "common/cli.h"

#define STEP_REPEATS 3

static int64_t scaled(const struct trial *trial, int64_t amount)
{
	return max64((int64_t)((double)amount * trial->scale), 1);
}

void make_burst(struct workload *workload, const struct trial *trial)
{
	workload_burst(workload, (size_t)scaled(trial, 10000), 4, scaled(trial, ONTIME_SEC(1)),
		       trial->seed);
}

void make_steady(struct workload *workload, const struct trial *trial)
{
	workload_steady(workload, scaled(trial, ONTIME_SEC(5)), trial->seed);
}

void make_crowd(struct workload *workload, const struct trial *trial)
{
	workload_burst(workload, (size_t)scaled(trial, 1000000), 1, scaled(trial, ONTIME_SEC(60)),
		       trial->seed);
}

static void summarise(const struct workload *workload, const struct measurement *measurement,
		      struct figures *figures)
{
	const struct hist *lateness = &measurement->lateness;

	figures->of[EARLY] = (double)measurement->early;
	figures->of[LATE_P50] = (double)hist_permille(lateness, 500);
	figures->of[LATE_MEAN] = (double)hist_mean(lateness);
	figures->of[LATE_P90] = (double)hist_permille(lateness, 900);
	figures->of[LATE_P99] = (double)hist_permille(lateness, 990);
	figures->of[LATE_MAX] = (double)lateness->max;
	figures->of[ADD_CPU] = (double)measurement->adding / (double)workload->count;
	figures->of[CPU_PERCENT] = 100 * (double)measurement->cpu / (double)measurement->wall;
	if (measurement->stats.backend) {
		figures->of[WAKEUPS] = (double)measurement->stats.wakeups;
		figures->of[SPIN] = (double)measurement->stats.spin_time;
	}
}

void run_service(const struct row *row, const struct trial *trial, struct figures *figures)
{
	struct measurement measurement;
	struct workload workload;

	row->make(&workload, trial);
	workload_run(&workload, row->subject, ONTIME_OPTS(ontime_sched_opts, .tick = row->tick),
		     &measurement);
	summarise(&workload, &measurement, figures);
	workload_free(&workload);
}

static FILE *scratch_file(void)
{
	int fd = memfd_create("ontime-bench", MFD_CLOEXEC);

	return must(fd < 0 ? NULL : fdopen(fd, "w+"));
}

/* The Java peers are in ../bench, seen from this program. */
static void call_java(const char *peer, FILE *in, FILE *out)
{
	char *dir = must(realpath("/proc/self/exe", NULL)), classes[2 * PATH_MAX];
	const char *argv[] = { "java", "-Xms512m", "-Xmx512m",	"-XX:+UseSerialGC",
			       "-cp",  classes,	   "JavaPeers", peer,
			       NULL };
	posix_spawn_file_actions_t actions;
	int status = -1;
	pid_t pid;

	*strrchr(dir, '/') = '\0';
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
	rewind(out);
}

static void put_number(FILE *file, int64_t number)
{
	fprintf(file, "%" PRId64 "\n", number);
}

static int64_t get_number(FILE *file)
{
	char line[32];

	if (!fgets(line, sizeof(line), file))
		die("a Java peer's answer is cut short");
	return strtoll(line, NULL, 10);
}

void run_java(const struct row *row, const struct trial *trial, struct figures *figures)
{
	FILE *in = scratch_file(), *out = scratch_file();
	struct measurement measurement = { 0 };
	struct workload workload;

	row->make(&workload, trial);
	put_number(in, row->tick);
	put_number(in, workload.threads);
	put_number(in, workload.duration);
	put_number(in, (int64_t)workload.count);
	for (size_t i = 0; i < workload.count; i++) {
		put_number(in, workload.shots[i].submit_at);
		put_number(in, workload.shots[i].delay);
	}
	call_java(row->library, in, out);

	measurement.wall = get_number(out);
	measurement.cpu = get_number(out);
	measurement.adding = get_number(out);
	for (size_t i = 0; i < workload.count; i++)
		workload.shots[i].late = get_number(out);
	workload_tally(&workload, &measurement);
	summarise(&workload, &measurement, figures);
	workload_free(&workload);
	fclose(in);
	fclose(out);
}

/* Drain a wheel as a caller that keeps up would. Lowers each @costs[i] to that of pop number i. */
static int64_t time_steps(const struct workload *workload, int64_t *costs, size_t room)
{
	struct ontime_wheel_node *nodes = must(calloc(workload->count, sizeof(*nodes)));
	struct ontime_wheel *wheel;
	int64_t now = 0, next, longest = 0;

	if (ontime_wheel_new(now, &wheel))
		die("out of memory");
	for (size_t i = 0; i < workload->count; i++)
		ontime_wheel_add(wheel, &nodes[i], workload->shots[i].delay);
	for (size_t step = 0; (next = ontime_wheel_next(wheel)) != ONTIME_NEVER; step++) {
		int64_t cost = -clock_read_id(CLOCK_THREAD_CPUTIME_ID);

		now = max64(now, next);
		ontime_wheel_pop(wheel, now);
		cost += clock_read_id(CLOCK_THREAD_CPUTIME_ID);
		if (step >= room)
			die("the wheel took more than %zu steps", room);
		costs[step] = costs[step] ? min64(costs[step], cost) : cost;
		longest = max64(longest, cost);
	}
	ontime_wheel_free(wheel);
	free(nodes);
	return longest;
}

/*
 * A thread's CPU time includes the interrupts that hit it, and time that the host takes away. The
 * steps are the same each time round, so the least that a step ever cost is the wheel's own work.
 */
void run_wheel_steps(const struct row *row, const struct trial *trial, struct figures *figures)
{
	struct workload workload;
	int64_t *costs, own = 0;
	size_t room;

	row->make(&workload, trial);
	room = 4 * workload.count + 100;
	costs = must(calloc(room, sizeof(*costs)));
	figures->of[STEP_MAX] = (double)time_steps(&workload, costs, room);
	for (int i = 1; i < STEP_REPEATS; i++)
		time_steps(&workload, costs, room);
	for (size_t i = 0; i < room; i++)
		own = max64(own, costs[i]);
	figures->of[STEP_OWN] = (double)own;
	free(costs);
	workload_free(&workload);
}
