# SPDX-License-Identifier: MIT
#
# libshmgc. A program links with $(LIBSHMGC_A) $(LIBSHMGC_LIBS), or depends on $(LIBSHMGC_SO)
# and links with $(LIBSHMGC_LINK).

version_part = $(shell sed -n 's/^.define SHMGC_VERSION_$(1) //p' userlib/include/shmgc/base.h)
LIBSHMGC_MAJOR := $(call version_part,MAJOR)
LIBSHMGC_VERSION := $(LIBSHMGC_MAJOR).$(call version_part,MINOR).$(call version_part,PATCH)

LIBSHMGC_SOURCES := $(sort $(shell find userlib/src -name '*.c'))
LIBSHMGC_CXX_SOURCES := $(sort $(shell find userlib/src -name '*.cc'))
LIBSHMGC_STEMS := $(basename $(LIBSHMGC_SOURCES) $(LIBSHMGC_CXX_SOURCES))
LIBSHMGC_OBJECTS := $(LIBSHMGC_STEMS:%=$(BUILD)/obj/%.o)
# The libraries that libshmgc itself needs.
LIBSHMGC_LIBS := -pthread

LIBSHMGC_A := $(BUILD)/libshmgc.a
LIBSHMGC_SO := $(BUILD)/libshmgc.so
LIBSHMGC_SONAME := libshmgc.so.$(LIBSHMGC_MAJOR)
LIBSHMGC_RPATH := -Wl,-rpath,$(abspath $(BUILD))
LIBSHMGC_LINK := -L$(BUILD) $(LIBSHMGC_RPATH) -lshmgc -pthread

# userlib/include/linux is a link to uapi/.
override CPPFLAGS += -Iuserlib/include
# The library's files include each other relative to userlib/src, wherever they are built.
$(addprefix %/,$(LIBSHMGC_STEMS:=.o)): override CPPFLAGS += -Iuserlib/src

# The C++ files wrap libraries that are only headers, and must need no C++ library themselves.
# Dragonbox installs its header in a folder that has its version in the name.
DRAGONBOX_INCLUDE ?= $(lastword $(sort $(wildcard /usr/include/dragonbox-* \
	/usr/local/include/dragonbox-*)))
$(addprefix %/,$(LIBSHMGC_CXX_SOURCES:.cc=.o)): override CXXFLAGS += -std=gnu++17 -fPIC \
	-fno-exceptions -fno-rtti -fno-semantic-interposition $(DRAGONBOX_INCLUDE:%=-isystem %)

.PHONY: library
all: library
library: $(LIBSHMGC_A) $(LIBSHMGC_SO) $(BUILD)/shmgc.pc ## build only the library

$(LIBSHMGC_OBJECTS): override CFLAGS += -fPIC -fno-semantic-interposition -Wmissing-prototypes

$(LIBSHMGC_A): $(LIBSHMGC_OBJECTS)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

# Never unloaded, since threads that exit later still run its destructor.
$(BUILD)/$(LIBSHMGC_SONAME): $(LIBSHMGC_OBJECTS) userlib/libshmgc.map
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -shared -o $@ -Wl,-soname,$(LIBSHMGC_SONAME) \
		-Wl,--version-script,userlib/libshmgc.map -Wl,-Bsymbolic-functions \
		-Wl,-z,nodelete $(LIBSHMGC_OBJECTS) $(LIBSHMGC_LIBS)

$(LIBSHMGC_SO): $(BUILD)/$(LIBSHMGC_SONAME)
	$(Q)ln -sf $(<F) $@

# $(call pkgconfig_text,INCLUDEDIR,LIBDIR,RPATH)
pkgconfig_text = sed -e '/^\#/d' -e 's|@INCLUDEDIR@|$(1)|' -e 's|@LIBDIR@|$(2)|' \
	-e 's|@RPATH@|$(3)|' -e 's|@VERSION@|$(LIBSHMGC_VERSION)|' \
	-e 's|@LIBS@|$(LIBSHMGC_LIBS)|' userlib/shmgc.pc.in

$(BUILD)/shmgc.pc: userlib/shmgc.pc.in userlib/build.mk userlib/include/shmgc/base.h
	$(call say,GEN)
	$(Q)$(call pkgconfig_text,$(abspath userlib/include),$(abspath $(BUILD)),$(LIBSHMGC_RPATH)) >$@
