# SPDX-License-Identifier: MIT
# Manual pages, from the headers' comments and the tools' --help.

COMMANDS := $(O)/bin/ontime $(TRACE_TOOL) $(CLUSTER_TOOL)

$(O)/man/stamp: $(HEADERS) scripts/man-calls.awk
	$(call say,MAN)
	$(Q)rm -rf $(@D)/man3 && mkdir $(@D)/man3
	$(Q)awk -v folder=$(@D)/man3 -v version=$(VERSION) -f scripts/man-calls.awk $(sort $(HEADERS))
	@touch $@

# With the help of each of its commands, if those have one.
SUBCOMMANDS_ontime := latency replay info

$(O)/man/man1/%.1: $(O)/bin/% scripts/man-tool.awk
	$(call say,MAN)
	$(Q){ $< --help; $(foreach command,$(SUBCOMMANDS_$*),$< $(command) --help;) } | \
		awk -v tool=$* -v version=$(VERSION) -f scripts/man-tool.awk >$@

.PHONY: man
man: $(O)/man/stamp $(COMMANDS:$(O)/bin/%=$(O)/man/man1/%.1)
