/* SPDX-License-Identifier: GPL-2.0 */
/* The limits of the daemon's own memory cgroup, of those above it, and of the machine. */
#ifndef DAEMON_CGROUP_H
#define DAEMON_CGROUP_H

#include <linux/kernel.h>

void shmgc_cgroup_init(void);
bool shmgc_cgroup_has_room(size_t bytes);
bool shmgc_system_has_room(size_t bytes);

#endif /* DAEMON_CGROUP_H */
