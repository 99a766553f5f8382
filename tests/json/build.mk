# SPDX-License-Identifier: MIT
#
# The libFuzzer target for the import of JSON. tests/host/fuzz/run builds it.

JSON_FUZZ_OBJECTS := $(addprefix $(BUILD)/fuzz/,tests/json/fuzz.o tests/json/echo.o \
	$(patsubst %,userlib/src/json/%.o,cause decimal documents input parser shortest word))

$(JSON_FUZZ_OBJECTS): HOSTED_FLAGS := -Iuserlib/src
$(JSON_FUZZ_OBJECTS): FUZZ_FLAGS += -fsanitize=fuzzer-no-link
# RapidJSON 1.1.0 adds to a null pointer to see that its empty stack needs room.
$(BUILD)/fuzz/userlib/src/json/parser.o: FUZZ_FLAGS += -fno-sanitize=pointer-overflow

$(BUILD)/fuzz/%.o: %.cc
	$(call say,CXX)
	$(Q)$(FUZZ_CC) $(CPPFLAGS) $(filter-out -fno-semantic-%,$(CXXFLAGS)) $(FUZZ_FLAGS) -c -o $@ $<

$(BUILD)/fuzz/json: $(JSON_FUZZ_OBJECTS)
	$(call say,LD)
	$(Q)$(FUZZ_CC) $(LDFLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^
