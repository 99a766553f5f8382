# SPDX-License-Identifier: MIT
#
# Each tests/guest/NAME.c becomes build/tests/NAME, linked with what it uses of lib/.

GUEST_TESTS := $(patsubst tests/guest/%.c,$(BUILD)/tests/%,$(wildcard tests/guest/*.c))
GUEST_LIB := $(BUILD)/obj/tests/guest/libtest.a

guest-programs: $(GUEST_TESTS)

$(GUEST_LIB): $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/guest/lib/*.c))
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(GUEST_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/tests/guest/%.o $(GUEST_LIB) $(LIBSHMGC_SO)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $(filter %.o,$^) $(GUEST_LIB) $(LIBSHMGC_LINK)

# The graph test also runs on the native rig.
test-programs: $(BUILD)/host/asan/tests/guest/graph
$(BUILD)/host/asan/tests/guest/graph: $(patsubst %,$(BUILD)/host/asan/tests/guest/lib/%.o, \
	check graph heap model process random runner sysfs wire)

# This test also saves the demo's index.
$(BUILD)/tests/images_live: $(BUILD)/obj/userlib/examples/wordindex/index.o
