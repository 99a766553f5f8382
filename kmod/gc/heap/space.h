/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The heap's regions: which state each is in, and how many more the heap may use.
 *
 * Small objects use the lowest addresses of the slice and large ones the highest,
 * so that the small ones do not break up the runs that the large ones need.
 *
 * Objects of some sizes leave up to half of a region unused. Such whole pages at the end of
 * an old region are slack: they count as room at once, and are trimmed off, and given back,
 * when the heap would otherwise commit more than its limit.
 */
#ifndef _SHMGC_GC_SPACE_H
#define _SHMGC_GC_SPACE_H

#include "gc/heap/heap.h"
#include "gc/heap/region.h"

enum {
	SHMGC_FREE_SMALL, /* last used for small objects */
	SHMGC_FREE_LARGE, /* for a large one */
	SHMGC_FREE_TRIMMED, /* good only for giving back */
	SHMGC_FREE_KINDS
};

/**
 * struct shmgc_space - sizes are in regions
 * @free: free regions of each kind, warmest first
 * @young: regions that the next cycle collects
 * @old: the other regions in use
 * @recyclable: old regions with room at the end
 * @trimmable: old regions with slack that still has memory
 * @lenders: regions that lend gaps, those with the most left first; see gaps.h
 * @current_region: where buffers are being cut from, or NULL
 * @survivors: where the last cycle's survivors ended, and the next one's should go on
 * @committed: regions that have memory
 * @used: those that are not free
 * @trimmed_words: what the committed regions lack of being whole
 * @slack_words: sum of the used regions' slack
 * @least_free: the fewest that were free at any time since the last tick
 * @max: the limit that the owner has set
 * @min: how many stay committed
 * @stall: the most that each stalled section may add to it
 * @emergency: how many only SHMGC_ALLOC_RESERVE may use
 * @allowance: what stalled sections add at present
 * @low_hint: every index below has a region
 * @low_end: small objects have only ever been below this index
 * @high_hint: every index from here up is in use
 * @high_start: large objects have only ever been from this index up
 * @claims: calls that are committing or giving back memory, whose address must not change
 * @clock: a logical clock, for the births of regions and for horizons
 * @horizon: regions born by this time are frozen
 * @live_words: sum of the regions' live words
 * @sweeps: how many traces have closed
 */
struct shmgc_space {
	struct list_head free[SHMGC_FREE_KINDS];
	struct list_head young;
	struct list_head old;
	struct list_head recyclable;
	struct list_head trimmable;
	struct list_head lenders;
	struct shmgc_region *current_region;
	struct shmgc_region *survivors;
	long committed;
	long used;
	u64 trimmed_words;
	u64 slack_words;
	long least_free;
	long max;
	long min;
	long stall;
	long emergency;
	long allowance;
	size_t low_hint;
	size_t low_end;
	size_t high_hint;
	size_t high_start;
	unsigned int claims;
	u64 clock;
	u64 horizon;
	u64 live_words;
	u32 sweeps;
};

/**
 * struct shmgc_run - the consecutive regions of a new large object
 * @first: the index of the first
 * @count: how many
 * @missing: how many of them had no memory
 * @claimed: those that had
 * @trimmed: those that had too little, and count as missing; to be released first
 * @added: the others, once they have been committed
 */
struct shmgc_run {
	size_t first;
	long count;
	long missing;
	struct list_head claimed;
	struct list_head trimmed;
	struct list_head added;
};

/* How many regions the large object that starts in @head has. */
static inline long shmgc_large_regions(const struct shmgc_gc *gc, const struct shmgc_region *head)
{
	return shmgc_bytes_to_regions(gc, head->size * SHMGC_WORD_SIZE);
}

/* A straggler may point into a frozen region, so nothing in it moves or is freed. */
static inline bool shmgc_region_frozen(const struct shmgc_gc *gc, const struct shmgc_region *region)
{
	return region->birth <= gc->space->horizon;
}

/* Whether a trace has closed, and has yet to remove the region's dead objects. */
static inline bool shmgc_region_unswept(const struct shmgc_gc *gc,
					const struct shmgc_region *region)
{
	return region->trace.sweeps != gc->space->sweeps;
}

static inline bool shmgc_is_in_gap(const struct shmgc_gc *gc, const struct shmgc_region *region,
				   u32 word)
{
	return unlikely(region->gaps) && (region->gaps & BIT_ULL(word / shmgc_granule(gc)));
}

/* Whether @word is in no buffer, so that only an old object can be there. */
static inline bool shmgc_is_old_word(const struct shmgc_gc *gc, const struct shmgc_region *region,
				     u32 word)
{
	return word < region->floor && !shmgc_is_in_gap(gc, region, word);
}

/* The mask of such words in @block. */
static inline u64 shmgc_old_words(const struct shmgc_gc *gc, const struct shmgc_region *region,
				  u32 block)
{
	if (shmgc_is_in_gap(gc, region, block * SHMGC_BLOCK_WORDS))
		return 0;
	return shmgc_words_below(block, region->floor);
}

