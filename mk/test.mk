# SPDX-License-Identifier: MIT
# Tests and benchmarks. pytest runs them all; the programs under test have ASan and UBSan.

JOBS ?= $(shell nproc)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
PYTHON := PYTHONPATH=tests /usr/bin/python3
PYTEST = $(PYTHON) -m pytest -n $(JOBS) --dist loadfile $(PYTEST_ARGS)

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
LAB_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/lab/programs/*.c))
LAB_ASSEMBLY := $(patsubst %.S,$(BUILD)/%,$(wildcard tests/lab/programs/*.S))

.PHONY: test test-long bench sanitized fuzzers unit-programs fuzz-programs lab-programs

test: ## Run the tests, real Xen's included
	scripts/install-packages build lab test
	$(MAKE) -j$(JOBS) sanitized fuzzers
	$(PYTEST) -m 'not long'

test-long: ## Run the slow tests as well
	scripts/install-packages build lab test series deb test-long
	$(MAKE) -j$(JOBS) sanitized fuzzers
	$(PYTEST)

bench: export XENPMUD = $(abspath $(BUILD))/xenpmud
bench: ## Measure the costs beside the peers'; BENCH=name runs one benchmark
	scripts/install-packages build lab test bench
	$(MAKE) -j$(JOBS) all
	@set -e; for bench in tests/bench/bench_$(or $(BENCH),*).py; do $(PYTHON) $$bench; done

sanitized:
	$(MAKE) BUILD=build/sanitized CFLAGS='$(SANITIZE)' all unit-programs

fuzzers:
	$(MAKE) BUILD=build/fuzz CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' fuzz-programs

unit-programs: $(UNIT_TESTS)
fuzz-programs: $(FUZZERS)

$(BUILD)/tests/%.o: PROJECT_CFLAGS += -Itests

$(BUILD)/tests/support.a: $(UNIT_SUPPORT)
	@mkdir -p $(@D)
	rm -f $@
	$(AR) rcs $@ $^

# tests/support/allocation.c can make these fail.
WRAPPED := malloc calloc realloc reallocarray strdup strndup

$(UNIT_TESTS): %: %.o $(BUILD)/tests/support.a $(LIBRARY)
	$(LINK) -lcmocka -Wl,-u,__wrap_malloc $(WRAPPED:%=-Wl,--wrap=%)

$(FUZZERS): %: %.o $(BUILD)/tests/support.a $(LIBRARY)
	$(LINK) -lcmocka -fsanitize=fuzzer

# The lab builds these for its dom0.
$(LAB_PROGRAMS): %: %.o $(LIBRARY)
	$(LINK)

$(LAB_ASSEMBLY): $(BUILD)/%: %.S
	@mkdir -p $(@D)
	$(CC) -nostdlib -static -o $@ $<

lab-programs: $(LAB_PROGRAMS) $(LAB_ASSEMBLY)
	$(if $^,install -D -t $(DESTDIR)/usr/bin $^)
