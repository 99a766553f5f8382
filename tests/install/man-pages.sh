#!/bin/sh
# SPDX-License-Identifier: MIT
#
# Every exported call has a man page that declares it, and the pages are well-formed.
# shellcheck disable=SC2317 # functions are called through check
. tests/tap.sh

undocumented() {
	nm -D --defined-only build/libshmgc.so | sed -n 's/.* T \(shmgc_[a-z0-9_]*\).*/\1/p' |
		sed '/_slow$/d; /_$/d; s/_sized$//' | while read -r call; do
		page=$(sed -n 's/^\.so //p' "build/man/man3/$call.3")
		grep -q "[ *]$call(" "build/man/$page" || echo "# $call"
	done
}

complaints() {
	for page in userlib/cli/shmgc.1 daemon/shmgcd.1 build/man/man3/shmgc-*.3; do
		groff -man -Tutf8 -ww -z "$page" 2>&1 | sed 's/^/# /'
	done
}

prints_nothing() {
	! "$1" 2>&1 | grep .
}

check "every call has a page" prints_nothing undocumented
check "a page has its calls' errors" grep -q '^\\&EADDRINUSE ' build/man/man3/shmgc-heap.3
check "groff has no complaint" prints_nothing complaints
finish
