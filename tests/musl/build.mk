# SPDX-License-Identifier: MIT
#
# The library and its tests, built with musl under build/musl/. The daemon stays glibc's.

MUSL_BUILD := $(BUILD)/musl

.PHONY: musl test-musl

# musl-gcc looks only at musl's own headers. The C++ files need no C++ library, so g++ builds them.
$(MUSL_BUILD)/include:
	$(call say,GEN)
	$(Q)mkdir $@ && ln -s /usr/include/linux /usr/include/asm-generic /usr/include/xxhash.h \
		/usr/include/$$($(CC) -print-multiarch)/asm $@

musl: | $(MUSL_BUILD)/include ## build the library with musl-gcc, under build/musl/
	$(Q)$(MAKE) BUILD=$(MUSL_BUILD) CC='musl-gcc -idirafter $(MUSL_BUILD)/include' LIBC=musl \
		library $(MUSL_PROGRAMS)

test-musl: ## run the library's suites with musl; SUITES='a b*' picks some
	$(Q)tests/run --musl $(foreach suite,$(SUITES),'$(suite)')

guest-programs: $(BUILD)/tests/dlopen
$(BUILD)/tests/dlopen: $(BUILD)/obj/tests/musl/dlopen.o | $(LIBSHMGC_SO)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $< $(LIBSHMGC_RPATH) -pthread

# musl runs no .preinit_array, so only a static link lets their handlers be the older ones.
ifeq ($(LIBC),musl)
$(BUILD)/tests/forks $(BUILD)/tests/fork_handlers: $(LIBSHMGC_A)
$(BUILD)/tests/forks $(BUILD)/tests/fork_handlers: private LIBSHMGC_LINK := $(LIBSHMGC_A)
endif
