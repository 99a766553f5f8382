# SPDX-License-Identifier: MIT

guest-programs: python $(BUILD)/tests/python-peer
test-programs: $(BUILD)/tests/python-compiled

$(BUILD)/tests/python-peer: $(BUILD)/obj/tests/python/peer.o $(LIBSHMGC_SO)
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) -o $@ $< $(LIBSHMGC_LINK)

# Compiling is slow in a guest, and its results are not kept. Collecting the tests here compiles
# them, and a test that cannot be collected is reported by the guest.
$(BUILD)/tests/python-compiled: $(wildcard tests/python/*.py) | python
	$(call say,PY)
	$(Q)env -u PYTHONDONTWRITEBYTECODE PYTHONPATH=$(abspath $(BUILD))/python \
		tests/python/run --collect-only >$@ 2>&1 || :

.PHONY: test-python-versions
test-python-versions: all $(BUILD)/tests/python-peer ## run the Python suite on 3.9 and the newest release
	$(Q)scripts/install-deps test
	$(Q)tests/python/versions
