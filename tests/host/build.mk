# SPDX-License-Identifier: MIT
#
# The native rig. build/host/VARIANT/libshmgc.a is the library and the module in one, and
# build/host/VARIANT/DIR/NAME is the program DIR/NAME.c linked with it. A program of several files
# lists the other objects, which are under build/host/VARIANT/ too, as prerequisites.

RIG_VARIANTS := opt asan tsan
RIG_FLAGS_opt :=
RIG_FLAGS_asan := -fsanitize=address,undefined -fno-sanitize-recover=all -DCONFIG_LOCKDEP
RIG_FLAGS_tsan := -fsanitize=thread -Wno-tsan -DCONFIG_LOCKDEP -DSHMGC__TSAN_SEES_ALL

RIG_SOURCES := $(filter-out daemon/host/memory.c,$(HOSTED_SOURCES)) \
	$(sort $(wildcard tests/host/rig/*.c))
RIG_LIBRARY_STEMS := $(filter-out userlib/src/base/sys,$(LIBSHMGC_STEMS))

$(GC_SOURCES:%.c=$(BUILD)/host/opt/%.o): override CFLAGS += $(GC_MACHINE_FLAGS)

define rig_variant
$(BUILD)/host/$(1)/%.o: %.c
	$$(call say,CC)
	$$(Q)$$(CC) $$(CPPFLAGS) $$(CFLAGS) $$(RIG_FLAGS_$(1)) -c -o $$@ $$<

$(BUILD)/host/$(1)/%.o: %.cc
	$$(call say,CXX)
	$$(Q)$$(CXX) $$(CPPFLAGS) $$(CXXFLAGS) $$(RIG_FLAGS_$(1)) -c -o $$@ $$<

$(patsubst %.c,$(BUILD)/host/$(1)/%.o,$(sort $(RIG_SOURCES) $(DAEMON_SOURCES))): \
	override CFLAGS += $(HOSTED_FLAGS)

# The module and the library have names in common, so the module keeps its own to itself.
$(BUILD)/host/$(1)/module.o: $(RIG_SOURCES:%.c=$(BUILD)/host/$(1)/%.o)
	$$(call say,LD)
	$$(Q)$$(LD) -r -o $$@ $$^ && objcopy --wildcard --keep-global-symbol='shmgc__sys_*' $$@

$(BUILD)/host/$(1)/libshmgc.a: $(BUILD)/host/$(1)/module.o \
		$(RIG_LIBRARY_STEMS:%=$(BUILD)/host/$(1)/%.o)
	$$(call say,AR)
	$$(Q)rm -f $$@ && $$(AR) qcs $$@ $$^

$(BUILD)/host/$(1)/%: $(BUILD)/host/$(1)/%.o $(BUILD)/host/$(1)/libshmgc.a
	$$(call say,LD)
	$$(Q)$$(CC) $$(LDFLAGS) $$(RIG_FLAGS_$(1)) -o $$@ $$(filter %.o,$$^) $$(filter %.a,$$^) \
		$$(LIBSHMGC_LIBS) $$(LDLIBS)
endef
$(foreach variant,$(RIG_VARIANTS),$(eval $(call rig_variant,$(variant))))

test-programs: $(BUILD)/host/asan/tests/host/stress $(BUILD)/host/tsan/tests/host/stress

test-programs: $(BUILD)/host/opt/tests/host/mutex
$(BUILD)/host/opt/tests/host/mutex.o: override CFLAGS += $(HOSTED_FLAGS)

# The daemon under AddressSanitizer and UBSan.
test-programs: $(BUILD)/host/asan/shmgcd
$(BUILD)/host/asan/shmgcd: $(DAEMON_SOURCES:%.c=$(BUILD)/host/asan/%.o)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) $(RIG_FLAGS_asan) -o $@ $^ -pthread
