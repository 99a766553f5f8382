// SPDX-License-Identifier: GPL-2.0
/*
 * Rewriting references to the objects that have moved.
 *
 * Each owner first builds the offsets for its regions that moved. The others ask
 * it once, for all of them; its answer says that they are ready and which
 * addresses they span, which from then on spares most references a lookup.
 */
#include "gc/heap/scan.h"
#include "gc/phases/cycle.h"
#include "gc/phases/flush.h"
#include "gc/phases/forward.h"

struct forwarder {
	struct shmgc_table regions;
	struct shmgc_table roles;
	u64 first; /* the lowest reference that may have moved */
	u64 words; /* and how far they go; 0 if nothing has */
};

static __always_inline struct forwarder forwarder_of(const struct shmgc_worker *worker)
{
	const struct shmgc_flushing *flushing = &worker->flushing;
	struct forwarder forwarder = {
		.regions = worker->gc->regions,
		.roles = worker->gc->roles,
		.first = flushing->first + SHMGC_HEADER_SIZE,
		.words = flushing->end ? (flushing->end - flushing->first) / SHMGC_WORD_SIZE : 0,
	};

	forwarder.roles.shift = forwarder.regions.shift;
	return forwarder;
}

/* A writer may have changed @ref since marking. The result is then wrong, but no read strays. */
static __always_inline u64 forward(const struct forwarder *forwarder, u64 ref)
{
	u64 address = ref - SHMGC_HEADER_SIZE;
	const struct shmgc_region *region;

	if (ror64(ref - forwarder->first, SHMGC_WORD_SHIFT) >= forwarder->words ||
	    !(shmgc_table_at(&forwarder->roles, u8, address) & SHMGC_ROLE_MOVED))
		return ref;
	region = shmgc_table_at(&forwarder->regions, struct shmgc_region *, address);
	return shmgc_forward(region, (address - region->address) >> SHMGC_WORD_SHIFT);
}

static int flush_roots(struct shmgc_worker *worker, const struct shmgc_root_run *run)
{
	struct forwarder forwarder = forwarder_of(worker);
	unsigned int i;

	for (i = 0; i < run->count; i++) {
		u64 *at = run->refs + i * run->stride;
		u64 ref = READ_ONCE(*at), moved = forward(&forwarder, ref);

		if (moved == ref)
			continue;
		WRITE_ONCE(*at, moved);
		/* The client may be dropping the handle. */
		if (run->shared)
			cmpxchg(&run->shared[i], ref, moved);
	}
	return 1 + run->count / 4;
}

/* Does some of the slots that marking has logged, unless their blocks have become dirty again. */
static noinline int flush_log(struct shmgc_worker *worker)
{
	const struct forwarder forwarder = forwarder_of(worker);
	u32 count = min_t(u32, worker->marking.logged, SHMGC_STEP_UNITS / 4), i, word;
	struct shmgc_region *region;
	u64 place, ref, moved;

	worker->marking.logged -= count;
	for (i = 0; i < count; i++) {
		place = worker->log[worker->marking.logged + i];
		region = shmgc_table_at(&forwarder.regions, struct shmgc_region *, place);
		word = shmgc_word_of(worker->gc, place);
		if (shmgc_block_map_has(scratch_of(region)->dirty, word / SHMGC_BLOCK_WORDS))
			continue;
		ref = READ_ONCE(region->mem[word]);
		moved = forward(&forwarder, ref);
		if (moved != ref)
			WRITE_ONCE(region->mem[word], moved);
	}
	return 4 * count;
}

/* Does the blocks of a region up to word @end. Returns how many there were. */
static noinline u32 flush_blocks(struct shmgc_worker *worker, struct shmgc_region *region, u32 end)
{
	const struct forwarder forwarder = forwarder_of(worker);
	const struct shmgc_gc *gc = worker->gc;
	const u64 *dirty = scratch_of(region)->dirty;
	u32 blocks = shmgc_blocks_in(end), done = 0, block;
	u32 all_from = min(shmgc_cycle_first_block(gc->cycle, region), blocks);
	struct shmgc_scan scan = SHMGC_SCAN_INIT;
	unsigned int bit;

	for (block = 0; (block = shmgc_block_map_next(dirty, block, all_from)) < blocks; block++) {
		u64 *slots = region->mem + block * SHMGC_BLOCK_WORDS;
		u64 mask = shmgc_scan_block(gc, &scan, region, block);

		shmgc_for_each_bit(bit, mask) {
			u64 ref = READ_ONCE(slots[bit]), moved = forward(&forwarder, ref);

			if (moved != ref)
				WRITE_ONCE(slots[bit], moved);
		}
		done++;
	}
	return done;
}

