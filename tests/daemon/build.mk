# SPDX-License-Identifier: MIT
#
# The daemon's own tests, which use the guest tests' harness, and the fuzzer of its protocol.

DAEMON_TESTS := $(addprefix $(BUILD)/tests/daemon/,protocol differences privileged)

test-programs: $(DAEMON_TESTS)

$(DAEMON_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/tests/guest/libtest.a $(LIBSHMGC_SO)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) $(LIBSHMGC_LINK)

# Every ioctl of the ABI, so that the fuzzer learns of new ones by itself.
$(BUILD)/fuzz/commands.inc: uapi/shmgc.h
	$(call say,GEN)
	$(Q)sed -n 's/^.define \(SHMGC_IOC_[A-Z_]*\) _IO.*/\1,/p' $< >$@

$(BUILD)/fuzz/tests/daemon/fuzz.o: $(BUILD)/fuzz/commands.inc
$(BUILD)/fuzz/tests/daemon/fuzz.o: override CPPFLAGS += -I$(BUILD)/fuzz
$(BUILD)/fuzz/daemon/server/%.o: FUZZ_FLAGS += -fsanitize=fuzzer-no-link

$(BUILD)/fuzz/wire: $(patsubst %.c,$(BUILD)/fuzz/%.o, \
		$(filter-out daemon/host/cgroup.c,$(SERVER_SOURCES)) tests/daemon/fuzz.c)
	$(call say,LD)
	$(Q)$(FUZZ_CC) $(LDFLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^
