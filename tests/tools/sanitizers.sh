#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2317 # functions are called through check
#
# Programs that are built with a sanitizer work with the ordinary library and the default arena.
. tests/tap.sh

# under SANITIZER PROGRAM
under() {
	tests/host/unrandomized "build/tests/tools/subject-$1" "$2"
}

for sanitizer in address thread memory; do
	check "$sanitizer: correct threads raise no alarm" ends 0 '' under $sanitizer threads
	check "$sanitizer: nor do the kernel's results" ends 0 '' under $sanitizer results
done
check "thread: a race on an object is found" \
	ends 66 '*ThreadSanitizer: data race*increment*' under thread race
check "address: a heap beyond the window works" ends 0 '' under address huge_heap
check "thread: there the error names arena_base" \
	ends 2 '*ThreadSanitizer may have reserved*arena_base*' under thread huge_heap
check "memory: there the error names arena_base" \
	ends 2 '*MemorySanitizer may have reserved*arena_base*' under memory huge_heap
check "memory: the arena that the manual gives has room for it" ends 0 '' \
	shmgc run --param arena_base=0x510000000000 --param arena_size=0x40000000000 -- \
	tests/host/unrandomized build/tests/tools/subject-memory huge_heap
check "thread: the manual's other arena works" ends 0 '' \
	shmgc run --param arena_base=0x100000000 --param arena_size=0x7f00000000 -- \
	tests/host/unrandomized build/tests/tools/subject-thread threads
finish
