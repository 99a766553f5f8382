/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Taking clients' mappings away for a cycle, so that a thread which wakes up in its section
 * faults and waits. It happens in steps while the gate is closed. Each is chosen under the
 * GC lock, and carried out without it.
 *
 * Unmapping takes a time in proportion to what is mapped. So a sleeper that maps much is
 * unmapped beforehand, in the same steps, while the others run and its faults are let through.
 */
#ifndef _SHMGC_GC_REVOKE_H
#define _SHMGC_GC_REVOKE_H

#include "gc/heap/heap.h"

enum shmgc_revoke_scope {
	SHMGC_REVOKE_SLEEPERS, /* only unmaps, and only the sleepers that map much */
	SHMGC_REVOKE_SECTIONS, /* the clients that have an open section */
	SHMGC_REVOKE_ALL,
};

enum shmgc_revoke_result {
	SHMGC_REVOKE_DONE,
	SHMGC_REVOKE_MORE, /* call shmgc_revoke_unlocked(), and then again */
	SHMGC_REVOKE_STUCK, /* the host cannot revoke the current client just now */
};

/**
 * struct shmgc_revocation - how far revoking has come
 * @scope: whom it is for
 * @client: the link of the client that is being revoked
 * @first: the regions that the next step unmaps start at this index
 * @end: and end at this one
 * @step: where the step that was chosen last stands
 */
struct shmgc_revocation {
	enum shmgc_revoke_scope scope;
	struct list_head *client;
	size_t first;
	size_t end;
	enum shmgc_revoke_result step;
};

bool shmgc_revoke_has_sleepers(struct shmgc_gc *gc);
void shmgc_revoke_begin(struct shmgc_gc *gc, struct shmgc_revocation *revocation,
			enum shmgc_revoke_scope scope);
enum shmgc_revoke_result shmgc_revoke_step(struct shmgc_gc *gc,
					   struct shmgc_revocation *revocation);
void shmgc_revoke_unlocked(struct shmgc_gc *gc, struct shmgc_revocation *revocation);
void shmgc_revoke_undo(struct shmgc_gc *gc);

#endif /* _SHMGC_GC_REVOKE_H */
