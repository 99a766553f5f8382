// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/gate.h"
#include "gc/heap/layout.h"
#include "gc/heap/marks.h"
#include "gc/heap/object.h"
#include "gc/heap/space.h"

/* The buffer that holds @word, which is in a gap or from the floor up to the top. */
static void buffer_around(const struct shmgc_gc *gc, const struct shmgc_region *region, u32 word,
			  u32 *start, u32 *end)
{
	u32 granule = shmgc_granule(gc);
	u64 so_far = shmgc_low_bits(word / granule + 1);
	u64 before = region->buffers & so_far, after = region->buffers & ~so_far;

	*start = before ? (fls64(before) - 1) * granule : 0;
	if (word < region->floor)
		after |= ~region->gaps & ~so_far;
	else
		*start = max(*start, region->floor);
	*end = after ? __ffs64(after) * granule : region->top;
}

/* Passes the objects that start from @word to @last. Returns a header that is impossible, or 0. */
static u64 walk(struct shmgc_gc *gc, struct shmgc_region *region, u32 *word, u32 last, u32 end,
		bool mark)
{
	u64 header, words;

	for (; *word <= last; *word += words) {
		struct shmgc_block *block = shmgc_block_of(region, *word);

		header = READ_ONCE(region->mem[*word]);
		words = shmgc_object_words(gc, header);
		if (!words || words > end - *word)
			return header;

		/* The tracer may be reading the bits below the floor. */
		WRITE_ONCE(block->starts, block->starts | shmgc_bit_of(*word));
		if (!mark)
			region->parsed = true;
		else if (!(block->live & shmgc_bit_of(*word)) &&
			 !shmgc_marks_claim(region, *word, words))
			return header;
	}
	return 0;
}

/* Walks all of a region of small objects, and if @mark makes them live. */
bool shmgc_object_walk(struct shmgc_gc *gc, struct shmgc_region *region, bool mark,
		       struct shmgc_damage *damage)
{
	u32 word, end = shmgc_first_buffer(gc, region);

	while (end < region->top) {
		if (shmgc_is_old_word(gc, region, end)) {
			end = min(end + shmgc_granule(gc), region->floor);
			continue;
		}
		buffer_around(gc, region, end, &word, &end);
		damage->value = walk(gc, region, &word, end - 1, end, mark);
		if (damage->value) {
			damage->cause = SHMGC_DAMAGE_HEADER;
			damage->address = shmgc_address_of(region, word);
			return false;
		}
	}
	return true;
}

/* Before marking, a start bit must mean that the object is live. */
void shmgc_object_forget_walks(const struct shmgc_gc *gc, struct shmgc_region *region)
{
	u32 i;

	if (!region->parsed)
		return;
	shmgc_for_each_block(i, shmgc_first_buffer(gc, region), region->top)
		region->blocks[i].starts &= region->blocks[i].live;
	region->parsed = false;
}

/* The last object that starts at or before @word, as far as it could reach it, or -1. */
static int start_before(struct shmgc_gc *gc, struct shmgc_region *region, u32 word)
{
	u32 start, end, from;
	int known;

	if (shmgc_is_old_word(gc, region, word))
		return shmgc_marks_start_before(region, word, 0);

	buffer_around(gc, region, word, &start, &end);
	known = shmgc_marks_start_before(region, word, start);
	if (known == (int)word)
		return known;
	from = known < 0 ? start : (u32)known;
	walk(gc, region, &from, word, end, false);
	return shmgc_marks_start_before(region, word, start);
}

/* The reference to the object that holds @address, in its header or payload, or 0. */
u64 shmgc_object_find(struct shmgc_gc *gc, u64 address)
{
	struct shmgc_region *region = shmgc_region_at(gc, address);
	u32 word = shmgc_word_of(gc, address);
	int start;

	shmgc_assert_locked(gc);

	if (!shmgc_region_in_use(region) || word >= region->top ||
	    !(shmgc_surviving_words(gc, region, word / SHMGC_BLOCK_WORDS) & shmgc_bit_of(word)))
		return 0;
	if (region->head)
		return shmgc_address_of(region->head, 1);

	start = start_before(gc, region, word);
	if (start < 0 || word - start >= shmgc_object_words(gc, READ_ONCE(region->mem[start])))
		return 0;
	return shmgc_address_of(region, start + 1);
}

/* Whether @ref is an object that was live at the last cycle or has been made since. */
bool shmgc_object_exists(struct shmgc_gc *gc, u64 ref)
{
	return ref && shmgc_object_find(gc, ref - SHMGC_HEADER_SIZE) == ref;
}

/* The word before @ref, or 0 if that is not in the heap. It is as hostile as any other. */
u64 shmgc_object_header(struct shmgc_gc *gc, u64 ref)
{
	u64 address = ref - SHMGC_HEADER_SIZE;
	struct shmgc_region *region = shmgc_region_at(gc, address);

	shmgc_assert_locked(gc);

	if (!shmgc_region_in_use(region) || ref % SHMGC_WORD_SIZE ||
	    shmgc_word_of(gc, address) >= region->top)
		return 0;
	return READ_ONCE(region->mem[shmgc_word_of(gc, address)]);
}
