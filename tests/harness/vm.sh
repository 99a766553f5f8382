#!/bin/sh
# SPDX-License-Identifier: MIT
#
# tests/vm/run passes on what the command does, and notices what the kernel does.
# shellcheck disable=SC2016 # the guest expands these
. tests/tap.sh

run=$PWD/tests/vm/run
work=$(mktemp -d /tmp/shmgc-test-XXXXXX)
trap 'rm -rf "$work"' EXIT
# Whatever a first build prints must not be taken for the guest's output.
scripts/build-module 6.12 >/dev/null || exit
cd "$work" || exit

guest() {
	"$run" --no-build --cpus 1 --memory 512M "$@" >out 2>err
	status=$?
}

head -c 1000000 /dev/urandom >data
odd="a  'b' \"c\" \$d \\ *
é$(printf '\377')"
SHMGC_WORD=$odd guest -- sh -c \
	'sleep 999 & cat data; printf "%s|" "$@" "$SHMGC_WORD" >/dev/stderr; : >new; exit 7' \
	sh "$odd" ""
check "the status is the command's" test $status = 7
check "stdout is exact, from a host file under /tmp" cmp out data
check "stderr is apart; arguments and variables are exact" test "$(cat err)" = "$odd||$odd|"
check "writes stay in the guest" test ! -e new

guest -- sh -c 'echo "<4>WARNING: CPU: 0 PID: 1 at planted" >/dev/kmsg'
check "a warning fails and is shown" matches "$status $(cat err)" '125 *WARNING*planted*'

guest -- sh -c 'echo c >/proc/sysrq-trigger'
check "a panic fails and is shown" matches "$status $(cat err)" '125 *Kernel panic*'

guest --timeout 1 -- sleep 999
check "a time-out fails" matches "$status $(cat err)" '124 *timed out*'
finish
