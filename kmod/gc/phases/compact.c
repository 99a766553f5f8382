// SPDX-License-Identifier: GPL-2.0
/*
 * Moving objects, by their mark bits alone. A source's owner moves it once the
 * owners of its destinations have said that those are vacant. Destinations come
 * before their sources in the plan, so somebody can always go on.
 *
 * Start bits move with the objects. Live bits stay, for forwarding.
 */
#include "gc/phases/compact.h"
#include "gc/phases/cycle.h"

/* Where the next word goes, and the start bits of that block so far. */
struct writer {
	struct shmgc_region *dest;
	u32 word;
	u64 starts;
};

/* The first and last blocks that a source fills may be shared with another source. */
static void write_starts(const struct writer *writer, u32 word)
{
	if (writer->starts)
		atomic64_or(writer->starts,
			    (atomic64_t *)&shmgc_block_of(writer->dest, word)->starts);
}

/* Appends from 1 to 64 words. They may overlap their old place, but only from below. */
static __always_inline void append(struct writer *writer, const u64 *from, u32 count, u64 starts)
{
	u32 shift = writer->word % SHMGC_BLOCK_WORDS, i;
	u64 *to = writer->dest->mem + writer->word;

	for (i = 0; i < count; i++)
		WRITE_ONCE(to[i], READ_ONCE(from[i]));

	writer->starts |= starts << shift;
	if (shift + count >= SHMGC_BLOCK_WORDS) {
		write_starts(writer, writer->word);
		writer->starts = starts >> 1 >> (SHMGC_BLOCK_WORDS - 1 - shift);
	}
	writer->word += count;
}

/* Moves the region's live words as planned. Returns the number of objects. */
u64 shmgc_compact_region(struct shmgc_region *region)
{
	struct shmgc_scratch *scratch = scratch_of(region);
	struct writer writer = { .dest = scratch->dest[0], .word = scratch->at };
	u32 left = scratch->split, blocks = shmgc_blocks_in(scratch->used), i;
	u64 objects = 0;

	for (i = 0; i < blocks; i++) {
		u64 starts = region->blocks[i].starts, live = region->blocks[i].live;

		region->blocks[i].starts = 0;
		objects += hweight64(starts);
		while (live) {
			u32 first = __ffs64(live), count;
			u64 gaps = ~(live >> first);

			if (!left) {
				write_starts(&writer, writer.word);
				writer = (struct writer){ .dest = scratch->dest[1] };
				left = U32_MAX;
			}
			count = min_t(u32, gaps ? __ffs64(gaps) : 64, left);
			append(&writer, region->mem + i * SHMGC_BLOCK_WORDS + first, count,
			       starts >> first & shmgc_low_bits(count));
			live &= ~(shmgc_low_bits(count) << first);
			left -= count;
		}
	}
	write_starts(&writer, writer.word);
	return objects;
}

/* One of the destinations of @source is vacant. */
void shmgc_compact_vacant(struct shmgc_worker *worker, struct shmgc_region *source)
{
	if (!--scratch_of(source)->waits)
		shmgc_queue_push(&worker->moving.ready, source);
}

/* Tells the sources of the vacated regions. Returns false if a ring was full. */
static bool announce(struct shmgc_worker *worker)
{
	struct shmgc_region *dest, *source;
	u64 word;

	while ((dest = worker->moving.vacated.first)) {
		source = scratch_of(dest)->first_source;
		if (!source ||
		    (scratch_of(source)->dest[0] != dest && scratch_of(source)->dest[1] != dest)) {
			shmgc_queue_pop(&worker->moving.vacated);
			continue;
		}

		word = (unsigned long)source;
		if (scratch_of(source)->owner == worker->id)
			shmgc_compact_vacant(worker, source);
		else if (!shmgc_mail_send(worker, SHMGC_MSG_MOVE, scratch_of(source)->owner, &word,
					  1))
			return false;
		scratch_of(dest)->first_source = scratch_of(source)->next_source;
	}
	return true;
}

/* Goes on through the worker's regions, and counts those that it has to move. */
static void read_plan(struct shmgc_worker *worker)
{
	int budget = 8 * SHMGC_STEP_REGIONS;
	struct shmgc_region *region;

	for (; worker->cursor && budget--; worker->cursor = scratch_of(region)->next_owned) {
		region = worker->cursor;
		if (scratch_of(region)->moves && !region->head) {
			worker->moving.left++;
			shmgc_compact_vacant(worker, region);
		}
	}
}

static enum shmgc_step compact_step(struct shmgc_worker *worker)
{
	struct shmgc_collector_stats *stats = &worker->collector->stats;
	struct shmgc_moving *moving = &worker->moving;
	bool worked = worker->cursor;
	int budget = 8 * SHMGC_STEP_UNITS;
	struct shmgc_region *region;

	read_plan(worker);
	while (announce(worker) && budget > 0 && (region = shmgc_queue_pop(&moving->ready))) {
		shmgc_count(stats->moved_objects, shmgc_compact_region(region));
		shmgc_count(stats->moved_bytes, region->live * SHMGC_WORD_SIZE);
		shmgc_queue_push(&moving->vacated, region);
		moving->words += region->live;
		moving->left--;
		budget -= region->live + SHMGC_STEP_UNITS / 8;
		worked = true;
	}

	if (moving->vacated.first)
		return worked ? SHMGC_STEP_WORKED : SHMGC_STEP_STALLED;
	if (moving->left || worker->cursor)
		return worked ? SHMGC_STEP_WORKED : SHMGC_STEP_IDLE;
	shmgc_mail_post(worker, SHMGC_MSG_COMPACT_DONE, 0, moving->words, 0, 0);
	worker->task = NULL;
	return SHMGC_STEP_WORKED;
}

void shmgc_compact_begin(struct shmgc_worker *worker, struct shmgc_region *plan)
{
	worker->owned = plan;
	worker->cursor = plan;
	worker->task = compact_step;
}