static int flush_region(struct shmgc_worker *worker, struct shmgc_region *region, u32 end)
{
	struct shmgc_gc *gc = worker->gc;
	u32 blocks = 0;

	if (worker->flushing.end && shmgc_scan_worthwhile(gc, region))
		blocks = flush_blocks(worker, region, end);
	shmgc_count(worker->collector->stats.flushed_bytes, (u64)blocks << SHMGC_CARD_SHIFT);
	return 8 * (blocks + 1);
}

static enum shmgc_step rewrite_step(struct shmgc_worker *worker)
{
	int budget = SHMGC_STEP_UNITS;
	struct shmgc_region *region;
	struct shmgc_root_run run;

	while (budget > 0) {
		if (worker->marking.logged) {
			budget -= flush_log(worker);
		} else if (worker->owned) {
			region = worker->owned;
			worker->owned = scratch_of(region)->next_owned;
			budget -= flush_region(worker, region, scratch_of(region)->fill);
		} else if (worker->scans) {
			region = worker->scans;
			worker->scans = scratch_of(region)->next_scan;
			/* A region that was collected too is in an owner's list. */
			if (scratch_of(region)->frozen || region->state == SHMGC_REGION_OLD)
				budget -= flush_region(worker, region, region->top);
		} else if (shmgc_root_cursor_next(worker->gc, &worker->roots, &run)) {
			budget -= flush_roots(worker, &run);
		} else {
			shmgc_mail_post(worker, SHMGC_MSG_FLUSH_DONE, 0, worker->marking.blocks, 0,
					0);
			worker->task = NULL;
			break;
		}
	}
	return SHMGC_STEP_WORKED;
}

void shmgc_flush_query(struct shmgc_worker *worker, unsigned int asker)
{
	struct shmgc_flushing *flushing = &worker->flushing;

	if (flushing->indexed)
		shmgc_mail_post(worker, SHMGC_MSG_MAP_INFO, asker, flushing->own_first,
				flushing->own_end, 0);
	else
		flushing->askers |= BIT_ULL(asker);
}

/* An owner's offsets are ready: another's, or this worker's own. */
void shmgc_flush_info(struct shmgc_worker *worker, u64 first, u64 end)
{
	struct shmgc_flushing *flushing = &worker->flushing;

	flushing->first = min(flushing->first, first);
	flushing->end = max(flushing->end, end);
	if (--flushing->awaited)
		return;

	if (!worker->id && flushing->end)
		shmgc_root_cursor_begin(worker->gc, &worker->roots,
					shmgc_cycle_roots(worker->gc->cycle));
	worker->task = rewrite_step;
}

static enum shmgc_step index_step(struct shmgc_worker *worker)
{
	struct shmgc_flushing *flushing = &worker->flushing;
	int budget = SHMGC_STEP_REGIONS;
	struct shmgc_region *region;
	unsigned int asker;

	for (; worker->cursor && budget--; worker->cursor = scratch_of(region)->next_owned) {
		region = worker->cursor;
		if (scratch_of(region)->moves)
			shmgc_forward_prepare(region);
		else if (!scratch_of(region)->scattered)
			continue;
		flushing->own_first = min(flushing->own_first, region->address);
		flushing->own_end = max(flushing->own_end,
					region->address + shmgc_region_size(worker->gc));
	}
	if (worker->cursor)
		return SHMGC_STEP_WORKED;

	flushing->indexed = true;
	shmgc_for_each_bit(asker, flushing->askers)
		shmgc_flush_query(worker, asker);
	worker->task = NULL;
	shmgc_flush_info(worker, flushing->own_first, flushing->own_end);
	return SHMGC_STEP_WORKED;
}

void shmgc_flush_begin(struct shmgc_worker *worker, u64 movers)
{
	unsigned int owner;

	worker->cursor = movers & BIT_ULL(worker->id) ? worker->owned : NULL;
	movers &= ~BIT_ULL(worker->id);
	worker->flushing.awaited = hweight64(movers) + 1;
	shmgc_for_each_bit(owner, movers)
		shmgc_mail_post(worker, SHMGC_MSG_MAP_QUERY, owner, 0, 0, 0);
	worker->task = index_step;
}
