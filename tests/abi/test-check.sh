#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2317 # functions are called through check
#
# A copy of tests/abi/check, with a probe that prints given facts, tells breaks from additions.
. tests/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
abi=$work/tests/abi
mkdir -p "$abi/probes" "$abi/record"
cp tests/abi/check "$abi"
printf '#!/bin/sh\ncat facts\n' >"$abi/probes/command.py"
chmod +x "$abi/probes/command.py"

# gives PATTERN FACT...: the pattern covers the output and the status.
gives() {
	pattern=$1
	shift
	printf '%s\n' "$@" >"$work/facts"
	matches "$("$abi/check" command 2>&1; echo "status $?")" "$pattern"
}

printf '%s\n' "a = 1" "size = at least 16" >"$work/facts"
check "--update writes a record" "$abi/check" --update command
check "the same facts pass" gives "*status 0" "a = 1" "size = at least 16"
check "a new fact passes" gives "*not recorded yet: b*status 0" "a = 1" "b = 2" "size = at least 16"
check "growth passes" gives "*status 0" "a = 1" "size = at least 128"
check "shrinking fails" gives "*size: was*not ok*status 1" "a = 1" "size = at least 8"
check "a changed value fails" gives "*a: was 1, is 2*not ok*status 1" "a = 2" "size = at least 16"
check "a lost fact fails" gives "*a: was 1, is gone*not ok*status 1" "size = at least 16"
check "--update names a break" matches "$("$abi/check" --update command)" "*breaking change: a:*"
finish
