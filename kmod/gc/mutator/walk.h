/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A walk through all roots, handles and old anchors while they keep changing. It sees each
 * that stays where it is; cycles report the others. All of it needs the GC lock.
 */
#ifndef _SHMGC_GC_WALK_H
#define _SHMGC_GC_WALK_H

#include "gc/heap/heap.h"
#include "gc/mutator/handles.h"

struct shmgc_root_run;

/**
 * struct shmgc_walk - how far it has come
 * @roots: entries of the root table that are left
 * @bookmark: among the old anchors, before the next one; or in no list
 * @client: whose handles are next, or NULL
 * @chunk: the next chunk of them
 * @handles: the chunk that it has read last
 */
struct shmgc_walk {
	u32 roots;
	struct shmgc_anchor bookmark;
	struct shmgc_mutator *client;
	u32 chunk;
	u64 handles[SHMGC_HANDLE_CHUNK];
};

static inline bool shmgc_walk_has_more(const struct shmgc_walk *walk)
{
	return walk->roots || !list_empty(&walk->bookmark.link) || walk->client;
}

void shmgc_walk_init(struct shmgc_walk *walk);
void shmgc_walk_begin(struct shmgc_gc *gc, struct shmgc_walk *walk);
void shmgc_walk_end(struct shmgc_walk *walk);
bool shmgc_walk_next(struct shmgc_gc *gc, struct shmgc_walk *walk, struct shmgc_root_run *run);
void shmgc_walk_skip(struct shmgc_walk *walk, struct shmgc_mutator *mutator);

#endif /* _SHMGC_GC_WALK_H */
