// SPDX-License-Identifier: MIT
#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/cpus.h"
#include "base/log.h"

int thread_start(pthread_t *thread, void *(*fn)(void *), void *arg)
{
	sigset_t all, old;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(thread, NULL, fn, arg);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return -err;
}

static int set_cpus(const struct thread_opts *opts)
{
	cpu_set_t set;
	int err;

	if (!cpus_parse(opts->cpus, &set))
		return log_refusal(-EINVAL, "%s: cpus \"%s\" is not a list like \"0-3,8\"",
				   opts->name, opts->cpus);
	err = pthread_setaffinity_np(pthread_self(), sizeof(set), &set);
	if (err)
		return log_refusal(-err, "%s: cpus \"%s\" has none that this process may use",
				   opts->name, opts->cpus);
	return 0;
}

static int set_policy(const struct thread_opts *opts)
{
	int policy = opts->policy == ONTIME_NONE ? SCHED_OTHER : opts->policy;
	bool realtime = policy == SCHED_FIFO || policy == SCHED_RR;
	struct sched_param param = { .sched_priority = opts->priority ?: realtime };
	int err;

	if (opts->priority && !realtime)
		return log_refusal(-EINVAL, "%s: priority needs the policy SCHED_FIFO or SCHED_RR",
				   opts->name);
	err = pthread_setschedparam(pthread_self(), policy, &param);
	if (err)
		return log_refusal(-err, "%s: policy %d with priority %d %s", opts->name, policy,
				   param.sched_priority,
				   err == EPERM ? "needs CAP_SYS_NICE or a higher RLIMIT_RTPRIO" :
						  "is not valid");
	return 0;
}

/* Apply @opts to the calling thread. */
int thread_configure(const struct thread_opts *opts)
{
	int err = 0;

	prctl(PR_SET_NAME, opts->name);
	if (opts->cpus)
		err = set_cpus(opts);
	if (!err && (opts->policy || opts->priority))
		err = set_policy(opts);
	return err;
}
