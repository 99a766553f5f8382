/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A lease tells the daemon when a client's control mapping has gone. End-of-file on a socket would
 * prove nothing, since a process can close its descriptors and go on writing to the heap.
 *
 * The daemon opens the control memfd anew, locks that description, and hands it over. The library
 * maps it and closes it. The lock then lasts exactly as long as the mapping, which forks do not
 * inherit: until munmap, exec or exit.
 */
#ifndef DAEMON_LEASE_H
#define DAEMON_LEASE_H

#include "host/memory.h"

int lease_reopen(const struct shmgc_memory *memory, bool writable);
int lease_grant(const struct shmgc_memory *control);
bool lease_is_held(const struct shmgc_memory *control);
void lease_await_end(const struct shmgc_memory *control);

#endif /* DAEMON_LEASE_H */
