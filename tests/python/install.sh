#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2317 # functions are called through check
#
# pip installs the package from its folder, and a user's type checker can read it.
. tests/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/userlib"
cp -r userlib/python "$work/userlib"

install_package() {
	CFLAGS=-O0 /usr/bin/python3 -m pip install --quiet --no-index --no-build-isolation \
		--target "$work/site" "$work/userlib/python" >"$work/log" 2>&1
}

fails_to_install() {
	! PKG_CONFIG_LIBDIR=/nonexistent install_package && grep -q "libshmgc was not found" "$work/log"
}

installed() {
	(cd "$work" && PYTHONPATH=$work/site /usr/bin/python3 "$@")
}

type_errors() {
	printf '%s\n' 'import shmgc' 'count: int = shmgc.Heap().map().incr("a")' \
		'shmgc.Heap(max_size=[1])' >"$work/user.py"
	installed -m mypy --strict --no-error-summary --cache-dir "$PWD/build/mypy-user" user.py
}

check "without the library, pip says what to do" fails_to_install
ln -s "$PWD/build" "$work/build"
check "pip installs it against the checkout" install_package
check "it imports, and has the library's version" \
	test "$(installed -c 'import shmgc; print(shmgc.__version__)')" = \
	"$(pkg-config --modversion build/shmgc.pc)"
check "mypy finds a user's one mistake" matches "$(type_errors)" 'user.py:3: error: *arg-type]'
finish
