# SPDX-License-Identifier: MIT

.PHONY: models
models: ## check the Spin models of marking and stopping; SHMGC_SOAK=1 adds larger ones
	$(Q)tests/models/run
