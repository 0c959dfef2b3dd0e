# SPDX-License-Identifier: MIT
# `make help` lists the targets. Honours CC, CFLAGS, LDFLAGS, PKG_CONFIG, PREFIX and DESTDIR.

VERSION := 0.1.0
BUILD ?= build
SYSTEMD ?= 1
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong

PACKAGES := xencontrol xencall xenstore yaml-0.1 libmicrohttpd gnutls jansson libdeflate \
	libseccomp libxcrypt libcurl ncursesw libelf libprotobuf-c \
	$(if $(filter 1,$(SYSTEMD)),libsystemd)

# The hypervisor's own accounting code, which the simulator runs.
PMU_DIR := hypervisor/xen/arch/arm/arm64/pmu

PROJECT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -DXENPMUD_VERSION='"$(VERSION)"' \
	-DLIBXENCTRL_VERSION='"$(LIBXENCTRL_VERSION)"' \
	-DHAVE_SYSTEMD=$(SYSTEMD) -Isrc -I$(BUILD) -Isrc/hv-interface -I$(PMU_DIR) \
	-Ihypervisor/xen/include/public -Wall -Wextra -Wconversion -Werror \
	$(patsubst -I%,-isystem %,$(PACKAGE_CFLAGS))
PACKAGE_CFLAGS = $(eval PACKAGE_CFLAGS := $$(shell $$(PKG_CONFIG) --cflags $$(PACKAGES)))$(PACKAGE_CFLAGS)
LIBXENCTRL_VERSION = $(shell $(PKG_CONFIG) --modversion xencontrol)
# Debian ships no pkg-config files for libpfm4 and libunistring.
LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lpfm -lunistring -lm -pthread

PROGRAMS := $(BUILD)/xenpmud $(BUILD)/xenpmuctl
SOURCES := $(filter-out %/main.c,$(wildcard src/*/*.c src/*/*/*.c)) $(PMU_DIR)/account.c
LIBRARY := $(BUILD)/libxenpmu.a
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

.PHONY: all clean help demo
.SECONDARY:
.DELETE_ON_ERROR:

all: $(PROGRAMS) ## Build xenpmud and xenpmuctl for this machine

$(BUILD)/xenpmud: $(BUILD)/src/daemon/main.o $(LIBRARY)
	$(LINK)

$(BUILD)/xenpmuctl: $(BUILD)/src/ctl/main.o $(LIBRARY)
	$(LINK)

$(LIBRARY): $(SOURCES:%.c=$(BUILD)/%.o)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

demo: ## Boot Xen/Arm64 with guests under QEMU, and serve their counts on 127.0.0.1:19736
	scripts/install-packages lab
	lab/demo

clean: ## Remove what was built
	rm -rf $(BUILD)

help: ## List the targets
	@sed -nE 's/^([a-z-]+):.*## (.*)/\1\t\2/p' Makefile mk/*.mk | expand -t 14

include $(wildcard mk/*.mk)
-include $(wildcard $(BUILD)/src/*/*.d $(BUILD)/src/*/*/*.d $(BUILD)/tests/*/*.d \
	$(BUILD)/tests/*/*/*.d $(BUILD)/$(PMU_DIR)/*.d)
