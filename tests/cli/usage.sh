#!/bin/sh
# SPDX-License-Identifier: MIT
#
# What needs no module: the help, the manual and bad command lines.
# shellcheck disable=SC2317 # called through check

# shellcheck source=tests/tap.sh
. tests/tap.sh
shmgc=build/bin/shmgc
manual=$(sed 's/\\-/-/g' userlib/cli/shmgc.1)

is_documented() {
	usage=$($shmgc "$1" --help) && matches "$usage" "Usage: shmgc $1 *--json*" || return
	printf '%s\n' "$manual" | grep -Eq "^\.BI? $1( |$)" || return
	for option in $(echo "$usage" | grep -Eo '^ {6}--[a-z-]+' | grep -v usage); do
		matches "$manual" "*$option*" || return
	done
}

# refuses TEXT WORD...: the status is 2, and the message has the text.
refuses() {
	text=$1
	shift
	matches "$($shmgc "$@" 2>&1 || echo "status $?")" "*$text*status 2"
}

commands=$($shmgc --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
check "the help lists the commands" test "$(echo "$commands" | wc -l)" = 25
for command in $commands; do
	check "$command and its options are documented" is_documented "$command"
done

check "no command" refuses Usage
check "an unknown command" refuses "no command" frob
check "a missing operand" refuses "HEAP ROOT FILE" load heap
check "another command's option" refuses --pretty ls --pretty
check "rm with nothing to remove" refuses --all rm
check "rm with --all and a heap" refuses "not both" rm --all heap
check "set with nothing to set" refuses "nothing to set" set heap
for size in 4X -1 1e9 99999999999T 0 1023K ''; do
	check "the size '$size'" refuses "\"$size\"" create heap --max-size="$size"
done
check "a mode with execute bits" refuses mode set heap --mode 755
check "a time below the setting's unit" refuses "too short" set heap --patience 1us
check "a client that is not a number" refuses "whole number" evict heap 1x
finish
