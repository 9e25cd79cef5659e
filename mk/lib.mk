# SPDX-License-Identifier: MIT

SONAME	 := libontime.so.0
HEADERS	 := $(wildcard lib/include/*.h lib/include/ontime/*.h)
LIB_SRCS := $(wildcard $(addsuffix /*.c,$(addprefix lib/,base wheel wake sched pool kq)))
LIB_OBJS := $(call objects,$(LIB_SRCS))
SHARED	 := $(O)/lib/libontime.so.$(VERSION)
LIBS	 := $(O)/lib/libontime.a $(O)/lib/libontime.so

# The library with its inner names showing, for the project's own tools and tests.
INNER_LIB := $(O)/obj/libontime-inner.a

$(LIB_OBJS): ALL_CFLAGS += -fPIC -fvisibility=hidden -fno-plt

$(SHARED): $(LIB_OBJS) lib/libontime.map
	$(call link,-shared -Xlinker -soname=$(SONAME) -Xlinker --version-script=lib/libontime.map \
		$(if $(SANITIZE),,-z defs) -luring)

$(O)/lib/libontime.so: $(SHARED)
	$(Q)ln -sf $(<F) $(@D)/$(SONAME) && ln -sf $(SONAME) $@

# The linker keeps one copy of this for all the probes of a program, which need not be ours.
SDT_BASE := _.stapsdt.base

# One object, so that only the public names are left to clash with a program's own.
$(O)/lib/libontime.a: $(LIB_OBJS)
	$(call say,AR)
	$(Q)$(CC) -r -nostdlib -o $(O)/obj/libontime.o $^
	$(Q)$(OBJCOPY) --localize-hidden $(O)/obj/libontime.o
	$(Q)$(OBJCOPY) --globalize-symbol=$(SDT_BASE) $(O)/obj/libontime.o
	$(Q)$(OBJCOPY) --weaken-symbol=$(SDT_BASE) $(O)/obj/libontime.o
	$(Q)rm -f $@ && $(AR) rcs $@ $(O)/obj/libontime.o

$(INNER_LIB): $(LIB_OBJS)
	$(Q)rm -f $@ && $(AR) rcs $@ $^
