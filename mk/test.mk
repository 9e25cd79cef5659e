# SPDX-License-Identifier: MIT

# The folder with kselftest_harness.h. By default it is taken from Debian's kernel source.
KSELFTEST_DIR ?= $(CACHE)/kselftest
HARNESS	      := $(KSELFTEST_DIR)/kselftest_harness.h

TEST_SRCS    := $(wildcard selftests/*/*_test.c)
SUPPORT_SRCS := $(wildcard selftests/support/*.c)
TEST_NAMES   := $(TEST_SRCS:%.c=%)
TEST_SCRIPTS := $(wildcard selftests/*/*_test.sh)
TEST_FLAGS   := -isystem $(KSELFTEST_DIR) -Iselftests

# What the harness's macros would warn of.
HARNESS_QUIRKS := -Wno-sign-compare -Wno-missing-prototypes

# selftests/support/faults.c stands between the library and these.
WRAPPED := malloc calloc aligned_alloc reallocarray strdup mmap munmap pthread_create \
	   eventfd_write io_uring_submit io_uring_submit_and_wait

$(CACHE)/kselftest/kselftest_harness.h:
	scripts/fetch-harness.sh $(@D)

$(call objects,$(TEST_SRCS) $(SUPPORT_SRCS)): ALL_CFLAGS += $(TEST_FLAGS) $(HARNESS_QUIRKS)
$(call objects,$(TEST_SRCS) $(SUPPORT_SRCS)): | $(HARNESS)

$(O)/selftests/%: $(O)/obj/selftests/%.o $(call objects,$(SUPPORT_SRCS)) $(INNER_LIB)
	$(call link,$(foreach f,$(WRAPPED),-Xlinker --wrap=$(f)) -luring)

.PHONY: test test-programs test-programs-asan test-programs-tsan
test-programs: $(addprefix $(O)/,$(TEST_NAMES)) $(O)/bin/ontime $(EXAMPLES)

test-programs-asan: $(HARNESS)
	@$(MAKE) --no-print-directory O=$(O)/asan SANITIZE=address,undefined test-programs

test-programs-tsan: $(HARNESS)
	@$(MAKE) --no-print-directory O=$(O)/tsan SANITIZE=thread test-programs

test: $(LIBS) $(O)/bin/ontime-bench $(JAVA_PEERS) test-programs test-programs-asan test-programs-tsan
	@selftests/run.sh $(O) $(TEST_NAMES) $(TEST_SCRIPTS)
