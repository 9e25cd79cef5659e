# SPDX-License-Identifier: MIT

PREFIX	   ?= /usr/local
BINDIR	   ?= $(PREFIX)/bin
LIBDIR	   ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include

# Only root installing into the running system can, and need, update the loader's cache.
LDCONFIG = $(if $(DESTDIR),:,[ "$$(id -u)" != 0 ] || ldconfig)

.PHONY: install uninstall
install: $(LIBS) $(O)/bin/ontime
	install -D -m 755 -t '$(DESTDIR)$(BINDIR)' $(O)/bin/ontime
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(SHARED) $(O)/lib/libontime.a
	ln -sf $(notdir $(SHARED)) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libontime.so'
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)' lib/include/ontime.h
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/ontime' lib/include/ontime/*.h
	sed -e '/^#/d' -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' \
		-e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' -e 's|@VERSION@|$(VERSION)|' lib/ontime.pc.in | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/ontime.pc'
	$(LDCONFIG)

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/ontime'
	rm -f $(foreach f,$(notdir $(SHARED) $(LIBS)) $(SONAME) pkgconfig/ontime.pc,'$(DESTDIR)$(LIBDIR)/$(f)')
	rm -f $(foreach f,$(HEADERS:lib/include/%=%),'$(DESTDIR)$(INCLUDEDIR)/$(f)')
	[ ! -d '$(DESTDIR)$(INCLUDEDIR)/ontime' ] || \
		rmdir --ignore-fail-on-non-empty '$(DESTDIR)$(INCLUDEDIR)/ontime'
	$(LDCONFIG)
