// SPDX-License-Identifier: GPL-2.0
#include "gc/mutator/mutator.h"
#include "gc/mutator/roots.h"
#include "gc/mutator/walk.h"

void shmgc_walk_init(struct shmgc_walk *walk)
{
	INIT_LIST_HEAD(&walk->bookmark.link);
}

static void go_to_client(struct shmgc_gc *gc, struct shmgc_walk *walk, struct list_head *link)
{
	walk->client = link == &gc->mutators->list ? NULL :
						     list_entry(link, struct shmgc_mutator, link);
	walk->chunk = 0;
}

void shmgc_walk_begin(struct shmgc_gc *gc, struct shmgc_walk *walk)
{
	walk->roots = gc->roots->count;
	list_move(&walk->bookmark.link, &gc->roots->anchors[SHMGC_ANCHORS_OLD]);
	go_to_client(gc, walk, gc->mutators->list.next);
}

void shmgc_walk_end(struct shmgc_walk *walk)
{
	walk->roots = 0;
	list_del_init(&walk->bookmark.link);
	walk->client = NULL;
}

static void next_roots(struct shmgc_gc *gc, struct shmgc_walk *walk, struct shmgc_root_run *run)
{
	/* The table goes away before its heap does. */
	walk->roots = min(walk->roots, gc->roots->count);
	run->count = min(walk->roots, 64U);
	walk->roots -= run->count;
	run->refs = run->count ? &gc->roots->table[walk->roots].ref : NULL;
	run->stride = sizeof(*gc->roots->table) / sizeof(u64);
}

static void next_anchor(struct shmgc_gc *gc, struct shmgc_walk *walk, struct shmgc_root_run *run)
{
	struct list_head *next = walk->bookmark.link.next;

	list_del_init(&walk->bookmark.link);
	if (next == &gc->roots->anchors[SHMGC_ANCHORS_OLD])
		return;
	list_add(&walk->bookmark.link, next);
	run->refs = &list_entry(next, struct shmgc_anchor, link)->ref;
	run->count = 1;
}

static void next_handles(struct shmgc_gc *gc, struct shmgc_walk *walk, struct shmgc_root_run *run)
{
	if (walk->chunk >= shmgc_handles_capacity(walk->client) / SHMGC_HANDLE_CHUNK)
		return go_to_client(gc, walk, walk->client->link.next);
	run->count = SHMGC_HANDLE_CHUNK;
	shmgc_handles_peek(walk->client, walk->chunk++, walk->handles);
	run->refs = walk->handles;
}

/* Gives the next references, which may be none and are hostile. Returns false at the end. */
bool shmgc_walk_next(struct shmgc_gc *gc, struct shmgc_walk *walk, struct shmgc_root_run *run)
{
	*run = (struct shmgc_root_run){ .stride = 1 };
	if (walk->roots)
		next_roots(gc, walk, run);
	else if (!list_empty(&walk->bookmark.link))
		next_anchor(gc, walk, run);
	else if (walk->client)
		next_handles(gc, walk, run);
	else
		return false;
	return true;
}

/* The client is about to leave the heap's list. */
void shmgc_walk_skip(struct shmgc_walk *walk, struct shmgc_mutator *mutator)
{
	if (walk->client == mutator)
		go_to_client(mutator->gc, walk, mutator->link.next);
}
