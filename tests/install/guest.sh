# SPDX-License-Identifier: MIT
# shellcheck shell=sh
#
# Sourced in a guest, inside a root where shmgc is installed: what booting that root would do.

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tmpfs shm /dev/shm
mount -t tmpfs run /run
export SYSTEMD_IGNORE_CHROOT=1
/lib/systemd/systemd-udevd --daemon 2>/dev/null

# A heap's memory is freed in the background, and that keeps the module in use.
remove_heaps() {
	shmgc rm --all
	for _ in $(seq 50); do
		[ "$(cat /sys/module/shmgc/refcnt)" = 0 ] || sleep 0.1
	done
}
