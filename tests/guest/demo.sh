#!/bin/sh
# SPDX-License-Identifier: MIT
#
# 'make demo' as a user runs it, on its default input, against grep on the host.
. tests/tap.sh

output=$(make demo WORDS='mutex kmalloc the 0' 2>&1)
check "make demo succeeds" [ $? = 0 ]
printf '%s\n' "$output" | sed 's/^/# /'

input=$(printf '%s\n' "$output" | sed -n 's/^demo: .* to index //p')
check "it indexes thousands of files" [ "$(find "$input" -type f | wc -l)" -ge 2000 ]
for word in mutex kmalloc the 0; do
	check "it counts '$word' as grep does" matches "$output" "*
$word: $(LC_ALL=C grep -rlw "$word" "$input" | wc -l) files
*"
done
check "20 cycles move objects" \
	[ "$(printf '%s\n' "$output" | sed -n 's/.*, \([0-9]*\) of which moved.*/\1/p')" -ge 20 ]
finish
