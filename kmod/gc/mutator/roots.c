// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/gate.h"
#include "gc/mutator/mutator.h"
#include "gc/mutator/roots.h"

enum {
	SOURCE_TABLE,
	SOURCE_HANDLES,
	SOURCE_NEW_ANCHORS,
	SOURCE_OLD_ANCHORS
};

void shmgc_roots_init(struct shmgc_gc *gc)
{
	INIT_LIST_HEAD(&gc->roots->anchors[SHMGC_ANCHORS_NEW]);
	INIT_LIST_HEAD(&gc->roots->anchors[SHMGC_ANCHORS_OLD]);
}

/* Replaces the collector's view of the root table. */
void shmgc_gc_set_roots(struct shmgc_gc *gc, struct shmgc_root_entry *roots, u32 count)
{
	shmgc_assert_behind_gate(gc);

	gc->roots->table = roots;
	gc->roots->count = count;
}

static u64 *counter_of(struct shmgc_gc *gc, const struct shmgc_anchor *anchor)
{
	if (anchor->kind == SHMGC_HELD_PIN)
		return &gc->stats.pins;
	if (anchor->kind == SHMGC_HELD_TICKET)
		return &gc->stats.tickets;
	WARN_ON_ONCE(anchor->kind != SHMGC_HELD_MESSAGE);
	return &gc->stats.messages;
}

/* The caller has filled in all but the link. */
void shmgc_anchor_add(struct shmgc_gc *gc, struct shmgc_anchor *anchor)
{
	shmgc_assert_behind_gate(gc);

	list_add_tail(&anchor->link, &gc->roots->anchors[SHMGC_ANCHORS_NEW]);
	++*counter_of(gc, anchor);
}

void shmgc_anchor_remove(struct shmgc_gc *gc, struct shmgc_anchor *anchor)
{
	shmgc_assert_behind_gate(gc);

	list_del(&anchor->link);
	--*counter_of(gc, anchor);
	gc->roots->removed++;
}

/* For a reset: no root or anchor leads anywhere afterwards. */
void shmgc_roots_clear(struct shmgc_gc *gc)
{
	struct shmgc_anchor *anchor;
	u32 i;

	shmgc_assert_behind_gate(gc);

	for (i = 0; i < gc->roots->count; i++)
		WRITE_ONCE(gc->roots->table[i].ref, 0);
	for (i = 0; i < SHMGC_ANCHOR_LISTS; i++) {
		list_for_each_entry(anchor, &gc->roots->anchors[i], link)
			anchor->ref = 0;
	}
}

/* After a cycle, all that the anchors lead to is old. */
void shmgc_roots_age(struct shmgc_gc *gc)
{
	list_splice_tail_init(&gc->roots->anchors[SHMGC_ANCHORS_NEW],
			      &gc->roots->anchors[SHMGC_ANCHORS_OLD]);
}

/* A number that changes when a named root does, or when an anchor is removed. */
u64 shmgc_roots_signature(const struct shmgc_gc *gc)
{
	u64 sum = gc->roots->removed;
	u32 i;

	for (i = 0; i < gc->roots->count; i++)
		sum += READ_ONCE(gc->roots->table[i].version);
	return sum;
}

void shmgc_root_cursor_begin(struct shmgc_gc *gc, struct shmgc_root_cursor *cursor,
			     enum shmgc_root_set set)
{
	*cursor = (struct shmgc_root_cursor){
		.source = SOURCE_TABLE,
		.last_source = SOURCE_HANDLES + set,
		.at = gc->mutators->list.next,
	};
}

void shmgc_root_cursor_begin_anchors(struct shmgc_gc *gc, struct shmgc_root_cursor *cursor,
				     u32 kind)
{
	*cursor = (struct shmgc_root_cursor){
		.source = SOURCE_NEW_ANCHORS,
		.last_source = SOURCE_OLD_ANCHORS,
		.kind = kind,
		.at = gc->roots->anchors[SHMGC_ANCHORS_NEW].next,
	};
}

static bool next_in_table(struct shmgc_gc *gc, struct shmgc_root_cursor *cursor,
			  struct shmgc_root_run *run)
{
	if (cursor->index >= gc->roots->count)
		return false;

	run->refs = &gc->roots->table[cursor->index].ref;
	run->count = min(gc->roots->count - cursor->index, 64U);
	run->stride = sizeof(*gc->roots->table) / sizeof(u64);
	cursor->index += run->count;
	return true;
}

static bool next_in_handles(struct shmgc_gc *gc, struct shmgc_root_cursor *cursor,
			    struct shmgc_root_run *run)
{
	struct shmgc_handles *handles;
	u32 first;

	for (; cursor->at != &gc->mutators->list;
	     cursor->at = cursor->at->next, cursor->index = 0) {
		handles = &list_entry(cursor->at, struct shmgc_mutator, link)->handles;
		if (cursor->index == handles->nr_chunks)
			continue;

		first = handles->chunks[cursor->index++] * SHMGC_HANDLE_CHUNK;
		run->refs = handles->copy + first;
		run->shared = handles->table.entries + first;
		run->count = SHMGC_HANDLE_CHUNK;
		return true;
	}
	return false;
}

static bool next_in_anchors(struct list_head *anchors, struct shmgc_root_cursor *cursor,
			    struct shmgc_root_run *run)
{
	struct shmgc_anchor *anchor;

	if (cursor->at == anchors)
		return false;

	anchor = list_entry(cursor->at, struct shmgc_anchor, link);
	run->refs = &anchor->ref;
	run->count = !cursor->kind || anchor->kind == cursor->kind;
	cursor->at = cursor->at->next;
	return true;
}

bool shmgc_root_cursor_next(struct shmgc_gc *gc, struct shmgc_root_cursor *cursor,
			    struct shmgc_root_run *run)
{
	run->shared = NULL;
	run->stride = 1;

	while (shmgc_root_cursor_has_more(cursor)) {
		bool found;

		if (cursor->source == SOURCE_TABLE)
			found = next_in_table(gc, cursor, run);
		else if (cursor->source == SOURCE_HANDLES)
			found = next_in_handles(gc, cursor, run);
		else
			found = next_in_anchors(&gc->roots->anchors[cursor->source -
								    SOURCE_NEW_ANCHORS],
						cursor, run);
		if (found)
			return true;

		cursor->index = 0;
		if (cursor->source++ == cursor->last_source)
			cursor->at = NULL;
		else if (cursor->source >= SOURCE_NEW_ANCHORS)
			cursor->at = gc->roots->anchors[cursor->source - SOURCE_NEW_ANCHORS].next;
	}
	return false;
}
