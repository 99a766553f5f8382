#!/bin/sh
# SPDX-License-Identifier: MIT
#
# In a guest: the files in sysfs, the parameters, and the names and types in the command's reports.
set -eu

DAMAGED=7
heap=abi-record
work=$(mktemp -d)
tenant=
trap '[ -z "$tenant" ] || kill -KILL "$tenant"; shmgc rm $heap 2>/dev/null || :; rm -r "$work"' EXIT

report() {
	shmgc "$@" --json >>"$work/$1.json"
}

report create $heap --max-size 16M
echo '[1, 2]' | report load $heap root -
report watch $heap root /0 --count 1
report gc $heap
report set $heap --patience 1s
report top $heap --count 1 --interval 1ms
report ls
report doctor
find /sys/kernel/shmgc /sys/module/shmgc/parameters -type f -printf '%p = mode %m\n' >"$work/files"

# A client that is stopped in a section fills in what is otherwise null.
mkfifo "$work/input" "$work/output"
build/tests/cli/tenant $heap share linger <>"$work/input" >"$work/output" &
tenant=$!
read -r _ <"$work/output"
kill -STOP $tenant
shmgc gc $heap >/dev/null
for command in stat roots who why metrics; do
	report $command $heap
done
shmgc metrics $heap >"$work/metrics"
report evict $heap "$(jq .straggler.client "$work/stat.json")"

# So does damage.
build/tests/cli/tenant $heap damage </dev/null >/dev/null
report verify $heap 2>/dev/null || [ $? = $DAMAGED ]
report stat $heap
report metrics $heap
report reset $heap
report rm $heap

# A key that was null in every report has no known type.
cd "$work"
jq -nr '[inputs | (input_filename | rtrimstr(".json")) as $command | path(..) as $path
		| { key: "\($command) --json /\($path | map(strings // "N") | join("/"))",
		    type: getpath($path) | type }]
	| group_by(.key)[]
	| "\(.[0].key) = \(map(.type) - ["null"] | unique[0] // "reported")"' -- *.json >keys
sed -E -e 's,/[0-9]+([/ ]),/N\1,g' -e 's/^# TYPE (\S+)/metric \1 =/' -e '/ = /!d' \
	files keys metrics | LC_ALL=C sort -u
