// SPDX-License-Identifier: GPL-2.0
/*
 * The verifier. It shares none of marking's logic and follows no references: it
 * checks every object that was live at the last cycle or has been made since,
 * every root, and the cards of the references from old objects to young ones.
 *
 * In the cycle that closes a trace, it thus compares the concurrent mark with a stopped one.
 * Only traced objects still exist. If every root and every slot of those leads to one, then
 * marking from the roots could reach no other.
 */
#include "gc/heap/cards.h"
#include "gc/heap/object.h"
#include "gc/heap/scan.h"
#include "gc/heap/space.h"
#include "gc/heap/weak.h"
#include "gc/phases/verify.h"

static bool is_young(const struct shmgc_gc *gc, const struct shmgc_region *region, u32 word)
{
	return (word >= shmgc_region_first_young(region) || shmgc_is_in_gap(gc, region, word)) &&
	       (region->head || !(shmgc_block_of(region, word)->live & shmgc_bit_of(word)));
}

static void check_slot(struct shmgc_cycle *cycle, struct shmgc_region *region, u32 word)
{
	u64 ref = READ_ONCE(region->mem[word]), place = shmgc_address_of(region, word);
	u64 target = ref - SHMGC_HEADER_SIZE;
	struct shmgc_gc *gc = cycle->gc;

	if (!shmgc_is_pointer(ref) ||
	    (gc->mutators->weak_is_stale && shmgc_weak_has_slot(gc, region, word)))
		return;
	if (!shmgc_object_exists(gc, ref))
		shmgc_cycle_fail(cycle, SHMGC_DAMAGE_REFERENCE, place, ref);
	else if (!is_young(gc, region, word) && !shmgc_card_is_dirty(gc, place) &&
		 is_young(gc, shmgc_region_at(gc, target), shmgc_word_of(gc, target)))
		shmgc_cycle_fail(cycle, SHMGC_DAMAGE_CARD, place, ref);
}

/* Each object has a type, and ends before the next one starts and before the top. */
static void check_headers(struct shmgc_cycle *cycle, struct shmgc_region *region)
{
	u64 end = 0, header, words, starts;
	unsigned int bit;
	u32 block, word;

	for (block = 0; block < shmgc_region_blocks(cycle->gc); block++) {
		starts = region->blocks[block].starts;
		shmgc_for_each_bit(bit, starts) {
			word = block * SHMGC_BLOCK_WORDS + bit;
			header = READ_ONCE(region->mem[word]);
			words = shmgc_object_words(cycle->gc, header);
			if (!words || word + words > region->top)
				shmgc_cycle_fail(cycle, SHMGC_DAMAGE_HEADER,
						 shmgc_address_of(region, word), header);
			else if (word < end)
				shmgc_cycle_fail(cycle, SHMGC_DAMAGE_OVERLAP,
						 shmgc_address_of(region, word), header);
			end = word + words;
		}
	}
}

static bool is_consistent(struct shmgc_gc *gc, struct shmgc_region *region, u8 state)
{
	struct shmgc_region *head = region->head;

	return shmgc_region_at(gc, region->address) == region && region->state == state &&
	       !shmgc_table_get(&gc->roles, region->address) && region->floor <= region->top &&
	       region->top <= region->capacity &&
	       (!head || (head->state == state && shmgc_region_at(gc, head->address) == head &&
			  region->address - head->address < head->size * SHMGC_WORD_SIZE));
}

