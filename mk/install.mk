# SPDX-License-Identifier: MIT
# What `make install` puts where.

PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system

DEST = $(DESTDIR)$(PREFIX)
INSTALL_DATA := install -D -m 644
# The daemon looks here, whatever PREFIX is.
CONFIG_FILE = $(DESTDIR)/etc/xenpmud/xenpmud.yaml

.PHONY: install

install: all ## Install under PREFIX, staged in DESTDIR; an existing configuration stays
	install -D -t "$(DEST)/sbin" $(BUILD)/xenpmud
	install -D -t "$(DEST)/bin" $(BUILD)/xenpmuctl
	$(INSTALL_DATA) -t "$(DEST)/share/xenpmud" $(BUILD)/vpmu.dtb
	$(INSTALL_DATA) -t "$(DEST)/share/doc/xenpmud" docs/*.*
	$(INSTALL_DATA) -t "$(DEST)/share/doc/xenpmud/images" docs/images/*
	$(INSTALL_DATA) -t "$(DEST)/share/doc/xenpmud/examples" config/*.*
	set -e; for page in man/*; do $(INSTALL_DATA) -t "$(DEST)/share/man/man$${page##*.}" $$page; done
	$(INSTALL_DATA) -t "$(DEST)/share/bash-completion/completions" completion/xenpmuctl
	set -e; for file in $(wildcard monitoring/*.*); do $(INSTALL_DATA) $$file "$(DEST)/share/xenpmud/$$file"; done
ifeq ($(SYSTEMD),1)
	sed 's|/usr/sbin/xenpmud|$(PREFIX)/sbin/xenpmud|' systemd/xenpmud.service | \
		$(INSTALL_DATA) /dev/stdin "$(DESTDIR)$(UNITDIR)/xenpmud.service"
	$(INSTALL_DATA) systemd/sysusers.conf "$(DEST)/lib/sysusers.d/xenpmud.conf"
endif
	test -e "$(CONFIG_FILE)" || test -L "$(CONFIG_FILE)" || $(INSTALL_DATA) config/xenpmud.yaml "$(CONFIG_FILE)" || \
		echo "Going without $(CONFIG_FILE), which is optional." >&2

all: $(BUILD)/vpmu.dtb

# The tree is a fragment, and a PMU has no address.
$(BUILD)/vpmu.dtb: config/vpmu.dts
	@mkdir -p $(@D)
	dtc -W no-interrupts_property -W no-simple_bus_reg -O dtb -o $@ $<
