# SPDX-License-Identifier: MIT

guest-programs: $(BUILD)/manual/stamp

$(BUILD)/manual/stamp: README.md docs $(wildcard docs/*.md tests/manual/pages/*) \
		tests/manual/compile tests/manual/blocks.py $(LIBSHMGC_SO) $(BUILD)/shmgc.pc
	$(call say,MANUAL)
	$(Q)CC='$(CC)' BUILD=$(BUILD) tests/manual/compile && touch $@
