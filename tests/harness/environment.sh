#!/bin/sh
# SPDX-License-Identifier: MIT
#
# What tests may rely on inside a guest, on every kernel.
. tests/tap.sh

check "the device is open to all" test "$(stat -c %a /dev/shmgc)" = 666
check "SHMGC_MODULE names the module" test -f "$SHMGC_MODULE"
check "the host's root is read-only" grep -q '^host / 9p ro' /proc/mounts
for directory in /tmp /var/tmp /run /dev/shm; do
	check "$directory is writable" touch $directory/harness
done
check "cgroups control memory" grep -qw memory /sys/fs/cgroup/cgroup.subtree_control
check "tracefs is mounted" test -d /sys/kernel/tracing/events
check "loopback is up" test $(($(cat /sys/class/net/lo/flags) & 1)) = 1
check "terminals can be made" sh -c ': </dev/ptmx'
check "namespaces can be made" unshare --user --ipc true
finish
