# SPDX-License-Identifier: MIT
#
# The libFuzzer target. tests/host/fuzz/run builds it, since only that needs clang.

FUZZ_CC ?= clang-14
FUZZ_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all -DCONFIG_LOCKDEP \
	-Wno-missing-field-initializers
FUZZ_SOURCES := $(GC_SOURCES) $(sort $(wildcard tests/host/fuzz/*.c))

.PHONY: fuzz
fuzz: ## fuzz the collector for TIME seconds, by default 60
	$(Q)tests/host/fuzz/run $(or $(TIME),60)

# Only the collector's coverage guides the search.
$(BUILD)/fuzz/kmod/%.o: FUZZ_FLAGS += -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp

$(BUILD)/fuzz/%.o: %.c
	$(call say,CC)
	$(Q)$(FUZZ_CC) $(CPPFLAGS) $(CFLAGS) $(GC_FLAGS) $(FUZZ_FLAGS) -c -o $@ $<

$(BUILD)/fuzz/collector: $(FUZZ_SOURCES:%.c=$(BUILD)/fuzz/%.o)
	$(call say,LD)
	$(Q)$(FUZZ_CC) $(LDFLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^
