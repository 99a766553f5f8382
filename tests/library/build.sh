#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2317 # functions are called through check
#
# What needs no module: building against the checkout, the headers and the exported symbols.
. tests/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

flags() {
	PKG_CONFIG_PATH=build pkg-config "$@" shmgc
}

# builds_and_starts FLAGS
builds_and_starts() {
	printf '%s\n' '#include <stdio.h>' '#include <shmgc.h>' \
		'int main(void) { shmgc_close(0); shmgc_json_parse(0, "", 0, 0);' \
		'shmgc_json_format(0, 0, 0); puts(shmgc_library_version()); }' >"$work/main.c"
	# shellcheck disable=SC2086
	cc -o "$work/main" "$work/main.c" $1 &&
		[ "$(env -u LD_LIBRARY_PATH "$work/main")" = "$(flags --modversion)" ]
}

# compiles COMPILER CODE
compiles() {
	# shellcheck disable=SC2046
	printf '%s\n' '#include <shmgc.h>' 'struct a { struct a *next; int small; };' "$2" |
		$1 -Wall -Wextra -Werror -fsyntax-only $(flags --cflags) - 2>"$work/errors"
}

refuses() {
	! compiles "$1" "void f(shmgc_thread *t, struct a *a, long *other) { (void)other; $2; }"
}

compiles_wide_type() {
	compiles "$1" "struct wide { $(seq -f 'void *f%g;' 256) };
		const void *spec = SHMGC_TYPE(struct wide, $(seq -s, -f 'SHMGC_REF(f%g)' 256));"
}

# lists COMPILER DECLARATION FIELD
lists() {
	compiles "$1" "struct b { $2; }; const void *spec = SHMGC_TYPE(struct b, $3);"
}

# refuses_kinds COMPILER
refuses_kinds() {
	for wrong in 'long m|SHMGC_REF(m)' 'double m|SHMGC_REF(m)' 'void *m|SHMGC_U64(m)' \
		'shmgc_value m|SHMGC_I64(m)' 'double m|SHMGC_I64(m)' 'void *m|SHMGC_F64(m)' \
		'struct a *m[2]|SHMGC_ARRAY(SHMGC_KIND_U64, m)'; do
		if lists "$1" "${wrong%|*}" "${wrong#*|}" ||
			! grep -q 'does not suit the member' "$work/errors"; then
			echo "# not refused: $wrong"
			return 1
		fi
	done
}

takes_suitable_kinds() {
	lists "$1" 'uintptr_t tagged; __u64 word; union { void *p; long n; } either, number;
		shmgc_value value; const struct a *const next; void *all[2], *grid[2][2], *own;
		char letters[8]; enum { ONE } choice; bool flag; volatile double real; float few[3]' \
		'SHMGC_REF(tagged), SHMGC_REF(word), SHMGC_REF(either), SHMGC_I64(number),
		SHMGC_REF(value), SHMGC_REF(next), SHMGC_ARRAY(SHMGC_KIND_REF, all),
		SHMGC_ARRAY(SHMGC_KIND_REF, grid), SHMGC_BYTES(own), SHMGC_U64(letters),
		SHMGC_I32(choice), SHMGC_BOOL(flag), SHMGC_F64(real), SHMGC_ARRAY(SHMGC_KIND_F32, few)'
}

takes_older_structs() {
	# shellcheck disable=SC2046
	cc -o "$work/sized" -Iuserlib/src tests/library/sized.c $(flags --cflags) build/libshmgc.a \
		-pthread && "$work/sized"
}

# The program is linked before the library, so its constructors would otherwise come first.
registers_fork_handlers_first() {
	printf '%s\n' '#include <shmgc.h>' 'static int registered, seen;' \
		'int __wrap_pthread_atfork(void) { registered = 1; return 0; }' \
		'__attribute__((constructor)) static void early(void) { seen = registered; }' \
		'int main(void) { shmgc_close(0); return !seen; }' >"$work/first.c"
	# shellcheck disable=SC2046
	cc -o "$work/first" "$work/first.c" $(flags --cflags) -Wl,--wrap=pthread_atfork \
		build/libshmgc.a -pthread && "$work/first"
}

# puts COMPILER VALUE
puts() {
	compiles "$1" "int f(shmgc_thread *t, shmgc_value map) {
		return shmgc_map_put(t, map, shmgc_key_int(1), $2); }"
}

only_values_are_values() {
	puts "$1" 'shmgc_string(t, "hello")' && ! puts "$1" '"hello"'
}

exports_what_headers_declare() {
	nm -D --defined-only build/libshmgc.so | sed -n 's/.* T \(.*\)@@SHMGC_.*/\1/p' |
		sort >"$work/exported"
	# shellcheck disable=SC2046
	echo '#include <shmgc.h>' |
		gcc -x c -fsyntax-only -aux-info "$work/declarations" $(flags --cflags) -
	sed -n 's/.*\*\/ extern [^(]*[ *]\(shmgc_[a-z0-9_]*\) (.*/\1/p' "$work/declarations" |
		sort -u | diff - "$work/exported" && grep -qx shmgc_open "$work/exported"
}

check "pkg-config builds a program that finds the library" \
	builds_and_starts "$(flags --cflags --libs)"
check "and one with the static library" \
	builds_and_starts "$(flags --cflags --libs --static | sed 's/-lshmgc/-l:libshmgc.a/')"
check "which registers its fork handlers before a constructor of the program" \
	registers_fork_handlers_first
check "Python can load the library" \
	/usr/bin/python3 -c 'import ctypes; ctypes.CDLL("build/libshmgc.so.1").shmgc_error()'
check "the library exports what the headers declare" exports_what_headers_declare
check "a struct of version 1.0 stays good when it grows" takes_older_structs
for compiler in 'gcc -x c -std=c11' 'g++ -x c++ -std=c++14' 'g++ -x c++ -std=c++20'; do
	check "$compiler: a store needs no cast" compiles "$compiler" \
		'void f(shmgc_thread *t, struct a *a) { shmgc_store(t, &a->next, a); }'
	check "$compiler: another pointer is refused" \
		refuses "$compiler" 'shmgc_store(t, &a->next, other)'
	check "$compiler: a narrow field is refused" \
		refuses "$compiler" 'shmgc_store(t, &a->small, 1)'
	check "$compiler: a C string is no value" only_values_are_values "$compiler"
	check "$compiler: a type can have 256 fields" compiles_wide_type "$compiler"
done
for compiler in 'gcc -x c -std=c11' 'clang-14 -x c' 'g++ -x c++ -std=c++14'; do
	check "$compiler: a kind must suit its member" refuses_kinds "$compiler"
	check "$compiler: tagged words, unions and arrays do" takes_suitable_kinds "$compiler"
done
finish
