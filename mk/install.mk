# SPDX-License-Identifier: MIT

PREFIX	   ?= /usr/local
BINDIR	   ?= $(PREFIX)/bin
LIBDIR	   ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include

# The loader's cache is root's to update, and only knows the running system's own folders.
LDCONFIG = $(if $(DESTDIR),:,if [ "$$(id -u)" = 0 ] && \
	ldconfig -NXv 2>/dev/null | cut -d: -f1 | xargs -d '\n' realpath -qm | \
	grep -qxF "$$(realpath -m '$(LIBDIR)')"; then ldconfig; fi)

# The paths as pkg-config reads them: absolute, with what a shell would mind escaped.
PC_PATHS = { printf 'prefix='; realpath -ms '$(PREFIX)'; printf 'libdir='; realpath -ms '$(LIBDIR)'; \
	printf 'includedir='; realpath -ms '$(INCLUDEDIR)'; } | sed 's/[ "\#\\]/\\&/g'

.PHONY: install uninstall
install: $(LIBS) $(O)/bin/ontime $(TRACE_TOOL)
	install -D -m 755 -t '$(DESTDIR)$(BINDIR)' $(O)/bin/ontime $(TRACE_TOOL)
	$(if $(TRACE_TOOL),install -D -m 644 -t '$(DESTDIR)$(LIBDIR)/ontime' $(BPF_OBJS))
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(SHARED) $(O)/lib/libontime.a
	ln -sf $(notdir $(SHARED)) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libontime.so'
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)' lib/include/ontime.h
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/ontime' lib/include/ontime/*.h
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/linux' uapi/linux/ontime.h
	{ $(PC_PATHS); sed -e '/^#/d' -e 's/@VERSION@/$(VERSION)/' lib/ontime.pc.in; } | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/ontime.pc'
	$(LDCONFIG)

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/ontime' '$(DESTDIR)$(BINDIR)/ontime-trace'
	rm -f $(foreach f,$(notdir $(BPF_OBJS)),'$(DESTDIR)$(LIBDIR)/ontime/$(f)')
	rm -f $(foreach f,$(notdir $(SHARED) $(LIBS)) $(SONAME) pkgconfig/ontime.pc,'$(DESTDIR)$(LIBDIR)/$(f)')
	rm -f $(foreach f,$(HEADERS:lib/include/%=%) linux/ontime.h,'$(DESTDIR)$(INCLUDEDIR)/$(f)')
	for folder in '$(DESTDIR)$(INCLUDEDIR)/ontime' '$(DESTDIR)$(LIBDIR)/ontime'; do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; done
	$(LDCONFIG)
