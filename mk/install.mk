# SPDX-License-Identifier: MIT
# What `make install` puts where.

PREFIX ?= /usr/local

.PHONY: install

install: all ## Install under PREFIX, staged in DESTDIR
	install -d $(DESTDIR)$(PREFIX)/sbin $(DESTDIR)$(PREFIX)/bin
	$(if $(filter %/xenpmud,$(PROGRAMS)),install $(BUILD)/xenpmud $(DESTDIR)$(PREFIX)/sbin)
	$(if $(filter %/xenpmuctl,$(PROGRAMS)),install $(BUILD)/xenpmuctl $(DESTDIR)$(PREFIX)/bin)
