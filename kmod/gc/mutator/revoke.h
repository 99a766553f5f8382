/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Taking clients' mappings away for a cycle, so that a thread which wakes up in its section
 * faults and waits. It happens in steps, behind the closed gate, and needs the GC lock.
 */
#ifndef _SHMGC_GC_REVOKE_H
#define _SHMGC_GC_REVOKE_H

#include "gc/heap/heap.h"

/**
 * struct shmgc_revocation - how far revoking has come
 * @client: the link of the client that is being revoked
 * @unmapped: it has no region below this index mapped
 */
struct shmgc_revocation {
	struct list_head *client;
	size_t unmapped;
};

enum shmgc_revoke_result {
	SHMGC_REVOKE_MORE, /* call again */
	SHMGC_REVOKE_DONE,
	SHMGC_REVOKE_STUCK, /* the host cannot revoke the current client just now */
};

void shmgc_revoke_begin(struct shmgc_gc *gc, struct shmgc_revocation *revocation);
enum shmgc_revoke_result shmgc_revoke_step(struct shmgc_gc *gc, struct shmgc_revocation *revocation,
					   bool all);
void shmgc_revoke_undo(struct shmgc_gc *gc);

#endif /* _SHMGC_GC_REVOKE_H */
