# SPDX-License-Identifier: MIT
#
# The Python package, built into build/python if $(PYTHON) has its headers.

PYTHON ?= /usr/bin/python3
PYTHON_CONFIG := $(shell $(PYTHON) -I -c 'import sysconfig as s; \
	print(s.get_path("include"), s.get_config_var("EXT_SUFFIX"))' 2>/dev/null)
PYTHON_INCLUDE := $(word 1,$(PYTHON_CONFIG))
PYTHON_PACKAGE := $(BUILD)/python/shmgc
PYTHON_EXTENSION := $(PYTHON_PACKAGE)/_shmgc$(word 2,$(PYTHON_CONFIG))
PYTHON_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard userlib/python/src/*.c))
PYTHON_FILES := $(patsubst userlib/%,$(BUILD)/%, \
	$(wildcard $(addprefix userlib/python/shmgc/,*.py *.pyi py.typed)))

.PHONY: python
python: $(PYTHON_EXTENSION) $(PYTHON_FILES)
ifneq ($(wildcard $(PYTHON_INCLUDE)/Python.h),)
all: python
endif

$(PYTHON_OBJECTS): override CPPFLAGS += -I$(PYTHON_INCLUDE) -DNDEBUG
$(PYTHON_OBJECTS): override CFLAGS += -fPIC -fno-plt -fvisibility=hidden

$(PYTHON_EXTENSION): $(PYTHON_OBJECTS) $(LIBSHMGC_SO)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -shared -o $@ $(PYTHON_OBJECTS) $(LIBSHMGC_LINK)

# Compiled here, since a guest cannot write to build/.
$(PYTHON_PACKAGE)/%: userlib/python/shmgc/%
	$(call say,PY)
	$(Q)cp $< $@ $(if $(filter %.py,$@),&& $(PYTHON) -I -m py_compile $@)
