# SPDX-License-Identifier: MIT

all: $(BUILD)/examples/stack $(BUILD)/examples/raw $(BUILD)/examples/gateway

$(BUILD)/examples/stack $(BUILD)/examples/gateway: $(BUILD)/examples/%: \
		$(BUILD)/obj/userlib/examples/%.o $(LIBSHMGC_SO)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $< $(LIBSHMGC_LINK)

$(BUILD)/examples/raw: $(BUILD)/obj/userlib/examples/raw.o
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $<
