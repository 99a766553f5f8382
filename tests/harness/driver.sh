#!/bin/sh
# SPDX-License-Identifier: MIT
#
# tests/run counts as a pass only what did pass.
. tests/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

drive() {
	tests/run --no-build --suites "$work/suites" --logs "$work" >"$work/out" 2>&1
	result="$? $(tail -n 1 "$work/out")"
}

# expect NAME RESULT COMMAND
expect() {
	printf '[a]\nwhere = host\ntimeout = 2\ncommand = %s\n' "$3" >"$work/suites"
	drive
	check "$1" test "$result" = "$2"
}

expect "passes are counted" "0 2 passed, 0 failed" 'echo 1..2; echo ok 1; echo ok 2'
expect "a failed case" "1 1 passed, 1 failed" 'echo 1..2; echo ok 1; echo not ok 2'
expect "a skipped case" "1 0 passed, 1 failed" 'echo 1..1; echo "ok 1 # SKIP"'
expect "no plan" "1 1 passed, 1 failed" 'echo ok 1'
expect "an empty plan" "1 0 passed, 1 failed" 'echo 1..0'
expect "a short count" "1 1 passed, 1 failed" 'echo 1..2; echo ok 1'
expect "a bad status" "1 1 passed, 1 failed" 'echo 1..1; echo ok 1; exit 3'
expect "a time-out" "1 1 passed, 1 failed" 'echo 1..1; echo ok 1; sleep 99'

scripts/build-module 6.12 >/dev/null || exit
cat >"$work/suites" <<EOF
[DEFAULT]
where = 6.12
vm = --cpus 1 --memory 512M
[hangs]
timeout = 3
command = sleep 999
[warns]
command = echo 1..1; echo ok 1; echo '<4>WARNING: planted' >/dev/kmsg
EOF
drive
check "a hang spares the next suite, and a warning fails" test "$result" = "1 1 passed, 2 failed"
check "a hang shows where tasks wait" grep -q nanosleep "$work/out"
finish
