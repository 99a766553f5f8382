// SPDX-License-Identifier: GPL-2.0
#include "roots.h"

enum {
	SOURCE_TABLE,
	SOURCE_HANDLES,
	SOURCE_NEW_ANCHORS,
	SOURCE_OLD_ANCHORS
};

/* Covers the handles that this cycle has copied, and old anchors only if @all. */
void shmgc_roots_begin(struct shmgc_gc *gc, struct shmgc_roots *roots, bool all)
{
	roots->source = SOURCE_TABLE;
	roots->last_source = all ? SOURCE_OLD_ANCHORS : SOURCE_NEW_ANCHORS;
	roots->index = 0;
	roots->at = gc->mutators.next;
}

static bool next_in_table(struct shmgc_gc *gc, struct shmgc_roots *roots,
			  struct shmgc_root_run *run)
{
	if (roots->index >= gc->nr_roots)
		return false;

	run->refs = &gc->roots[roots->index].ref;
	run->count = min(gc->nr_roots - roots->index, 64U);
	run->stride = sizeof(*gc->roots) / sizeof(u64);
	roots->index += run->count;
	return true;
}

static bool next_in_handles(struct shmgc_gc *gc, struct shmgc_roots *roots,
			    struct shmgc_root_run *run)
{
	struct shmgc_handles *handles;
	u32 first;

	for (; roots->at != &gc->mutators; roots->at = roots->at->next, roots->index = 0) {
		handles = &list_entry(roots->at, struct shmgc_mutator, link)->handles;
		if (roots->index == handles->nr_chunks)
			continue;

		first = handles->chunks[roots->index++] * SHMGC_HANDLE_CHUNK;
		run->refs = handles->copy + first;
		run->shared = handles->shared + first;
		run->count = SHMGC_HANDLE_CHUNK;
		return true;
	}
	return false;
}

static bool next_in_anchors(struct list_head *anchors, struct shmgc_roots *roots,
			    struct shmgc_root_run *run)
{
	if (roots->at == anchors)
		return false;

	run->refs = &list_entry(roots->at, struct shmgc_anchor, link)->ref;
	run->count = 1;
	roots->at = roots->at->next;
	return true;
}

bool shmgc_roots_next(struct shmgc_gc *gc, struct shmgc_roots *roots, struct shmgc_root_run *run)
{
	run->shared = NULL;
	run->stride = 1;

	while (shmgc_roots_left(roots)) {
		bool found;

		if (roots->source == SOURCE_TABLE)
			found = next_in_table(gc, roots, run);
		else if (roots->source == SOURCE_HANDLES)
			found = next_in_handles(gc, roots, run);
		else
			found = next_in_anchors(&gc->anchors[roots->source - SOURCE_NEW_ANCHORS],
						roots, run);
		if (found)
			return true;

		roots->index = 0;
		if (roots->source++ == roots->last_source)
			roots->at = NULL;
		else if (roots->source >= SOURCE_NEW_ANCHORS)
			roots->at = gc->anchors[roots->source - SOURCE_NEW_ANCHORS].next;
	}
	return false;
}
