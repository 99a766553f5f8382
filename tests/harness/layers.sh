#!/bin/sh
# SPDX-License-Identifier: MIT
#
# scripts/check-layers finds each kind of fault in a small tree, and nothing in a sound one.
# shellcheck disable=SC2317 # called through check
. tests/tap.sh
checker=$PWD/scripts/check-layers
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit

# calls FILE FUNCTION [CALLEE]
calls() {
	echo "void ${3:-unused}(void); void $2(void) { ${3:+$3();} }" >"tree/$1.c"
	cc -c -o "tree/$1.o" "tree/$1.c"
}

sound_tree() {
	rm -rf tree
	mkdir -p tree/low tree/high
	printf '%s\n' 'low # a comment' high 'private low low/public.h' >tree/layers
	touch tree/low/public.h tree/low/secret.h
	echo '#include "low/public.h"' >tree/high/top.h
	calls low/a a && calls low/b b a && calls low/c c b && calls high/top top c
}

# reports TEXT COMMAND...: after the command has spoilt a sound tree.
reports() {
	text=$1
	shift
	sound_tree && "$@" && ! "$checker" tree tree 2>report && grep -q "$text" report
}

includes() {
	mkdir -p "tree/${1%/*}" && echo "#include \"$2\"" >"tree/$1"
}

sound_tree
check "a sound tree passes" "$checker" tree tree
check "a call upward" reports 'low/a.c uses top of high/top.c, which is in a higher' calls low/a a top
check "a circle within a layer" reports 'a circle: .*low/a.c uses c of low/c.c' calls low/a a c
check "an include upward" reports 'higher layer' includes low/secret.h high/top.h
check "a private header" reports 'only low/public.h is public' includes high/top.h low/secret.h
check "a folder that is not listed" reports 'in no layer' includes other/x.h low/public.h
finish