/* No buffer starts before this word. */
static inline u32 shmgc_first_buffer(const struct shmgc_gc *gc, const struct shmgc_region *region)
{
	return unlikely(region->gaps) ? __ffs64(region->gaps) * shmgc_granule(gc) : region->floor;
}

/* The mask of the words in @block that are not known to be dead. What is dead leads anywhere. */
static inline u64 shmgc_surviving_words(const struct shmgc_gc *gc,
					const struct shmgc_region *region, u32 block)
{
	if (likely(!shmgc_region_unswept(gc, region)))
		return ~0ULL;
	return shmgc_traced_words(region, block) | ~shmgc_old_words(gc, region, block);
}

static inline u64 shmgc_space_used_bytes(const struct shmgc_gc *gc)
{
	return shmgc_regions_to_bytes(gc, gc->space->used) -
	       gc->space->slack_words * SHMGC_WORD_SIZE;
}

static inline u64 shmgc_space_committed_bytes(const struct shmgc_gc *gc)
{
	return shmgc_regions_to_bytes(gc, gc->space->committed) -
	       gc->space->trimmed_words * SHMGC_WORD_SIZE;
}

/* The same in whole regions, rounded up. */
static inline long shmgc_space_used(const struct shmgc_gc *gc)
{
	return shmgc_bytes_to_regions(gc, shmgc_space_used_bytes(gc));
}

static inline long shmgc_space_committed(const struct shmgc_gc *gc)
{
	return shmgc_bytes_to_regions(gc, shmgc_space_committed_bytes(gc));
}

/* The most that max_size can be raised to. */
static inline u64 shmgc_space_ceiling(const struct shmgc_gc *gc)
{
	return gc->host.span / 2;
}

void shmgc_space_init(struct shmgc_gc *gc);

/* These need the lock. */
void shmgc_space_configure(struct shmgc_gc *gc);
long shmgc_space_limit(const struct shmgc_gc *gc);
long shmgc_space_room(const struct shmgc_gc *gc, u32 flags);
bool shmgc_space_has_free(const struct shmgc_gc *gc);
u64 shmgc_space_advance_clock(struct shmgc_gc *gc);
void shmgc_space_allow(struct shmgc_gc *gc, long allowance);
bool shmgc_space_next_stretch(const struct shmgc_gc *gc, size_t *first, size_t *end, size_t most);

/* Allocation needs the gate. A cycle may also take a region. */
struct shmgc_region *shmgc_space_take(struct shmgc_gc *gc);
bool shmgc_space_try_reopen(struct shmgc_gc *gc, struct shmgc_region *region, long room);
struct shmgc_region *shmgc_space_recycle(struct shmgc_gc *gc, u32 words, long room);
u32 shmgc_space_cut(struct shmgc_gc *gc, struct shmgc_region *region, u32 words, bool shared);
bool shmgc_space_claim_run(struct shmgc_gc *gc, struct shmgc_run *run);
void shmgc_space_cancel_run(struct shmgc_gc *gc, struct shmgc_run *run);
struct shmgc_region *shmgc_space_open_run(struct shmgc_gc *gc, struct shmgc_run *run, u64 words);

/* These need grow_lock and the gate. */
size_t shmgc_space_claim_index(struct shmgc_gc *gc);
void shmgc_space_add(struct shmgc_gc *gc, struct shmgc_region *region);
struct shmgc_region *shmgc_space_withdraw(struct shmgc_gc *gc, struct list_head *withdrawn);
struct shmgc_region *shmgc_space_claim_trim(struct shmgc_gc *gc, u32 *capacity);
bool shmgc_space_trim(struct shmgc_gc *gc, struct shmgc_region *region, u32 capacity, u64 *mem);
void shmgc_space_unclaim(struct shmgc_gc *gc);
void shmgc_space_restart_idle_count(struct shmgc_gc *gc);
void shmgc_space_reset(struct shmgc_gc *gc);

/* For a trace, behind the gate or in a cycle */
struct shmgc_region *shmgc_space_next_old(const struct shmgc_gc *gc, size_t *index);
void shmgc_space_set_aside(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_space_set_live(struct shmgc_gc *gc, struct shmgc_region *region, u32 live);

/* These are for the cycle that has closed the gate. */
void shmgc_space_condemn(struct shmgc_gc *gc);
void shmgc_space_rejuvenate(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_space_freeze(struct shmgc_gc *gc, u64 horizon);
void shmgc_space_begin_cycle(struct shmgc_gc *gc, bool full, struct list_head *set);
void shmgc_space_select(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_space_promote(struct shmgc_gc *gc, struct shmgc_region *region, u32 top, u32 live);
void shmgc_space_put_back(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_space_free(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_space_set_survivors(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_space_exchange(struct shmgc_gc *gc, size_t a, size_t b);

#endif /* _SHMGC_GC_SPACE_H */
