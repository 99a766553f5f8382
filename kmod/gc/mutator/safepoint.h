/* SPDX-License-Identifier: GPL-2.0 */
/* Getting all of a heap's threads out of their sections. All of it needs the lock. */
#ifndef _SHMGC_GC_SAFEPOINT_H
#define _SHMGC_GC_SAFEPOINT_H

#include "gc/heap/heap.h"

enum shmgc_safepoint_state {
	SHMGC_SAFEPOINT_IDLE,
	SHMGC_SAFEPOINT_STOPPING, /* threads may not enter sections */
	SHMGC_SAFEPOINT_PAUSED, /* and the gate is closed */
};

/* What the next cycle has to be, besides SHMGC_COLLECT_VERIFY and _SHUFFLE. */
#define SHMGC_CYCLE_FULL BIT(8)
#define SHMGC_CYCLE_THOROUGH BIT(9) /* leaves no gaps, because someone is out of room */
#define SHMGC_CYCLE_REMAP BIT(10) /* packs large objects, because a run was not found */

/**
 * struct shmgc_safepoint - the current attempt, and what the earlier ones have left
 * @state: where the attempt stands
 * @requests: SHMGC_CYCLE_* and SHMGC_COLLECT_* for the next cycle
 * @granted: the same for the cycle that has started
 * @began: when the current attempt did
 * @attempts: how many have ended, one way or the other
 * @started: how many cycles have started
 * @failures: attempts given up since the last cycle
 * @waiters: threads that wait for a cycle
 * @kept_waiting: the attempt has held up a thread that did not ask for it
 * @turned_away: the gate's count when the attempt began
 * @not_before: waiters start no attempt before this time
 * @renewed: a straggler has had a fresh horizon at the limit, which is one more allowance
 * @expired: the grace period was over when the gate closed
 * @remap: every client is being revoked, so that large objects can move
 * @revoking: the client that is being revoked
 * @unmapped: it has no region below this index mapped
 * @pauses: histograms
 */
struct shmgc_safepoint {
	enum shmgc_safepoint_state state;
	u32 requests;
	u32 granted;
	u64 began;
	u64 attempts;
	u64 started;
	unsigned int failures;
	unsigned int waiters;
	bool kept_waiting;
	u64 turned_away;
	u64 not_before;
	bool renewed;
	bool expired;
	bool remap;
	struct list_head *revoking;
	size_t unmapped;
	u64 pauses[SHMGC_PAUSE_KINDS][SHMGC_PAUSE_BUCKETS];
};

enum shmgc_safepoint_outcome {
	SHMGC_STOP_WAITING,
	SHMGC_STOP_WORKING,
	SHMGC_STOP_GAVE_UP,
	SHMGC_STOP_DONE,
};

void shmgc_safepoint_request(struct shmgc_gc *gc, u32 requests);
void shmgc_safepoint_begin(struct shmgc_gc *gc);
enum shmgc_safepoint_outcome shmgc_safepoint_step(struct shmgc_gc *gc, u64 *deadline);
void shmgc_safepoint_end(struct shmgc_gc *gc, unsigned int kind);

#endif /* _SHMGC_GC_SAFEPOINT_H */
