# SPDX-License-Identifier: MIT
# The code that protobuf-c generates for pprof's format.

PPROF := $(BUILD)/profiler/pprof.pb-c

$(PPROF).c $(PPROF).h &: src/profiler/pprof.proto
	@mkdir -p $(@D)
	protoc-c -I$(<D) --c_out=$(@D) $<

$(PPROF).o: $(PPROF).c $(PPROF).h Makefile
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/src/profiler/pprof-read.o $(BUILD)/src/profiler/pprof-write.o: $(PPROF).h
$(LIBRARY): $(PPROF).o
