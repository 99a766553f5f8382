# SPDX-License-Identifier: MIT
#
# Freestanding, so that it needs no 32-bit libraries. The kernel's x86 headers serve both widths.
# The linker for 32-bit Arm assumes 4 KiB pages, and with larger ones the segments would overlap.

CC32 ?= $(CC) -m32

guest-programs: $(BUILD)/tests/caller32

$(BUILD)/tests/caller32: tests/guest/compat/caller32.c uapi/shmgc.h
	$(call say,CC)
	$(Q)$(CC32) -O2 $(WARNINGS) -ffreestanding -fno-pie -fno-stack-protector -nostdlib -static \
		-Iuserlib/include -idirafter /usr/include/$(shell $(CC) -print-multiarch) \
		-Wl,-z,max-page-size=65536 -o $@ $<
