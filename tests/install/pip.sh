#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2317 # functions are called through check
# shellcheck disable=SC2016 # the user's shell expands what is in single quotes
#
# The README's first steps: as an ordinary user outside the checkout, pip fills a fresh virtual
# environment from a wheel or from a git URL, and the README's examples run there on the daemon.
. tests/tap.sh

work=$(mktemp -d /tmp/shmgc-pip-XXXXXX)
trap 'rm -rf "$work"' EXIT
mkdir "$work/source"
cp -a COPYING LICENSES Makefile daemon kmod packaging pyproject.toml uapi userlib "$work/source"
sed -n '/^```python$/,/^```$/{/^```/!p}' README.md >"$work/example.py"
sed -n '/^```c$/,/^```$/{/^```/!p}' README.md >"$work/jobs.c"
cd "$work" || exit

drop=
if [ "$(id -u)" = 0 ]; then
	chown -R 65534:65534 .
	drop="setpriv --reuid=65534 --regid=65534 --clear-groups"
fi

# as_user ENVIRONMENT SCRIPT: shows the output only after a failure. -O0 halves the builds' time.
as_user() {
	$drop env -i PATH="$work/$1/bin:/usr/bin:/bin" VIRTUAL_ENV="$work/$1" HOME="$work" CFLAGS=-O0 \
		PIP_NO_INDEX=1 sh -ec "$2" >log 2>&1 && return
	sed 's/^/# /' log
	return 1
}

# prints ENVIRONMENT TEXT SCRIPT
prints() {
	as_user "$1" "$3" && matches "$(cat log)" "$2"
}

check_examples() {
	check "$1: the Python example runs" prints "$1" 'row 99 100' 'shmgc run -- python example.py'
	check "$1: the C example runs" prints "$1" '"<node>"' '
		cc jobs.c -o jobs $(PKG_CONFIG_PATH="$VIRTUAL_ENV/lib/pkgconfig" pkg-config --cflags --libs shmgc)
		shmgc run -- sh -ec "./jobs; shmgc get jobs head --lossy"'
	check "$1: the library and the daemon are the environment's own" prints "$1" \
		"$work/$1/lib/libshmgc.so.1*$work/$1/bin/shmgcd" '
		python -c "import shmgc; print(open(\"/proc/self/maps\").read())" |
			grep -om1 "/.*/libshmgc.*"
		shmgc run -- sh -c "readlink /proc/\$(pgrep -P \$PPID -x shmgcd)/exe"'
}

check "pip builds a wheel" as_user wheel '
	/usr/bin/python3 -m venv wheel
	pip wheel ./source'
check "pip installs from a git URL" as_user git "
	git -C source init -q && git -C source add -A
	git -C source -c user.name=test -c user.email=test@example.invalid commit -qm test
	/usr/bin/python3 -m venv git
	pip install git+file://$work/source"
rm -rf source
check "pip installs the wheel" as_user wheel 'pip install shmgc-*.whl'
check_examples wheel
check_examples git
check "pip removes every file again" prints wheel '' '
	pip uninstall -qy shmgc
	find wheel -type f -ipath "*shmgc*"'
finish
