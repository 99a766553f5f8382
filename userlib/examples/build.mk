# SPDX-License-Identifier: MIT

all: $(BUILD)/examples/stack $(BUILD)/examples/raw

$(BUILD)/examples/stack: $(BUILD)/obj/userlib/examples/stack.o $(LIBSHMGC_SO)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $< $(LIBSHMGC_LINK)

$(BUILD)/examples/raw: $(BUILD)/obj/userlib/examples/raw.o
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $<
