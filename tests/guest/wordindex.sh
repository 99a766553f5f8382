#!/bin/sh
# SPDX-License-Identifier: MIT
#
# The demo's program against grep.
# shellcheck disable=SC2317 # called through check
. tests/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Root, but bound by the modes of files.
bound() {
	setpriv --bounding-set=-dac_override,-dac_read_search "$@"
}

# agrees DIRECTORY WORD...
agrees() {
	input=$1
	shift
	bound build/examples/wordindex "$input" "$@" >"$work/output" 2>"$work/progress"
	status=$?
	cut -c -100 "$work/progress" "$work/output" | sed 's/^/# /'
	for word; do
		echo "$word: $(bound env LC_ALL=C grep -srlw "$word" "$input" | wc -l) files"
	done >"$work/expected"
	moving=$(sed -n 's/.* cycles, \([0-9]*\) of which moved.*/\1/p' "$work/output")

	[ "$status" = 0 ] && head -n $# "$work/output" | diff "$work/expected" - &&
		[ "$moving" -ge 20 ] && grep -q 'killed the writer' "$work/progress"
}

# refuses TEXT ARGUMENT...
refuses() {
	text=$1
	shift
	build/examples/wordindex "$@" >"$work/output" 2>&1
	[ $? = 2 ] && grep -qF "$text" "$work/output"
}

odd=$work/odd
long=$(head -c 20000 /dev/zero | tr '\0' w)
mkdir -p "$odd/deep/er" "$odd/closed" "$work/empty"
: >"$odd/empty"
printf 'alpha' >"$odd/no newline"
printf 'alpha\r\nbeta\r\n' >"$odd/deep/er/.crlf"
printf '\0alpha\0\377beta\200gamma_\0' >"$odd/binary"
printf 'alphas _alpha alpha1 Alpha caf\303\251 007\n' >"$odd/near"
printf '%8189s%s\n' '' 'gamma' >"$odd/across chunks"
printf '%8187s%s\n' '' 'gamma delta' >"$odd/to the end of a chunk"
printf '%s\n' "$long" >"$odd/long"
printf '%s\n' "${long}w beta" >"$odd/longer"
seq 30000 >"$odd/many words"
cp build/examples/wordindex "$odd/program"
echo alpha secret | tee "$odd/unreadable" >"$odd/closed/inside"
chmod 0 "$odd/unreadable" "$odd/closed"
ln -s binary "$odd/link"
ln -s .. "$odd/deep/loop"
mkfifo "$odd/fifo"

check "empty, binary, unreadable and other odd files" \
	agrees "$odd" alpha beta gamma gamma_ delta caf 007 29999 ELF secret absent "$long"
check "the unreadable file is counted" grep -q ' 1 of them unreadable' "$work/output"
check "an empty directory" agrees "$work/empty" alpha
check "source code" agrees kmod mutex_lock region the GPL u64 shmgc_gc
check "a missing directory is refused" refuses "$work/missing: No such" "$work/missing" alpha
check "what is not a word is refused" refuses "'a-b' is not a word" "$odd" a-b
finish
