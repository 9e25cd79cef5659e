# SPDX-License-Identifier: MIT OR GPL-2.0

obj-m	 := ontime.o
ontime-y := $(addprefix kmod/,device.o expiry.o keys.o queue.o)

ccflags-y := -I$(src)/kmod -I$(src)/uapi

# For kmod/compat.h. Distributions backport, so a version number would not tell.
ontime-has = $(shell grep -qsw $(1) $(srctree)/include/linux/$(2) && echo -DHAVE_$(3))
ccflags-y += $(call ontime-has,hrtimer_setup,hrtimer.h,HRTIMER_SETUP)
