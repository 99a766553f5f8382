// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/marks.h"
#include "gc/phases/attribute.h"
#include "gc/phases/ownership.h"

/* Where the round for @kind of anchor puts its result. */
static u64 *bytes_of(struct shmgc_heap_stats *stats, u32 kind)
{
	if (kind == SHMGC_HELD_PIN)
		return &stats->pin_bytes;
	return kind == SHMGC_HELD_TICKET ? &stats->ticket_bytes : &stats->message_bytes;
}

static void start_count(struct shmgc_cycle *cycle)
{
	cycle->cursor = cycle->set.next;
	cycle->attribution.words = 0;
	cycle->attribution.gap_words = 0;
}

/* Goes on adding up the marked words. No worker is marking. Returns true at the end. */
static bool count_some(struct shmgc_cycle *cycle)
{
	struct shmgc_attribution *attribution = &cycle->attribution;
	int budget = SHMGC_STEP_UNITS;
	struct shmgc_region *region;

	for (; cycle->cursor != &cycle->set && budget--; cycle->cursor = cycle->cursor->next) {
		region = list_entry(cycle->cursor, struct shmgc_region, link);
		if (region->head == region && region->live)
			attribution->words += region->size;
		if (region->head)
			continue;
		attribution->words += region->live;
		if (scratch_of(region)->pinned && region->live)
			attribution->gap_words += shmgc_marks_end(region) - region->live;
	}
	return cycle->cursor == &cycle->set;
}

bool shmgc_attribute(struct shmgc_cycle *cycle)
{
	struct shmgc_attribution *attribution = &cycle->attribution;
	struct shmgc_heap_stats *stats = &cycle->gc->stats;

	if (!(cycle->flags & SHMGC_CYCLE_THOROUGH))
		return true;
	if (!cycle->entered) {
		attribution->kind = SHMGC_HELD_HANDLE;
		start_count(cycle);
	}
	if (!count_some(cycle))
		return false;

	if (attribution->kind != SHMGC_HELD_HANDLE)
		*bytes_of(stats, attribution->kind) =
			(attribution->words - attribution->words_before) * SHMGC_WORD_SIZE;
	stats->pin_gap_bytes = attribution->gap_words * SHMGC_WORD_SIZE;
	if (attribution->kind == SHMGC_HELD_MESSAGE)
		return true;

	attribution->words_before = attribution->words;
	start_count(cycle);
	shmgc_ownership_resume(cycle, ++attribution->kind);
	return false;
}
