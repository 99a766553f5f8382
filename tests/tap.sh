# SPDX-License-Identifier: MIT
# shellcheck shell=sh
#
# TAP for shell tests: source this, call check for each case, and end with finish.

tap_cases=0
tap_status=0

# check NAME COMMAND...: the case passes if the command succeeds.
check() {
	tap_name=$1
	shift
	tap_cases=$((tap_cases + 1))
	if "$@"; then
		echo "ok $tap_cases $tap_name"
	else
		printf '%s\n' "failed: $*" | sed 's/^/# /'
		echo "not ok $tap_cases $tap_name"
		tap_status=1
	fi
}

# matches TEXT PATTERN: a shell pattern covers the whole text.
matches() {
	# shellcheck disable=SC2254
	case $1 in
	$2) return 0 ;;
	*) return 1 ;;
	esac
}

finish() {
	echo "1..$tap_cases"
	exit $tap_status
}
