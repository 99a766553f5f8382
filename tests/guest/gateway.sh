#!/bin/sh
# SPDX-License-Identifier: MIT
#
# The example gateway, at its own pace and then flat out, to see where its memory goes.
. tests/tap.sh

# run CHANGES PER-SECOND
run() {
	output=$(build/examples/gateway "$1" "$2")
	check "$1 changes at rate $2 succeed" [ $? = 0 ]
	printf '%s\n' "$output" | sed 's/^/# /'
	check "the stopped worker resumes with the table that it had" \
		matches "$output" "*worker 0 resumed with all routes as of change 0*"
	for worker in 2 3; do
		check "worker $worker is woken up to the last change" \
			matches "$output" "*worker $worker saw change $1 after [1-9]*"
	done
}

# peak FIELD FIRST LAST: the largest value in some of the 20 reports.
peak() {
	printf '%s\n' "$output" | grep '^change' | sed -n "$2,$3p" | cut -d ' ' -f "$1" |
		sort -n | tail -n 1
}

if [ "${SHMGC_SOAK-}" = 1 ]; then
	paced=3000 flat=2000000
else
	paced=60 flat=160000
fi
run $paced 50
run $flat 0
check "cycles run around the stopped worker" [ "$(peak 9 20 20)" -ge 5 ]
check "the changes allocate many times what is committed" \
	[ $(($(peak 6 20 20) - $(peak 6 1 1))) -ge $((4 * $(peak 3 1 20))) ]
# The peaks rise until the table shares nothing with the stopped worker's, after 50,000 changes.
check "memory levels off" [ "$(peak 3 15 20)" -le $(($(peak 3 1 14) * 11 / 10)) ]
finish
