# SPDX-License-Identifier: MIT

ABI_FORMATS := $(BUILD)/host/asan/tests/abi/probes/formats
ABI_PROBES := $(ABI_FORMATS) $(BUILD)/tests/abi-inline

test-programs: $(ABI_PROBES)

$(ABI_FORMATS): LDLIBS += -Wl,--wrap=getentropy,--wrap=clock_gettime

$(BUILD)/tests/abi-inline: $(BUILD)/obj/tests/abi/probes/inline.o
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $^

.PHONY: abi-record
abi-record: all $(ABI_PROBES) $(BUILD)/tests/cli/tenant ## rewrite the record of the interfaces in tests/abi/record/
	$(Q)scripts/install-deps test
	$(Q)tests/abi/check --update
