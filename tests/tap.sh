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

# ends STATUS PATTERN COMMAND...: the command ends with that status, and prints what matches.
ends() {
	tap_wanted=$1 tap_pattern=$2
	shift 2
	tap_output=$("$@" 2>&1)
	tap_got=$?
	[ "$tap_got" = "$tap_wanted" ] && matches "$tap_output" "$tap_pattern" && return
	printf '%s\n' "status $tap_got" "$tap_output" | sed 's/^/# /'
	return 1
}

finish() {
	echo "1..$tap_cases"
	exit $tap_status
}
