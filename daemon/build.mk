# SPDX-License-Identifier: GPL-2.0
#
# shmgcd. The native rig and the fuzzers build parts of it too, with other flags.

GC_SOURCES := $(sort $(wildcard kmod/gc/*/*.c))
# The module without what only a kernel can do, and what takes the place of that.
HOSTED_SOURCES := $(GC_SOURCES) $(filter-out kmod/files/mapping.c,$(sort $(wildcard \
	$(addsuffix /*.c,kmod/base kmod/core kmod/services kmod/files daemon/kernel daemon/host))))
SERVER_SOURCES := $(HOSTED_SOURCES) $(sort $(wildcard daemon/server/*.c))
DAEMON_SOURCES := $(SERVER_SOURCES) $(sort $(wildcard daemon/program/*.c))

MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
# The largest that a kernel of the machine can have, so that one build serves them all.
HOST_PAGE_SIZE ?= $(if $(filter x86_64,$(MACHINE)),4096,65536)

# The kernel's dialect of C. A header in daemon/host/ hides its namesake in kmod/host/.
HOSTED_FLAGS := -I. -Idaemon -Ikmod -Idaemon/include -include linux/prelude.h \
	-DHOST_PAGE_SIZE=$(HOST_PAGE_SIZE) -DSHMGCD_VERSION='"$(LIBSHMGC_VERSION)"' \
	-fno-strict-aliasing -fno-strict-overflow -fno-delete-null-pointer-checks \
	-Wno-unused-parameter -Wno-sign-compare -Wno-missing-field-initializers
# On x86-64 the kernel has popcnt, and no vector registers.
GC_MACHINE_FLAGS := $(if $(filter x86_64,$(MACHINE)),-mpopcnt -mgeneral-regs-only)

DAEMON_OBJECTS := $(DAEMON_SOURCES:%.c=$(BUILD)/obj/%.o)
$(DAEMON_OBJECTS): override CFLAGS += $(HOSTED_FLAGS)
$(GC_SOURCES:%.c=$(BUILD)/obj/%.o): override CFLAGS += $(GC_MACHINE_FLAGS)

all: $(BUILD)/bin/shmgcd

$(BUILD)/bin/shmgcd: $(DAEMON_OBJECTS)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $^ -pthread
