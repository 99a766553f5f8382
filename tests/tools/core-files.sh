#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2317 # functions are called through check
# shellcheck disable=SC2016 # gdb's variables
#
# A core file has the heap's objects or lacks their addresses, and never shows zeroes for them.
. tests/tap.sh

top=$PWD
subject=$top/build/tests/tools/subject-plain
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
install -D userlib/libshmgc-gdb.py "$work/scripts/$(realpath build/libshmgc.so.1)-gdb.py"
cd "$work" || exit

case $(cat /proc/sys/kernel/core_pattern) in
core*) ;;
*) echo "# this needs a kernel.core_pattern that starts with 'core'" ;;
esac

# with FILTER COMMAND...
with() {
	sh -c 'ulimit -c unlimited && ulimit -s 1024 &&
		echo "$0" >/proc/self/coredump_filter && exec "$@"' "$@"
}

# shows STATUS PATTERN FILTER COMMAND...: the core is small, and gdb prints what matches.
shows() {
	status=$1 pattern=$2
	shift 2
	rm -f core*
	ends "$status" '*' with "$@" && [ "$(stat -c %s core*)" -lt 200000000 ] &&
		ends 0 "$pattern" gdb -nx -batch -readnever -iex "set auto-load safe-path $work" \
			-iex "set auto-load scripts-directory $scripts" \
			-ex 'p $_siginfo._sifields._sigfault.si_addr' \
			-ex 'p (*(long **)&small)[1]' -ex 'p (*(long **)&large)[1]' \
			-ex 'p/d (*(char **)&large)[16 + 1048575]' \
			-ex 'p (*(long **)&uncommitted)[1]' -ex 'bt 1' "$subject" core*
}

absent='Cannot access memory at address 0x????????????'
nothing="$absent?$absent?$absent?$absent"
objects="= 42?\$3 = 43?\$4 = 44?$absent"
fault='signal SIGSEGV*(void ?) 0x18'

scripts=/nonexistent
check "by default the heap is absent, and the crash is the program's" \
	shows 139 "*$fault?$nothing?#0*crash ()*" 0x33 "$subject" crash
check "coredump_filter asks for the objects" shows 139 "*$fault*$objects*" 0x3b "$subject" crash
check "the checking mode keeps them, even outside a section" \
	shows 134 "*$objects*" 0x33 env SHMGC_DEBUG=1 "$subject" use_after_leave
check "so does a stack overflow" shows 139 "*$objects*" 0x33 env SHMGC_DEBUG=1 "$subject" overflow_stack
check "other threads do not get in the way" \
	shows 134 "*signal SIGABRT*$objects*" 0x3b "$subject" abort_among_threads
check "nor does the program's handler of their faults" \
	shows 134 "*signal SIGABRT*$objects*" 0x3b "$subject" abort_beside_a_fault_handler
check "their newest objects are there" \
	shows 134 "*signal SIGABRT*$objects*" 0x3b "$subject" abort_beside_an_allocator
check "a program's own handler can ask for the same" \
	shows 139 "*$objects*" 0x3b "$subject" own_handler
scripts=$work/scripts
check "if it does not, gdb's script hides the heap" \
	shows 139 "*$fault*$nothing?#0*crash ()*" 0x3b "$subject" own_handler_alone
check "but not the objects that a core has" shows 139 "*$objects*" 0x3b "$subject" crash
check "nobody waits for a process that dumps core" \
	ends 0 '1 client, 0 frozen' with 0x3b "$subject" collect_during_dump
check "it keeps its locks until it has ended" ends 0 held with 0x33 "$subject" lock_during_dump
check "and its jobs" ends 0 held with 0x33 "$subject" job_during_dump
check "a later handler of SIGQUIT may call the library's" ends 0 '' with 0x33 "$subject" chained_quit
subject=$top/build/tests/tools/subject-address
scripts=/nonexistent
check "AddressSanitizer may unmap its shadow before it aborts" shows 134 "*$objects*" 0x3b \
	env ASAN_OPTIONS=abort_on_error=1:disable_coredump=0:unmap_shadow_on_exit=1:symbolize=0 \
	"$top/tests/host/unrandomized" "$subject" crash
finish
