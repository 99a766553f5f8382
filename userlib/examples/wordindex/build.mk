# SPDX-License-Identifier: MIT

all: $(BUILD)/examples/wordindex

$(BUILD)/examples/wordindex: $(addprefix $(BUILD)/obj/userlib/examples/wordindex/,main.o index.o) \
		$(LIBSHMGC_SO)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIBSHMGC_LINK)

.PHONY: demo
demo: ## in a guest, index the files under INPUT=dir and count those with WORDS='a b'
	$(Q)userlib/examples/wordindex/demo
