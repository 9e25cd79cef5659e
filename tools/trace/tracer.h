/* SPDX-License-Identifier: MIT */
/* The parts of ontime-trace. */
#ifndef TRACE_TRACER_H
#define TRACE_TRACER_H

#include <sys/types.h>

#include <bpf/libbpf.h>

#include "common/cli.h"
#include "trace/trace.h"

struct tracer {
	bool kmod, json, verbose;
	int64_t slower; /* or -1 */
	pid_t pid;	/* or -1 for every process */

	struct user_bpf *user;
	struct kmod_bpf *module;
	struct bpf_object *object; /* of whichever that is */
	struct target *targets;
};

/* load.c */
void tracer_load(struct tracer *tracer);
void tracer_unload(struct tracer *tracer);
int tracer_map(const struct tracer *tracer, const char *name);
void tracer_pin(const struct tracer *tracer, const char *dir);
void tracer_unpin(const char *dir);

/* targets.c. The first three return how many of the files that they looked at have the probes. */
int attach_to_process(struct tracer *tracer, pid_t pid);
int attach_to_command(struct tracer *tracer, const char *name);
int attach_to_all(struct tracer *tracer);
void attach_to_installed(struct tracer *tracer);
bool is_attached(const struct tracer *tracer);
void detach_from_all(struct tracer *tracer);

/* report.c */
void report_late(const struct tracer *tracer, const struct late_event *event);
void report_summary(const struct tracer *tracer, int64_t elapsed);

#endif
