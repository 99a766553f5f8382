#!/bin/sh
# SPDX-License-Identifier: MIT
#
# For a guest of two CPUs whose command line sets the second apart.
. tests/tap.sh

check "cycles run" matches "$(build/tests/cpus 'small_heap*' && echo passed)" "*passed"
check "the CPU's collector does no work" \
	[ "$(cat /sys/kernel/shmgc/collectors/1/marked_objects)" = 0 ]
check "its thread keeps off the CPU" \
	grep -q '^Cpus_allowed_list:.0$' "/proc/$(pgrep -x shmgc/1)/status"
finish
