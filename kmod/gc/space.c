// SPDX-License-Identifier: GPL-2.0
/* Regions between their states, and how many more the heap may use. */
#include "space.h"

long shmgc_space_limit(const struct shmgc_gc *gc)
{
	const struct shmgc_space *space = &gc->space;
	long slice = gc->regions.count, stall = READ_ONCE(space->stall);
	long allowances = READ_ONCE(space->allowances);

	if (stall && allowances > slice / stall)
		return slice;
	return min(space->max + allowances * stall, slice);
}

/* The regions that @thread, if any, may still take. Negative when the heap is over its limit. */
long shmgc_space_room(const struct shmgc_gc *gc, const struct shmgc_mutator_thread *thread,
		      u32 flags)
{
	const struct shmgc_space *space = &gc->space;
	long room = shmgc_space_limit(gc) - space->used - space->promised;

	if (!(flags & SHMGC_ALLOC_RESERVE))
		room -= space->reserve;
	return room + (thread ? thread->appetite.credit : 0);
}

/* Counts @regions more as used, or fewer if it is negative. */
void shmgc_space_use(struct shmgc_gc *gc, long regions)
{
	struct shmgc_space *space = &gc->space;

	space->used += regions;
	space->least_free = clamp(space->committed - space->used, 0L, space->least_free);
}

void shmgc_space_clear_marks(struct shmgc_gc *gc, struct shmgc_region *region)
{
	u32 blocks = region->head ? 1 : shmgc_region_blocks(gc);

	memset64((u64 *)region->blocks, 0, blocks * sizeof(*region->blocks) / sizeof(u64));
}

/* Makes a free or claimed region young and empty. Its cards may stay dirty. */
void shmgc_space_open(struct shmgc_gc *gc, struct shmgc_region *region)
{
	region->state = SHMGC_REGION_YOUNG;
	region->birth = ++gc->space.clock;
	region->top = 0;
	region->floor = 0;
	region->live = 0;
	region->buffers = 0;
	region->parsed = false;
	shmgc_space_clear_marks(gc, region);
	list_move_tail(&region->link, &gc->space.young);
}

/* Opens a free region for small objects, if there is one. The caller has checked for room. */
struct shmgc_region *shmgc_space_take(struct shmgc_gc *gc)
{
	struct shmgc_region *region;

	region = list_first_entry_or_null(&gc->space.free[0], struct shmgc_region, link);
	if (region) {
		shmgc_space_use(gc, 1);
		shmgc_space_open(gc, region);
	}
	return region;
}

/* Makes an old region young again, so that the room at its end can be used. */
void shmgc_space_reopen(struct shmgc_gc *gc, struct shmgc_region *region)
{
	u32 whole = region->floor / SHMGC_BLOCK_WORDS, i;

	/* Nothing below the floor will be marked again, so it may as well be solid. */
	for (i = 0; i < shmgc_region_blocks(gc); i++)
		region->blocks[i].live = i < whole ? ~0ULL : 0;
	if (region->floor % SHMGC_BLOCK_WORDS)
		region->blocks[whole].live = shmgc_bit_of(region->floor) - 1;

	region->state = SHMGC_REGION_YOUNG;
	list_del_init(&region->spare);
	list_move(&region->link, &gc->space.young);
}

void shmgc_space_free(struct shmgc_gc *gc, struct shmgc_region *region, bool large)
{
	struct shmgc_space *space = &gc->space;

	if (space->partial == region)
		space->partial = NULL;
	region->state = SHMGC_REGION_FREE;
	region->head = NULL;
	region->fresh = false;
	list_del_init(&region->spare);
	list_move(&region->link, &space->free[large]);
	space->high_hint = max(space->high_hint,
			       shmgc_table_index(&gc->regions, region->address) + 1);
	shmgc_space_use(gc, -1);
}
