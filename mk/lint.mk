# SPDX-License-Identifier: MIT

SRCS	 := $(LIB_SRCS) $(COMMON_SRCS) $(ONTIME_SRCS) $(BENCH_SRCS) $(EXAMPLE_SRCS)
ALL_SRCS := $(SRCS) $(TEST_SRCS) $(SUPPORT_SRCS)
C_FILES	 := $(shell find lib tools examples selftests -name '*.[ch]' -o -name '*.cc')
SCRIPTS	 := .ci/run $(shell find scripts selftests -name '*.sh')

TIDY   := $(addprefix tidy/,$(ALL_SRCS))
CHECKS := $(addprefix check/,$(SRCS))

.PHONY: lint format lint-c++ lint-format lint-shell $(TIDY) $(CHECKS)
lint: lint-c++ lint-format lint-shell $(CHECKS) $(TIDY)
	@echo 'lint: clean'

format:
	$(Q)clang-format -i $(C_FILES)

lint-format:
	$(Q)clang-format --dry-run --Werror $(C_FILES)

lint-c++:
	$(Q)g++ $(CXX_LANGUAGE) -Werror -fsyntax-only $(TBB_SRC)
	$(Q)clang++ $(CXX_LANGUAGE) -Werror -fsyntax-only $(TBB_SRC)
	$(Q)out=$$(clang-tidy --quiet $(filter %.cc,$(C_FILES)) -- $(CXX_LANGUAGE) 2>&1) || { echo "$$out"; false; }

lint-shell:
	$(Q)shellcheck -x $(SCRIPTS)

$(TIDY): tidy/%: % | $(HARNESS)
	$(Q)out=$$(clang-tidy --quiet $< -- $(LANGUAGE) $(FLAGS_$<) $(TEST_FLAGS) 2>&1) || { echo "$$out"; false; }

$(CHECKS): check/%: %
	$(Q)gcc $(LANGUAGE) $(FLAGS_$<) $(WARNINGS) -Werror -O2 -fno-strict-aliasing -S -o /dev/null $<
	$(Q)clang $(LANGUAGE) $(FLAGS_$<) $(WARNINGS) -Werror -fsyntax-only $<
	$(Q)sparse $(LANGUAGE) $(FLAGS_$<) $(SPARSE_FLAGS) $<

# glibc and the kernel both define RWF_*, which only sparse minds, so it skips the kernel's header.
SPARSE_FLAGS = -D_LINUX_FS_H -D__kernel_rwf_t=int \
	       -Wsparse-error -Wno-unknown-attribute -Wno-non-pointer-null \
	       -gcc-base-dir $(shell gcc -print-file-name=) -multiarch-dir $(shell gcc -print-multiarch)
