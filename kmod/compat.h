/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* All that differs between kernels. Kbuild probes for the features. */
#ifndef ONTIME_COMPAT_H
#define ONTIME_COMPAT_H

#include <linux/hrtimer.h>

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#endif
