# SPDX-License-Identifier: MIT

guest-programs: $(BUILD)/tests/cli/tenant $(BUILD)/tests/cli/newer_module.so

$(BUILD)/tests/cli/tenant: $(BUILD)/obj/tests/cli/tenant.o $(LIBSHMGC_SO)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $< $(LIBSHMGC_LINK)

$(BUILD)/tests/cli/newer_module.so: tests/cli/newer_module.c
	$(call say,CC)
	$(Q)$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -shared -fPIC -o $@ $<