static void check_region(struct shmgc_cycle *cycle, struct shmgc_region *region, u8 state)
{
	struct shmgc_scan scan = SHMGC_SCAN_INIT;
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_damage damage;
	u64 slots, header;
	unsigned int bit;
	u32 block;

	if (!is_consistent(gc, region, state))
		return shmgc_cycle_fail(cycle, SHMGC_DAMAGE_INTERNAL, region->address, 0);

	if (region->head) {
		header = READ_ONCE(region->head->mem[0]);
		if (shmgc_object_words(gc, header) != region->head->size)
			shmgc_cycle_fail(cycle, SHMGC_DAMAGE_HEADER, region->head->address, header);
	} else if (shmgc_object_walk(gc, region, false, &damage)) {
		check_headers(cycle, region);
	} else {
		shmgc_cycle_fail(cycle, damage.cause, damage.address, damage.value);
	}
	if (shmgc_cycle_failed(cycle) || !shmgc_scan_worthwhile(gc, region))
		return;

	for (block = 0; block < shmgc_blocks_in(region->top); block++) {
		slots = shmgc_scan_block(gc, &scan, region, block);
		shmgc_for_each_bit(bit, slots)
			check_slot(cycle, region, block * SHMGC_BLOCK_WORDS + bit);
	}
}

static bool check_roots(struct shmgc_cycle *cycle)
{
	int budget = SHMGC_STEP_REGIONS;
	struct shmgc_root_run run;
	unsigned int i;

	while (budget-- && shmgc_root_cursor_next(cycle->gc, &cycle->roots, &run)) {
		for (i = 0; i < run.count; i++) {
			u64 ref = READ_ONCE(run.refs[i * run.stride]);

			if (shmgc_is_pointer(ref) && !shmgc_object_exists(cycle->gc, ref))
				shmgc_cycle_fail(cycle, SHMGC_DAMAGE_REFERENCE, 0, ref);
		}
	}
	return !shmgc_root_cursor_has_more(&cycle->roots);
}

/* A young cycle has copied only the dirty handles. A reader's may hold anything until then. */
static bool check_handles(struct shmgc_cycle *cycle)
{
	struct shmgc_mutator *mutator;
	u32 end;
	u64 ref;

	if (cycle->cursor == &cycle->gc->mutators->list)
		return true;
	mutator = list_entry(cycle->cursor, struct shmgc_mutator, link);
	end = mutator->read_only ? 0 : shmgc_handles_capacity(mutator);
	end = min_t(size_t, end, cycle->index + SHMGC_STEP_UNITS);
	if (cycle->index >= end) {
		cycle->cursor = cycle->cursor->next;
		cycle->index = 0;
		return false;
	}
	for (; cycle->index < end; cycle->index++) {
		ref = READ_ONCE(mutator->handles.table.entries[cycle->index]);
		if (shmgc_is_pointer(ref) && !shmgc_object_exists(cycle->gc, ref))
			shmgc_cycle_fail(cycle, SHMGC_DAMAGE_REFERENCE, 0, ref);
	}
	return false;
}

bool shmgc_verify_handles(struct shmgc_cycle *cycle)
{
	if (!(cycle->flags & SHMGC_COLLECT_VERIFY) || shmgc_cycle_failed(cycle))
		return true;
	if (!cycle->entered) {
		cycle->cursor = cycle->gc->mutators->list.next;
		cycle->index = 0;
	}
	return check_handles(cycle);
}

bool shmgc_verify(struct shmgc_cycle *cycle)
{
	struct shmgc_space *space = cycle->gc->space;

	if (!(cycle->flags & SHMGC_COLLECT_VERIFY) || shmgc_cycle_failed(cycle))
		return true;
	if (!cycle->entered) {
		cycle->index = SHMGC_REGION_YOUNG;
		cycle->cursor = space->young.next;
		shmgc_root_cursor_begin(cycle->gc, &cycle->roots, SHMGC_ROOTS_ALL);
	}

	if (cycle->cursor == &space->young) {
		cycle->index = SHMGC_REGION_OLD;
		cycle->cursor = space->old.next;
	}
	if (cycle->cursor == &space->old)
		return check_roots(cycle);

	check_region(cycle, list_entry(cycle->cursor, struct shmgc_region, link), cycle->index);
	cycle->cursor = cycle->cursor->next;
	return false;
}
