/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In the kernel, a process dies between calls or in a killable sleep, so none of its calls takes
 * effect after its death. Here a call can outlive its caller. Such an orphan does not begin or
 * resume, and later calls on its heap wait for one that is already running.
 */
#ifndef DAEMON_ORPHAN_H
#define DAEMON_ORPHAN_H

#include <linux/list.h>

struct shmgc_heap;

/**
 * struct orphan_guard - a call that has to end with its caller
 * @link: in the list of running calls, or empty
 * @socket: the connection, which is hung up once the caller has died
 * @pidfd: of the caller's process
 * @heap: the heap that the call is on, or NULL
 * @deadline: 0 until it is found to be an orphan; then when others stop waiting for it
 */
struct orphan_guard {
	struct list_head link;
	int socket;
	int pidfd;
	struct shmgc_heap *heap;
	u64 deadline;
};

void orphan_guard_init(struct orphan_guard *guard, int socket);
bool orphan_guard_enter(struct orphan_guard *guard);
bool orphan_guard_leave(struct orphan_guard *guard);
void orphans_await(struct shmgc_heap *heap);

#endif /* DAEMON_ORPHAN_H */
