# SPDX-License-Identifier: MIT

CLI_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard userlib/cli/*.c)))

all: $(BUILD)/bin/shmgc

$(BUILD)/bin/shmgc: $(CLI_OBJECTS) $(LIBSHMGC_SO)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $(CLI_OBJECTS) $(LIBSHMGC_LINK)
