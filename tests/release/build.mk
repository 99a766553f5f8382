# SPDX-License-Identifier: MIT
#
# Release 1.0.0's headers and static library, from the repository's history, for the tests of
# compatibility. A program compiles with -I$(RELEASE)/include, and links with $(RELEASE)/libshmgc.a.
# That release parsed JSON with yajl, which is why the tests need its headers.

RELEASE := $(BUILD)/release
RELEASE_COMMIT := 8e3adf5

$(RELEASE)/tree/Makefile:
	$(call say,GIT)
	$(Q)git archive -o $(RELEASE)/tree.tar $(RELEASE_COMMIT)
	$(Q)tar -xmf $(RELEASE)/tree.tar -C $(@D) && rm $(RELEASE)/tree.tar
	$(Q)ln -sfn tree/userlib/include $(RELEASE)/include

$(RELEASE)/libshmgc.a: $(RELEASE)/tree/Makefile
	$(Q)$(MAKE) -s -C $(<D) BUILD=build build/libshmgc.a build/obj/tests/guest/libtest.a \
		build/obj/tests/guest/graph.o >/dev/null
	$(call say,CP)
	$(Q)cp $(<D)/build/libshmgc.a $@

# That release's own graph test, with its inline paths and nothing of today's library.
guest-programs: $(RELEASE)/graph
$(RELEASE)/graph: $(RELEASE)/libshmgc.a
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $(addprefix $(RELEASE)/tree/build/obj/tests/guest/,graph.o libtest.a) \
		$< -pthread

# What tests/guest/migration.c runs to have that release fill a heap.
$(BUILD)/tests/migration: | $(RELEASE)/old_tables
$(RELEASE)/old_tables: tests/release/old_tables.c tests/release/old_tables.h $(RELEASE)/libshmgc.a
	$(call say,CC)
	$(Q)$(CC) -I$(RELEASE)/include $(CFLAGS) $(LDFLAGS) -o $@ $< $(RELEASE)/libshmgc.a -pthread
