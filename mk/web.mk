# SPDX-License-Identifier: MIT
# The live page. The compiler's dependency files miss what the assembler includes.

$(BUILD)/src/exporter/web.o: $(wildcard src/exporter/web/*)
