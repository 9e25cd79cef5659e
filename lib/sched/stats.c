// SPDX-License-Identifier: MIT
/* Statistics, as a struct and as Prometheus text. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/metrics.h"
#include "base/opts.h"
#include "sched/sched.h"

struct snapshot {
	struct ontime_sched_stats stats;
	const char *name;
	int64_t late_sum;
	uint64_t late_count;
};

static void take_snapshot(struct ontime_sched *sched, struct snapshot *snapshot)
{
	struct ontime_sched_stats *stats = &snapshot->stats;
	struct hist lateness = { 0 };

	*snapshot = (struct snapshot){ .name = sched->name };
	for_each_shard(shard, sched) {
		shard_lock(shard);
		stats->scheduled += shard->scheduled;
		stats->pending += shard->live;
		stats->finished += shard->ended[FINISHED];
		stats->cancelled += shard->ended[CANCELLED];
		stats->dropped += shard->ended[DROPPED];
		stats->runs += shard->runs;
		stats->duplicates += shard->duplicates;
		stats->keys_held += shard->keys.count;
		hist_merge(&lateness, &shard->lateness);
		shard_unlock(shard);
	}
	stats->wakeups = load_relaxed(&sched->driver.wakeups);
	stats->spin_time = load_relaxed(&sched->driver.spin_time);
	stats->late_mean = hist_mean(&lateness);
	stats->late_p50 = hist_permille(&lateness, 500);
	stats->late_p99 = hist_permille(&lateness, 990);
	stats->late_p999 = hist_permille(&lateness, 999);
	stats->late_max = lateness.max;
	stats->backend = sched->backend;
	snapshot->late_sum = lateness.sum < 0x1p63 ? (int64_t)lateness.sum : ONTIME_NEVER;
	snapshot->late_count = lateness.count;
}

int ontime_sched_get_stats(struct ontime_sched *sched, struct ontime_sched_stats *stats)
{
	struct snapshot snapshot;
	int err = sched_check(sched);

	if (err)
		return err;
	take_snapshot(sched, &snapshot);
	return opts_export(stats, &snapshot.stats, sizeof(snapshot.stats));
}

struct metric {
	const char *name;
	size_t offset; /* in a snapshot */
	enum { COUNT, SECONDS } unit;
	const char *labels;
	const char *type, *help; /* if it starts a family */
};

#define STAT(field) offsetof(struct snapshot, stats.field)

static const struct metric metrics[] = {
	{ "ontime_sched_scheduled_total", STAT(scheduled), COUNT, "", "counter",
	  "Timers accepted." },
	{ "ontime_sched_pending", STAT(pending), COUNT, "", "gauge", "Timers that are not over." },
	{ "ontime_sched_finished_total", STAT(finished), COUNT, "", "counter",
	  "Timers that ended with their last run." },
	{ "ontime_sched_cancelled_total", STAT(cancelled), COUNT, "", "counter",
	  "Timers cancelled or replaced." },
	{ "ontime_sched_dropped_total", STAT(dropped), COUNT, "", "counter",
	  "Timers given up by a shutdown or an executor." },
	{ "ontime_sched_runs_total", STAT(runs), COUNT, "", "counter", "Callbacks started." },
	{ "ontime_sched_duplicates_total", STAT(duplicates), COUNT, "", "counter",
	  "Timers refused because their key was held." },
	{ "ontime_sched_keys_held", STAT(keys_held), COUNT, "", "gauge", "Keys in memory." },
	{ "ontime_sched_wakeups_total", STAT(wakeups), COUNT, "", "counter",
	  "Wake-ups of the driving thread." },
	{ "ontime_sched_spin_seconds_total", STAT(spin_time), SECONDS, "", "counter",
	  "Time spent spinning." },
	{ "ontime_sched_lateness_seconds", STAT(late_p50), SECONDS, ",quantile=\"0.5\"", "summary",
	  "Start of a callback minus its deadline." },
	{ "ontime_sched_lateness_seconds", STAT(late_p99), SECONDS, ",quantile=\"0.99\"", NULL,
	  NULL },
	{ "ontime_sched_lateness_seconds", STAT(late_p999), SECONDS, ",quantile=\"0.999\"", NULL,
	  NULL },
	{ "ontime_sched_lateness_seconds", STAT(late_max), SECONDS, ",quantile=\"1\"", NULL, NULL },
	{ "ontime_sched_lateness_seconds_sum", offsetof(struct snapshot, late_sum), SECONDS, "",
	  NULL, NULL },
	{ "ontime_sched_lateness_seconds_count", offsetof(struct snapshot, late_count), COUNT, "",
	  NULL, NULL },
};

static void write_sample(struct text *text, const struct metric *metric,
			 const struct snapshot *snapshot)
{
	const void *value = (const char *)snapshot + metric->offset;

	metrics_sample(text, metric->name, snapshot->name, metric->labels);
	if (metric->unit == SECONDS)
		metrics_seconds(text, *(const int64_t *)value);
	else
		metrics_count(text, *(const uint64_t *)value);
}

static void write_metrics(struct text *text, const struct snapshot *snapshots, size_t n)
{
	const struct metric *end = metrics + ARRAY_SIZE(metrics), *next;

	for (const struct metric *family = metrics; family < end; family = next) {
		for (next = family + 1; next < end && !next->type;)
			next++;
		metrics_family(text, family->name, family->type, family->help);
		for (size_t i = 0; i < n; i++)
			for (const struct metric *metric = family; metric < next; metric++)
				write_sample(text, metric, &snapshots[i]);
	}

	metrics_family(text, "ontime_sched_info", "gauge", "The backend in use.");
	for (size_t i = 0; i < n; i++) {
		enum ontime_backend backend = (enum ontime_backend)snapshots[i].stats.backend;
		char buf[32];
		struct text label = text_start(buf, sizeof(buf));

		text_printf(&label, ",backend=\"%s\"",
			    backend ? waker_backend_name(backend) : "none");
		metrics_sample(text, "ontime_sched_info", snapshots[i].name, buf);
		metrics_count(text, 1);
	}
}

int ontime_sched_metrics(struct ontime_sched *const *scheds, size_t n, char *buf, size_t size)
{
	struct snapshot *snapshots;
	struct text text;

	if (!scheds || !n || (size && !buf))
		return -EINVAL;
	for (size_t i = 0; i < n; i++) {
		int err = sched_check(scheds[i]);

		if (err)
			return err;
		for (size_t j = 0; j < i; j++)
			if (!strcmp(scheds[i]->name, scheds[j]->name))
				return log_refusal(-EINVAL,
						   "metrics: two schedulers have the name %s",
						   scheds[i]->name);
	}

	snapshots = calloc(n, sizeof(*snapshots));
	if (!snapshots)
		return -ENOMEM;
	for (size_t i = 0; i < n; i++)
		take_snapshot(scheds[i], &snapshots[i]);
	text = text_start(buf, size);
	write_metrics(&text, snapshots, n);
	free(snapshots);
	return text.len > INT_MAX ? -EOVERFLOW : (int)text.len;
}
