// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/space.h"
#include "gc/mutator/exhaustion.h"
#include "gc/mutator/mutator.h"
#include "gc/mutator/roots.h"

/* A finding lasts for this many times its cycle's pause, and at least the time below. */
#define PAUSES_PER_FINDING 20
#define FINDING_MIN_NS (20 * NSEC_PER_MSEC)

/* Regions with dirty cards that one failure looks at. More are taken for a drop. */
#define DIRTY_REGIONS_MAX 256

/* A thorough cycle is ending. */
void shmgc_exhaustion_measure(struct shmgc_gc *gc, u64 pause_ns)
{
	*gc->exhaustion = (struct shmgc_exhaustion){
		.state = SHMGC_EXHAUSTION_MEASURED,
		.expires = ktime_get_ns() +
			   max_t(u64, PAUSES_PER_FINDING * pause_ns, FINDING_MIN_NS),
		.room = shmgc_space_room(gc, 0),
		.free = gc->space->committed - gc->space->used,
		.roots = shmgc_roots_signature(gc),
	};
}

void shmgc_exhaustion_confirm(struct shmgc_gc *gc)
{
	if (gc->exhaustion->state == SHMGC_EXHAUSTION_MEASURED)
		gc->exhaustion->state = SHMGC_EXHAUSTION_CONFIRMED;
}

/* The limit has changed, or another kind of cycle has wiped out the traces. */
void shmgc_exhaustion_forget(struct shmgc_gc *gc)
{
	gc->exhaustion->state = SHMGC_EXHAUSTION_UNKNOWN;
}

/* A card that old objects share with new ones does not count, or each failed write would. */
static bool has_dirty_old_card(struct shmgc_gc *gc, const struct shmgc_region *region)
{
	const u8 *cards;
	u32 block;

	if (!shmgc_region_in_use(region) || shmgc_region_frozen(gc, region))
		return false;
	cards = shmgc_cards_at(gc, region->address);
	shmgc_for_each_block(block, 0, region->floor) {
		if (READ_ONCE(cards[block]) &&
		    (region->state == SHMGC_REGION_OLD || !~shmgc_old_words(gc, region, block)))
			return true;
	}
	return false;
}

static bool old_objects_have_changed(struct shmgc_gc *gc)
{
	unsigned int shift = gc->region_shift - SHMGC_GROUP_SHIFT, dirty = 0;
	size_t index = 0, end;

	while (shmgc_space_next_stretch(gc, &index, &end, gc->regions.count)) {
		index = shmgc_table_find_set(&gc->summary, index << shift, end << shift) >> shift;
		if (index == end)
			continue;
		if (++dirty > DIRTY_REGIONS_MAX ||
		    has_dirty_old_card(gc, shmgc_region_number(gc, index++)))
			return true;
	}
	return false;
}

static bool may_have_garbage(struct shmgc_mutator *mutator)
{
	struct shmgc_gc *gc = mutator->gc;

	return ktime_get_ns() >= gc->exhaustion->expires || gc->pace->has_garbage ||
	       shmgc_stragglers_sum(gc).horizon != gc->space->horizon ||
	       shmgc_roots_signature(gc) != gc->exhaustion->roots ||
	       shmgc_handles_may_have_dropped(mutator) || old_objects_have_changed(gc);
}

/*
 * A section of @mutator needs @bytes in all, and has been refused the last of them with
 * @err. Returns the error for it if no cycle can find that much, and otherwise 0. Needs the gate.
 */
int shmgc_exhaustion_error(struct shmgc_mutator *mutator, u64 bytes, u32 flags, int err)
{
	struct shmgc_gc *gc = mutator->gc;
	const struct shmgc_exhaustion *found = gc->exhaustion;

	/* The emergency regions are for those who are about to drop something. */
	if (found->state != SHMGC_EXHAUSTION_CONFIRMED || err == -EADDRNOTAVAIL ||
	    (flags & SHMGC_ALLOC_RESERVE))
		return 0;
	if (shmgc_bytes_to_regions(gc, bytes) <= (err == -ENOSPC ? found->room : found->free) ||
	    may_have_garbage(mutator))
		return 0;
	return err == -ENOSPC && gc->space->horizon ? -EBUSY : err;
}
