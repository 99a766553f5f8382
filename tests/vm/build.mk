# SPDX-License-Identifier: MIT
#
# What guests run, built for arm64 under build/arm64/. Such a guest sees each folder of that in
# place of its namesake in build/.

ARM64_ROOT = $(shell tests/vm/arm64-root)
ARM64_SUFFIX = $(subst x86_64,aarch64,$(word 2,$(PYTHON_CONFIG)))

.PHONY: arm64 test-arm64

arm64: ## cross-build the library, the tools and the guests' tests under build/arm64/
	$(Q)scripts/install-deps arm64
	$(Q)$(MAKE) BUILD=$(BUILD)/arm64 CC='aarch64-linux-gnu-gcc -idirafter $(ARM64_ROOT)/usr/include' \
		CXX=aarch64-linux-gnu-g++ AR=aarch64-linux-gnu-ar CC32='arm-linux-gnueabihf-gcc -marm' \
		PYTHON_CONFIG='$(ARM64_ROOT)$(PYTHON_INCLUDE) $(ARM64_SUFFIX)' guest-programs

test-arm64: ## run the guest tests on Debian's arm64 kernel; KERNEL=arm64-16k has 16 KiB pages
	$(Q)tests/run --kernel $(or $(KERNEL),arm64) $(foreach suite,$(SUITES),'$(suite)')
