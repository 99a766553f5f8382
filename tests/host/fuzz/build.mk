# SPDX-License-Identifier: MIT
#
# The libFuzzer target. tests/host/fuzz/run builds it, since only that needs clang.

FUZZ_CC ?= clang-14
FUZZ_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all -DCONFIG_LOCKDEP \
	-Wno-c2x-extensions -DSHMGC_TRACE_STEP_UNITS=8 -DSHMGC_ALLOWANCE_MIN_US=1U
FUZZ_SOURCES := $(GC_SOURCES) daemon/kernel/base.c $(sort $(wildcard tests/host/fuzz/*.c))

.PHONY: fuzz
fuzz: ## fuzz the collector, or TARGET=wire, json or image, for TIME seconds
	$(Q)tests/host/fuzz/run $(or $(TIME),60) $(TARGET)

# The module's coverage guides the search.
$(BUILD)/fuzz/kmod/%.o: FUZZ_FLAGS += -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp

$(BUILD)/fuzz/%.o: %.c
	$(call say,CC)
	$(Q)$(FUZZ_CC) $(CPPFLAGS) $(CFLAGS) $(HOSTED_FLAGS) $(FUZZ_FLAGS) -c -o $@ $<

$(BUILD)/fuzz/collector: $(FUZZ_SOURCES:%.c=$(BUILD)/fuzz/%.o)
	$(call say,LD)
	$(Q)$(FUZZ_CC) $(LDFLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^
