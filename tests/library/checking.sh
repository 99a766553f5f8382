#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2317 # functions are called through check
#
# usage: tests/library/checking.sh PROGRAM
#
# The checking mode catches each program of misuse.c, and leaves the correct ones alone.
. tests/tap.sh

misuse=$1

# gives SETTING PROGRAM STATUS PATTERN
gives() {
	ends "$3" "$4" env "SHMGC_DEBUG=$1" "$misuse" "$2"
}

caught() {
	check "$1" gives 1 "$1" 134 "shmgc: misuse\[*\]: $2*"
}

next='field "next" of the "node"'
value='field "value" of the "node"'

caught no_barrier "reference stored without the barrier: $next"
caught no_barrier_on_dirty_card \
	'reference stored without the barrier: field "rows?0?.node" (element 3) of the "table"'
caught no_barrier_beside_a_writer "reference stored without the barrier: $next*another writer"
for program in idle_writer own_pin; do
	caught "no_barrier_beside_an_$program" 'reference stored without the barrier: *section; use'
done
caught interior "interior pointer: *stored in $next*points to $value"
caught from_malloc "foreign pointer: *stored in $next*malloc"
caught malloc_in_root 'foreign pointer: *stored in a root*malloc'
caught interior_in_handle "interior pointer: *stored in a handle, points to $value"
caught other_heap "foreign pointer: *stored in $next*another heap"
caught dangling 'dangling pointer: *stored in a root'
caught undeclared_reference "store to something other than a reference: $value"
caught unlisted_pointer 'pointer in an unlisted field: offset 0 of the "text"*point to the "node"'
overrun='write past the end of an object: offset'
for program in last_object then_allocate new_header young_header old_header; do
	caught "overrun_$program" "$overrun 24 of the \"text\" at *, which has 24 bytes"
done
caught overrun_padding "$overrun 21 of the \"text\" at *, which has 21 bytes"
caught overrun_large_object "$overrun 1048592 of the \"text\""
caught store_outside_heap 'store outside the heap'
caught read_after_leave "pointer used after leave: $value"
caught section_after_leave 'section used after leave'
caught other_threads_section "another thread's section"
caught stale_handle 'stale handle'
case $misuse in
*/musl/*) echo '# musl does not tell the library how a program exits' ;;
*) caught open_at_exit 'section left open: the program ends' ;;
esac
caught open_at_thread_exit 'section left open: a thread ends'
caught open_at_close 'section left open: heap * is closed'
caught unbalanced_leave 'unbalanced leave'

check "a pin makes an access right, while it lasts" \
	gives 1 read_after_unpin 134 "pinned 42*pointer used after leave: $value*"
check "an address may be kept as bytes" gives 1 listed_address 0 ''
check "reused memory raises no alarm" gives 1 reuse_memory 0 ''
for program in page open_page pinned_page uncopied_page peeked_page with_the_dead; do
	check "another writer's proper store raises none: $program" gives 1 "shared_$program" 0 ''
done
check "nothing is checked unless asked" gives 0 no_barrier 0 ''
check "an unknown setting is refused" gives yes correct 2 '*SHMGC_DEBUG is "yes"*'
check "other crashes stay crashes" gives 1 own_crash 139 '*'
check "a failing exit may come inside a section" gives 1 fail_in_section 7 ''
check "correct processes and threads raise no alarm" gives 1 correct 0 '300 nodes, moved little'
check "nor under stress, which moves their objects" gives stress correct 0 '300 nodes, moved often'
finish
