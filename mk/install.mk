# SPDX-License-Identifier: MIT
# What `make install` puts where.

PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system

.PHONY: install

install: all ## Install under PREFIX, staged in DESTDIR
	install -d $(DESTDIR)$(PREFIX)/sbin $(DESTDIR)$(PREFIX)/bin
	$(if $(filter %/xenpmud,$(PROGRAMS)),install $(BUILD)/xenpmud $(DESTDIR)$(PREFIX)/sbin)
	$(if $(filter %/xenpmuctl,$(PROGRAMS)),install $(BUILD)/xenpmuctl $(DESTDIR)$(PREFIX)/bin)
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/xenpmud $(BUILD)/vpmu.dtb
ifeq ($(SYSTEMD),1)
	sed 's|/usr/sbin/xenpmud|$(PREFIX)/sbin/xenpmud|' systemd/xenpmud.service >$(BUILD)/xenpmud.service
	install -D -m 644 -t $(DESTDIR)$(UNITDIR) $(BUILD)/xenpmud.service
endif

all: $(BUILD)/vpmu.dtb

# The tree is a fragment, and a PMU has no address.
$(BUILD)/vpmu.dtb: config/vpmu.dts
	@mkdir -p $(@D)
	dtc -W no-interrupts_property -W no-simple_bus_reg -O dtb -o $@ $<
