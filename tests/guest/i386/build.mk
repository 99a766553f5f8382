# SPDX-License-Identifier: MIT
#
# Freestanding, so that it needs no 32-bit libraries. The kernel's x86 headers serve both widths.

test-programs: $(BUILD)/tests/caller32

$(BUILD)/tests/caller32: tests/guest/i386/caller32.c uapi/shmgc.h
	$(call say,CC)
	$(Q)$(CC) -m32 -O2 $(WARNINGS) -ffreestanding -fno-pie -fno-stack-protector -nostdlib -static \
		-Iuserlib/include -idirafter /usr/include/$(shell $(CC) -print-multiarch) -o $@ $<
