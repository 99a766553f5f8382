# SPDX-License-Identifier: MIT
#
# The native rig. build/host/VARIANT/libshmgc.a is the library and the collector in one, and
# build/host/VARIANT/DIR/NAME is the program DIR/NAME.c linked with it. A program of several files
# lists the other objects, which are under build/host/VARIANT/ too, as prerequisites.

RIG_VARIANTS := opt asan tsan
RIG_FLAGS_opt :=
RIG_FLAGS_asan := -fsanitize=address,undefined -fno-sanitize-recover=all -DCONFIG_LOCKDEP
RIG_FLAGS_tsan := -fsanitize=thread -Wno-tsan -DCONFIG_LOCKDEP

GC_SOURCES := $(sort $(wildcard kmod/gc/*/*.c)) tests/host/kernel.c
RIG_SOURCES := $(GC_SOURCES) $(sort $(wildcard tests/host/rig/*.c))
RIG_LIBRARY_SOURCES := $(filter-out userlib/src/base/sys.c,$(LIBSHMGC_SOURCES))

# The kernel's dialect of C. On x86-64 it has popcnt, and no vector registers.
GC_FLAGS := -I. -Ikmod -Itests/host/include -fno-strict-aliasing -fno-strict-overflow \
	-fno-delete-null-pointer-checks -Wno-unused-parameter -Wno-sign-compare
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
$(GC_SOURCES:%.c=$(BUILD)/host/opt/%.o): override CFLAGS += -mpopcnt -mgeneral-regs-only
endif

define rig_variant
$(BUILD)/host/$(1)/%.o: %.c
	$$(call say,CC)
	$$(Q)$$(CC) $$(CPPFLAGS) $$(CFLAGS) $$(RIG_FLAGS_$(1)) -c -o $$@ $$<

$(RIG_SOURCES:%.c=$(BUILD)/host/$(1)/%.o): override CFLAGS += $(GC_FLAGS)

$(BUILD)/host/$(1)/libshmgc.a: \
		$(patsubst %.c,$(BUILD)/host/$(1)/%.o,$(RIG_SOURCES) $(RIG_LIBRARY_SOURCES))
	$$(call say,AR)
	$$(Q)rm -f $$@ && $$(AR) qcs $$@ $$^

$(BUILD)/host/$(1)/%: $(BUILD)/host/$(1)/%.o $(BUILD)/host/$(1)/libshmgc.a
	$$(call say,LD)
	$$(Q)$$(CC) $$(LDFLAGS) $$(RIG_FLAGS_$(1)) -o $$@ $$(filter %.o,$$^) $$(filter %.a,$$^) \
		$$(LIBSHMGC_LIBS) $$(LDLIBS)
endef
$(foreach variant,$(RIG_VARIANTS),$(eval $(call rig_variant,$(variant))))

test-programs: $(BUILD)/host/asan/tests/host/stress $(BUILD)/host/tsan/tests/host/stress
