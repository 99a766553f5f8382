# SPDX-License-Identifier: MIT
#
# The fuzzer of restoring. It has the library's coverage, and the rig's module for its heaps.

IMAGE_FUZZ_SOURCES = tests/images/fuzz.c $(filter userlib/src/image/%,$(LIBSHMGC_SOURCES))

$(BUILD)/fuzz/image-objects/%.o: %.c
	$(call say,CC)
	$(Q)$(FUZZ_CC) $(CPPFLAGS) -Iuserlib/src $(CFLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link \
		-c -o $@ $<

$(BUILD)/fuzz/image: $(IMAGE_FUZZ_SOURCES:%.c=$(BUILD)/fuzz/image-objects/%.o) \
		$(BUILD)/host/opt/libshmgc.a
	$(call say,LD)
	$(Q)$(FUZZ_CC) $(LDFLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBSHMGC_LIBS)
