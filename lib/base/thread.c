// SPDX-License-Identifier: MIT
#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/cpus.h"
#include "base/log.h"

/* A @stack_size of 0 is the default, and any other is at least PTHREAD_STACK_MIN. */
int thread_start(pthread_t *thread, size_t stack_size, void *(*fn)(void *), void *arg)
{
	size_t spare = -stack_size % (size_t)getpagesize(); /* or glibc would round it down */
	pthread_attr_t attr;
	sigset_t all, old;
	int err;

	pthread_attr_init(&attr);
	if (stack_size)
		pthread_attr_setstacksize(&attr, stack_size + spare < spare ? stack_size :
									      stack_size + spare);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(thread, stack_size ? &attr : NULL, fn, arg);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attr);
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

/* On Linux, each of these calls means the calling thread and not its process. */
static void read_place(struct thread_place *place)
{
	struct sched_param param = { 0 };

	*place = (struct thread_place){ .policy = sched_getscheduler(0),
					.nice = getpriority(PRIO_PROCESS, 0) };
	sched_getaffinity(0, sizeof(place->cpus), &place->cpus);
	sched_getparam(0, &param);
	place->priority = param.sched_priority;
	/* The thread has asked that its privileges should not be passed on. */
	if (place->policy & SCHED_RESET_ON_FORK) {
		place->policy = SCHED_OTHER;
		place->priority = 0;
		place->nice = (int)max64(place->nice, 0);
	}
}

struct trial {
	const struct thread_opts *opts;
	struct thread_place *place;
	int err;
};

static void *try_place(void *arg)
{
	struct trial *trial = arg;

	trial->err = thread_configure(trial->opts);
	read_place(trial->place);
	return NULL;
}

/* For threads that will start later. Whatever the kernel could refuse is tried on one now. */
int thread_find_place(struct thread_place *place, const struct thread_opts *opts, size_t stack_size)
{
	struct trial trial = { .opts = opts, .place = place };
	pthread_t thread;
	int err;

	if (!opts->cpus && !opts->policy && !opts->priority && !stack_size) {
		read_place(place);
		return 0;
	}
	err = thread_start(&thread, stack_size, try_place, &trial);
	if (err)
		return log_refusal(err, "%s: cannot start a thread%s: %s", opts->name,
				   stack_size ? " with that stack_size" : "", strerror(-err));
	pthread_join(thread, NULL);
	return trial.err;
}

/* Only what differs is set, as a seccomp filter may forbid these calls. */
void thread_take_place(const struct thread_place *place, const char *name)
{
	const struct sched_param param = { .sched_priority = place->priority };
	struct thread_place now;
	int err = 0;

	prctl(PR_SET_NAME, name);
	read_place(&now);
	if (!CPU_EQUAL(&now.cpus, &place->cpus))
		err = pthread_setaffinity_np(pthread_self(), sizeof(place->cpus), &place->cpus);
	if (now.policy != place->policy || now.priority != place->priority)
		err = pthread_setschedparam(pthread_self(), place->policy, &param) ?: err;
	if (now.nice != place->nice && setpriority(PRIO_PROCESS, 0, place->nice))
		err = errno;
	if (err)
		ontime_log(ONTIME_LOG_WARNING, "%s: a thread cannot have its CPUs or priority: %s",
			   name, strerror(err));
}
