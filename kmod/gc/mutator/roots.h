/* SPDX-License-Identifier: GPL-2.0 */
/* The references outside the heap: the root table, the clients' handles and the anchors. */
#ifndef _SHMGC_GC_ROOTS_H
#define _SHMGC_GC_ROOTS_H

#include "gc/heap/heap.h"

enum {
	SHMGC_ANCHORS_NEW, /* added since the last cycle, so they may lead to young objects */
	SHMGC_ANCHORS_OLD,
	SHMGC_ANCHOR_LISTS
};

/**
 * struct shmgc_roots - changes only behind the gate, or in a cycle
 * @table: the named roots; hostile
 * @count: its entries
 * @removed: how many anchors have ever been removed
 * @anchors: struct shmgc_anchor. One whose kind is 0 is the bookmark of a listing.
 */
struct shmgc_roots {
	struct shmgc_root_entry *table;
	u32 count;
	u64 removed;
	struct list_head anchors[SHMGC_ANCHOR_LISTS];
};

/* How far a cursor goes. It takes the table, the handles that the cycle has copied, and anchors. */
enum shmgc_root_set {
	SHMGC_ROOTS_NO_ANCHORS,
	SHMGC_ROOTS_NEW_ANCHORS,
	SHMGC_ROOTS_ALL,
};

/* For going through them during a pause. Unless @kind is 0, it takes only such anchors. */
struct shmgc_root_cursor {
	unsigned int source;
	unsigned int last_source;
	u32 kind;
	u32 index;
	struct list_head *at;
};

/* Up to 64 references, @stride words apart. If they are copies, @shared has the originals. */
struct shmgc_root_run {
	u64 *refs;
	u64 *shared;
	unsigned int count;
	unsigned int stride;
};

void shmgc_roots_init(struct shmgc_gc *gc);
void shmgc_roots_clear(struct shmgc_gc *gc);
void shmgc_roots_age(struct shmgc_gc *gc);
u64 shmgc_roots_signature(const struct shmgc_gc *gc);

void shmgc_root_cursor_begin(struct shmgc_gc *gc, struct shmgc_root_cursor *cursor,
			     enum shmgc_root_set set);
void shmgc_root_cursor_begin_anchors(struct shmgc_gc *gc, struct shmgc_root_cursor *cursor,
				     u32 kind);
bool shmgc_root_cursor_next(struct shmgc_gc *gc, struct shmgc_root_cursor *cursor,
			    struct shmgc_root_run *run);

static inline bool shmgc_root_cursor_has_more(const struct shmgc_root_cursor *cursor)
{
	return cursor->at;
}

#endif /* _SHMGC_GC_ROOTS_H */
