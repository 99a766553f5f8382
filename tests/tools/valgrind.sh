#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2317 # functions are called through check
#
# Valgrind finds nothing in a correct program, and its leak check does not read the heap.
. tests/tap.sh

memcheck() {
	valgrind --error-exitcode=9 --leak-check=full "$@"
}

# The heap's mappings alone would be 8 GiB. With -v, Valgrind says how much it has read.
finds_leak_quickly() {
	report=$(memcheck -v build/tests/tools/subject-plain leak 2>&1)
	checked=$(echo "$report" | sed -n 's/.*== Checked \(.*\) bytes/\1/p' | tr -d ,)
	echo "# checked ${checked:-no} bytes"
	matches "$report" '*definitely lost: 1,234 bytes*ERROR SUMMARY: 1 errors*' &&
		! matches "$report" '*Skipped*' && [ "$checked" -lt 16000000 ]
}

check "a program and its child raise no alarm" \
	ends 0 '' memcheck -q build/tests/tools/subject-plain results
check "a leak is found, without reading the heap" finds_leak_quickly
if [ -n "${SHMGC_SOCKET-}" ]; then
	status=2 says='*SHMGC_DEBUG does not work under Valgrind*'
else
	status=0 says=''
fi
check "the checking mode works on the module, and is refused on the daemon" \
	ends $status "$says" env SHMGC_DEBUG=1 valgrind -q build/tests/tools/subject-plain leak
finish
