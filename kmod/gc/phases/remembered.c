// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/scan.h"
#include "gc/phases/cycle.h"
#include "gc/phases/remembered.h"

/* Dirty blocks lie far apart, so this many are fetched ahead of their scan. */
#define FETCH_AHEAD 6

/* What a block counts for in a step's budget. */
#define BLOCK_UNITS 16

/* Moves the cursor on to a block that has to be scanned. Returns false at the end. */
static bool seek(const struct shmgc_cycle *cycle, struct shmgc_scan_cursor *cursor)
{
	struct shmgc_region *region;
	u32 end, all_from;

	for (; (region = cursor->region); cursor->region = scratch_of(region)->next_scan) {
		end = shmgc_blocks_in(region->top);
		all_from = scratch_of(region)->frozen ? shmgc_cycle_first_block(cycle, region) :
							end;
		cursor->block = shmgc_block_map_next(scratch_of(region)->dirty, cursor->block,
						     min(all_from, end));
		if (cursor->block < end)
			return true;
		cursor->block = 0;
	}
	return false;
}

static void fetch_next(struct shmgc_worker *worker)
{
	struct shmgc_scan_cursor *cursor = &worker->marking.fetching;

	if (seek(worker->gc->cycle, cursor))
		shmgc_scan_prefetch(cursor->region, cursor->block++);
}

void shmgc_remembered_begin(struct shmgc_worker *worker)
{
	int i;

	worker->marking.scanning.region = worker->scans;
	worker->marking.fetching.region = worker->scans;
	for (i = 0; i < FETCH_AHEAD; i++)
		fetch_next(worker);
}

/* Those of the slots in @mask that a young cycle has to look at. */
static u64 without_old(const struct shmgc_gc *gc, const u64 *slots, u64 mask)
{
	const u64 span_words = gc->host.span / SHMGC_WORD_SIZE;
	const struct shmgc_table roles = gc->roles;
	unsigned int bit;
	u64 kept = 0, ref;

	shmgc_for_each_bit(bit, mask) {
		ref = READ_ONCE(slots[bit]);
		if (likely(shmgc_words_from(roles.first, ref) < span_words))
			kept |= (u64)(shmgc_table_at(&roles, u8, ref - SHMGC_HEADER_SIZE) !=
				      SHMGC_ROLE_NONE)
				<< bit;
		else
			kept |= (u64)shmgc_is_pointer(ref) << bit;
	}
	return kept;
}

/* Puts the slots in @mask in the place of their block, if the log has room for them. */
static void log_slots(struct shmgc_worker *worker, struct shmgc_region *region, u32 block, u64 mask)
{
	struct shmgc_marking *marking = &worker->marking;
	unsigned int bit;

	if (marking->logged > SHMGC_LOG_SIZE - SHMGC_BLOCK_WORDS)
		return;
	scratch_of(region)->dirty[block / 64] &= ~BIT_ULL(block % 64);
	shmgc_for_each_bit(bit, mask)
		worker->log[marking->logged++] = shmgc_address_of(region,
								  block * SHMGC_BLOCK_WORDS + bit);
}

static void scan_block(struct shmgc_worker *worker, struct shmgc_scan *scan,
		       struct shmgc_region *region, u32 block)
{
	u64 mask = shmgc_scan_block(worker->gc, scan, region, block);

	if (!shmgc_cycle_full(worker->gc->cycle)) {
		mask = without_old(worker->gc, region->mem + block * SHMGC_BLOCK_WORDS, mask);
		if (region->state == SHMGC_REGION_OLD)
			log_slots(worker, region, block, mask);
	}
	shmgc_mark_slots(worker, region, block, mask);
}

static bool has_room(const struct shmgc_marking *marking)
{
	return !marking->batch_full && marking->depth < SHMGC_STACK_SIZE / 2;
}

/* Scans blocks for as long as the stack and the batches have room. Returns the budget left. */
int shmgc_remembered_scan(struct shmgc_worker *worker, int budget)
{
	struct shmgc_marking *marking = &worker->marking;
	struct shmgc_scan_cursor *cursor = &marking->scanning;
	struct shmgc_scan scan = SHMGC_SCAN_INIT;
	struct shmgc_region *last = NULL;

	for (; budget > 0 && has_room(marking) && seek(worker->gc->cycle, cursor);
	     budget -= BLOCK_UNITS) {
		if (cursor->region != last)
			scan = SHMGC_SCAN_INIT;
		last = cursor->region;
		if (!shmgc_scan_worthwhile(worker->gc, last)) {
			cursor->block = shmgc_region_blocks(worker->gc);
			continue;
		}
		fetch_next(worker);
		scan_block(worker, &scan, last, cursor->block++);
		marking->blocks++;
	}
	return budget - BLOCK_UNITS;
}
