#!/bin/sh
# SPDX-License-Identifier: MIT
#
# In a guest: the files in sysfs, the parameters, and the names in the command's reports.
set -eu

heap=abi-record
work=$(mktemp -d)
watcher=
trap '[ -z "$watcher" ] || kill "$watcher"; shmgc rm $heap; rm -r "$work"' EXIT

report() {
	shmgc "$@" --json >"$work/$1.json"
}

report create $heap --max-size 16M
echo '[1, 2]' | report load $heap root -
# The watcher is also the client that "who" lists.
mkfifo "$work/pipe"
shmgc watch $heap root /0 --json >"$work/pipe" &
watcher=$!
exec 3<"$work/pipe"
read -r line <&3
echo "$line" >"$work/watch.json"
for command in stat roots who why gc verify; do
	report $command $heap
done
report top $heap --count 1 --interval 1ms
report ls
report doctor
shmgc metrics $heap >"$work/metrics"
find /sys/kernel/shmgc /sys/module/shmgc/parameters -type f -printf '%p = mode %m\n' >"$work/files"

cd "$work"
jq -r '(input_filename | rtrimstr(".json")) as $command | paths
	| "\($command) --json /\(map(tostring) | join("/")) = reported"' -- *.json >keys
sed -E -e 's,/[0-9]+([/ ]),/N\1,g' -e 's/^# TYPE (\S+)/metric \1 =/' -e '/ = /!d' \
	files keys metrics | LC_ALL=C sort -u
