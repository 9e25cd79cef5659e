/* SPDX-License-Identifier: GPL-2.0 */
/* Callbacks, an executor and a log that record what happens to them. */
#ifndef SUPPORT_PROBE_H
#define SUPPORT_PROBE_H

#include <pthread.h>
#include <stdatomic.h>

#include <ontime.h>

struct probe {
	struct ontime_sched *sched;	    /* optional: to note the time of each run */
	uint64_t clock;			    /* on this clock */
	void (*action)(struct probe *self); /* optional: done in each run */
	int64_t other;			    /* the action's */
	atomic_bool hold;		    /* a run does not return while it is set */

	struct ontime_fire fire; /* of the last run */
	int64_t ran_at;
	int turn;   /* among the runs of all probes */
	int result; /* the action's */
	int status;
	atomic_int entered, runs, early, releases;
};

void probe_fn(void *arg, const struct ontime_fire *fire);
void probe_release(void *arg, int status);
void count_fn(void *counter, const struct ontime_fire *fire);

#define QUEUE_SIZE 4096

/* An executor whose work runs only when the test says so. */
struct queue {
	struct ontime_executor executor;
	pthread_mutex_t lock;
	struct {
		ontime_fn *run, *drop;
		void *arg;
	} work[QUEUE_SIZE];
	size_t put, taken;
	atomic_int room; /* the most that it holds */
	atomic_int error, refs, refusals;
	_Atomic int64_t prepared;
};

void queue_init(struct queue *queue);
size_t queue_length(struct queue *queue);
bool queue_run_one(struct queue *queue);
int queue_run(struct queue *queue);
int queue_drop(struct queue *queue);

void log_capture(void);
int log_count(const char *part);

struct ontime_sched *manual_sched(struct ontime_sched_opts *opts);
struct ontime_sched_stats stats_of(struct ontime_sched *sched);
int count_entries(const char *path);

#endif
