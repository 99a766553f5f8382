// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/layout.h"
#include "gc/heap/weak.h"

/* For a full cycle. While they are @hidden, marking finds no slot in weak references. */
void shmgc_weak_hide(struct shmgc_gc *gc, bool hidden)
{
	if (gc->weak_type)
		gc->layouts[gc->weak_type]->mask = !hidden;
}

/* Clears the weak references below word @end of @region whose targets @is_dead. */
void shmgc_weak_clear(struct shmgc_gc *gc, struct shmgc_region *region, u32 end,
		      bool (*is_dead)(const struct shmgc_gc *gc, const struct shmgc_region *target,
				      u32 word))
{
	struct shmgc_region *target;
	u64 starts, ref, address;
	unsigned int bit;
	u32 block, word;

	if (!gc->weak_type || region->head || !end)
		return;
	shmgc_for_each_block(block, 0, end) {
		starts = region->blocks[block].starts & shmgc_words_below(block, end - 1);
		shmgc_for_each_bit(bit, starts) {
			word = block * SHMGC_BLOCK_WORDS + bit;
			if (!shmgc_weak_is_at(gc, region, word))
				continue;
			ref = READ_ONCE(region->mem[word + 1]);
			address = ref - SHMGC_HEADER_SIZE;
			target = shmgc_region_at(gc, address);
			if (shmgc_is_pointer(ref) &&
			    (!shmgc_region_in_use(target) ||
			     is_dead(gc, target, shmgc_word_of(gc, address))))
				WRITE_ONCE(region->mem[word + 1], 0);
		}
	}
}
