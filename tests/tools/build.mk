# SPDX-License-Identifier: MIT
#
# One program, as a user would build it for each tool. The library is the ordinary one.

TOOL_PROGRAMS := $(addprefix $(BUILD)/tests/tools/subject-,plain address thread memory)

test-programs: $(TOOL_PROGRAMS) $(BUILD)/tests/tools/placement

$(BUILD)/tests/tools/subject-memory: private CC := clang-14
$(TOOL_PROGRAMS): $(BUILD)/tests/tools/subject-%: tests/tools/subject.c $(LIBSHMGC_SO)
	$(call say,CC)
	$(Q)$(CC) $(CPPFLAGS) $(CFLAGS) -O1 $(filter-out %=plain,-fsanitize=$*) $(LDFLAGS) -o $@ $< \
		$(LIBSHMGC_LINK)

$(BUILD)/obj/tests/tools/placement.o: override CFLAGS += $(HOSTED_FLAGS)
$(BUILD)/tests/tools/placement: $(BUILD)/obj/tests/tools/placement.o
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $<
