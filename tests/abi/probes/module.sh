#!/bin/sh
# SPDX-License-Identifier: MIT
#
# In a guest: the files in sysfs, the parameters, and the names and types in the command's reports.
# Diagnostics are left out, and so are keys and metrics that the manual does not name.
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
find /sys/kernel/shmgc /sys/module/shmgc/parameters \
	-type d \( -name messages -o -name collectors \) -prune -o \
	-type f -printf '%p = mode %m\n' >"$work/files"
tests/abi/probes/shown >"$work/shown"

# A client that is stopped in a section fills in what is otherwise null.
mkfifo "$work/input" "$work/output"
build/tests/cli/tenant $heap share lock linger <>"$work/input" >"$work/output" &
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

# A key that was null in every report has no known type. Several commands print what stat does, and
# one fact says so for each.
cd "$work"
jq -nr '[inputs | (input_filename | rtrimstr(".json")) as $command | path(..) as $path
		| { key: "\($command) --json /\($path | map(strings // "N") | join("/"))",
		    type: getpath($path) | type }]
	| group_by(.key)[]
	| "\(.[0].key) = \(map(.type) - ["null"] | unique[0] // "reported")"' \
	-- doctor.json gc.json load.json ls.json rm.json roots.json stat.json top.json verify.json \
	watch.json who.json why.json |
	awk 'NR == FNR { shown[$0]; next }
		{ for (i = split($3, path, "/"); i > 1; i--)
			if (path[i] !~ /^N?$/ && !(path[i] in shown)) next }
		1' shown - >keys
jq -nr --slurpfile stat stat.json 'inputs | arrays[] // . | (keys == ($stat[0] | keys)) as $same
	| "\(input_filename | rtrimstr(".json")) --json has the keys of stat = \($same)"' \
	create.json set.json reset.json evict.json metrics.json >>keys
sed -n 's/^# TYPE //p' metrics | grep -wF "$(grep ^shmgc_ shown)" |
	sed -E 's/(\S+)/metric \1 =/' >>keys
sed -E 's,/[0-9]+([/ ]),/N\1,g' files keys | LC_ALL=C sort -u
