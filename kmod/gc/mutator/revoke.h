/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Taking clients' mappings away for a cycle, so that a thread which wakes up in its section
 * faults and waits. It happens in steps while the gate is closed. Each is chosen under the
 * GC lock, and carried out without it.
 */
#ifndef _SHMGC_GC_REVOKE_H
#define _SHMGC_GC_REVOKE_H

#include "gc/heap/heap.h"

enum shmgc_revoke_result {
	SHMGC_REVOKE_DONE,
	SHMGC_REVOKE_MORE, /* call shmgc_revoke_unlocked(), and then again */
	SHMGC_REVOKE_STUCK, /* the host cannot revoke the current client just now */
};

/**
 * struct shmgc_revocation - how far revoking has come
 * @client: the link of the client that is being revoked
 * @first: the regions that the next step unmaps start at this index
 * @end: and end at this one
 * @step: where the step that was chosen last stands
 */
struct shmgc_revocation {
	struct list_head *client;
	size_t first;
	size_t end;
	enum shmgc_revoke_result step;
};

void shmgc_revoke_begin(struct shmgc_gc *gc, struct shmgc_revocation *revocation);
enum shmgc_revoke_result shmgc_revoke_step(struct shmgc_gc *gc, struct shmgc_revocation *revocation,
					   bool all);
void shmgc_revoke_unlocked(struct shmgc_gc *gc, struct shmgc_revocation *revocation);
void shmgc_revoke_undo(struct shmgc_gc *gc);

#endif /* _SHMGC_GC_REVOKE_H */
