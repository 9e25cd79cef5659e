# SPDX-License-Identifier: MIT

COMMON_SRCS  := $(wildcard tools/common/*.c)
ONTIME_SRCS  := $(wildcard tools/ontime/*.c)
BENCH_SRCS   := $(wildcard tools/bench/*.c)
TBB_SRC	     := tools/bench/peer_tbb.cc
EXAMPLE_SRCS := $(wildcard examples/*.c)
EXAMPLES     := $(EXAMPLE_SRCS:examples/%.c=$(O)/examples/%)

TOOLS := $(O)/bin/ontime

$(O)/bin/ontime: $(call objects,$(ONTIME_SRCS) $(COMMON_SRCS)) $(INNER_LIB)
	$(call link,-lcsv -luring -lm)

# libev also has some of libevent's function names, so libevent must come first.
$(O)/bin/ontime-bench: $(call objects,$(BENCH_SRCS) $(TBB_SRC) $(COMMON_SRCS)) $(INNER_LIB)
	$(call link,-levent_core -levent_pthreads -lev -luv -lsystemd -lglib-2.0 -ltbb -lstdc++ \
		-fopenmp -luring -lm)

# What single files need, both to be compiled and to be checked.
FLAGS_tools/bench/peer_glib.c	 = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags glib-2.0))
FLAGS_tools/bench/peer_openmp.c := -fopenmp

NETTY_JAR ?= /usr/share/java/netty-common.jar
JAVA_PEERS := $(O)/bench/JavaTimers.class

$(JAVA_PEERS): $(wildcard tools/bench/*.java)
	$(call say,JAVAC)
	$(Q)javac -Xlint:all,-path -Werror -cp $(NETTY_JAR) -d $(@D) $^
	$(Q)ln -sf $(NETTY_JAR) $(@D)/netty.jar

ifneq ($(and $(call have,event2/event.h ev.h uv.h systemd/sd-event.h),$(shell command -v $(CXX)), \
	$(shell pkg-config --exists glib-2.0 tbb 2>/dev/null && echo yes)),)
TOOLS += $(O)/bin/ontime-bench
ifneq ($(and $(wildcard $(NETTY_JAR)),$(shell command -v javac)),)
TOOLS += $(JAVA_PEERS)
endif
endif

# Examples see only what a user does.
$(O)/examples/%: $(O)/obj/examples/%.o $(O)/lib/libontime.a
	$(call link,-luring)

.PHONY: examples demo bench
examples: $(EXAMPLES)

demo: $(O)/bin/ontime
	$(O)/bin/ontime replay examples/deploy.csv
	$(O)/bin/ontime latency

bench: $(O)/bin/ontime-bench $(JAVA_PEERS)
	$(O)/bin/ontime-bench $(BENCH_ARGS)
	$(if $(BENCH_ARGS),,@$(MAKE) --no-print-directory vmbench)
