# SPDX-License-Identifier: MIT
#
# Each part adds its rules in a build.mk of its own. Kbuild describes the module.

BUILD := build
KDIR ?= /lib/modules/$(shell uname -r)/build

CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
override CPPFLAGS += -D_GNU_SOURCE -MMD -MP
override CFLAGS += -std=gnu11 $(WARNINGS)
override CXXFLAGS += $(WARNINGS)

# In a recipe, $(call say,CC) names the step and makes the target's directory, and $(Q) hides
# a command unless V=1.
Q := $(if $(V),,@)
say = @mkdir -p $(@D) && printf '  %-7s %s\n' '$(1)' '$@'

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all guest-programs test-programs module test test-newest soak lint format clean help

all: ## build the library and the tools under build/
guest-programs: all
test-programs: guest-programs

$(BUILD)/obj/%.o: %.c
	$(call say,CC)
	$(Q)$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/obj/%.o: %.cc
	$(call say,CXX)
	$(Q)$(CXX) $(CPPFLAGS) $(CXXFLAGS) -c -o $@ $<

PARTS := $(sort $(shell find $(wildcard userlib daemon tests packaging) -name build.mk))
include $(filter userlib/build.mk,$(PARTS))
include $(filter-out userlib/build.mk,$(filter userlib/%,$(PARTS)))
include $(filter-out userlib/%,$(PARTS))
-include $(shell find $(BUILD) -path $(BUILD)/kmod -prune -o -name '*.d' -type f -print 2>/dev/null)

module: ## build the module for the running kernel, KDIR=dir or KERNEL=6.1|6.12|debug
	$(Q)scripts/build-module $(or $(KERNEL),$(KDIR))

test: ## run the tests and the linters; SUITES='a b*' picks some
	$(Q)tests/run $(foreach suite,$(SUITES),'$(suite)')

soak: ## run the long form of the tests
	$(Q)tests/run --soak $(foreach suite,$(SUITES),'$(suite)')

test-newest: ## run the guest tests on the newest kernel in Debian's backports
	$(Q)tests/run --kernel newest $(foreach suite,$(SUITES),'$(suite)')

lint: ## run the linters; FILES='a.c b.py' picks some files
	$(Q)scripts/lint $(FILES)

format: ## reformat the C sources, or FILES
	$(Q)scripts/lint --format $(FILES)

clean: ## remove build/
	$(Q)rm -rf $(BUILD)

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 12
