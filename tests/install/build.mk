# SPDX-License-Identifier: MIT

.PHONY: test-install
test-install: ## as root: install the last commit in a clean Debian, and use it in guests
	$(Q)tests/install/run
