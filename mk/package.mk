# SPDX-License-Identifier: MIT
# The driver as a patch series, and the Debian packages.

RELEASES ?= 4.17 4.20

.PHONY: series deb

series: ## Write the driver's patches for `git am` to build/series; RELEASES=4.20 picks a Xen
	scripts/install-packages series
	set -e; for release in $(RELEASES); do scripts/series $$release $(BUILD)/series/$$release; done

deb: ## Build Debian packages in build/deb, for arm64 and this machine; RELEASES as above
	scripts/install-packages build lab deb
	set -e; for release in $(RELEASES); do \
		scripts/deb-hypervisor $$release $(VERSION) $(BUILD)/deb/$$release; \
		scripts/deb-daemon $$release $(VERSION) $(BUILD)/deb/$$release; \
	done
	scripts/deb-daemon native $(VERSION) $(BUILD)/deb/native
