# SPDX-License-Identifier: MIT
# Format and static checks. Code in hypervisor/ follows Xen's style, and has a format of its own.

C_FILES = $(shell find src tests -name '*.[ch]')
JS_FILES = $(wildcard src/exporter/web/*.js)
SHELL_FILES = $(shell git ls-files -co --exclude-standard | xargs awk \
	'FNR == 1 && /^\#(!.*sh$$| shellcheck shell)/ { print FILENAME } { nextfile }')
TIDY_STAMPS = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)) $(PMU_DIR)/account.c)

.PHONY: lint tidy format

lint: ## Check format, and run clang-tidy, shellcheck and ruff
	scripts/install-packages build test lint
	clang-format --dry-run --Werror $(C_FILES) $(JS_FILES)
	shellcheck -x $(SHELL_FILES)
	scripts/ruff check tests
	scripts/ruff format --check tests
	@! grep -rnE '.{80}|[[:space:]]$$' --include='*.[ch]' hypervisor
	$(MAKE) -j$(JOBS) tidy

format: ## Rewrite C, JavaScript and Python files in the house format
	clang-format -i $(C_FILES) $(JS_FILES)
	scripts/ruff format tests

tidy: $(TIDY_STAMPS)

$(BUILD)/tidy/%.c.ok: %.c $(BUILD)/%.o .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(PROJECT_CFLAGS) -Itests 2>/dev/null
	@touch $@
