# SPDX-License-Identifier: MIT

LIBRARY_TESTS := $(BUILD)/tests/misuse $(BUILD)/tests/design-example

guest-programs: $(LIBRARY_TESTS) $(BUILD)/tests/cxx

$(LIBRARY_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/tests/library/%.o $(LIBSHMGC_SO)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $< $(LIBSHMGC_LINK)

$(BUILD)/tests/cxx: tests/library/cxx.cc $(LIBSHMGC_SO)
	$(call say,CXX)
	$(Q)$(CXX) $(CPPFLAGS) $(CXXFLAGS) $(LDFLAGS) -o $@ $< $(LIBSHMGC_LINK)
