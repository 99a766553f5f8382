/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The collector's record of one heap. What is fixed lies here. Each part that
 * changes is a struct of its own, which the file of that name defines and writes.
 *
 * Lock order: grow_lock, then whatever the host's operations take, then lock, then the
 * gate's pass.
 *
 * Regions, references and the lists of their holders are touched only behind the
 * gate, or by the cycle that has closed it. Tracers read old regions with the gate's pass.
 */
#ifndef _SHMGC_GC_HEAP_H
#define _SHMGC_GC_HEAP_H

#include "gc/util/table.h"

/**
 * struct shmgc_gc - a heap
 * @host: what it was created with
 * @region_shift: log2 of a region's bytes
 * @region_words: a region's words
 * @regions: struct shmgc_region * for each region that has memory
 * @roles: for each region, its part in the current cycle
 * @ages: for each region, its enum shmgc_region_age
 * @card_pages: u8 * for each page of cards that exists; the cards are hostile
 * @summary: a byte for each group of cards; hostile
 * @layouts: by type; entry 0 is never used
 * @nr_layouts: types below this exist
 * @weak_type: the type of weak references, or 0
 * @gate: whether a cycle has the heap to itself
 * @space: the regions, and how many more there may be
 * @holes: the room between old objects
 * @cards: the cards that are parked for stragglers
 * @mutators: the clients and their threads
 * @roots: the root table and the anchors
 * @pace: when to collect
 * @reservations: room that is set aside for threads
 * @exhaustion: what the last cycle of a full heap found
 * @safepoint: getting the threads out of their sections
 * @trace: the marking of old objects between cycles
 * @cycle: the state of the current cycle
 * @grow_lock: serializes committing and decommitting
 * @lock: the GC lock, which guards the parts above and the fields below
 * @wait: woken when the gate opens, and when an attempt at a safepoint ends
 * @config: the owner's settings
 * @stats: the counters, and the damage
 */
struct shmgc_gc {
	struct shmgc_gc_params host;
	unsigned int region_shift;
	u32 region_words;
	struct shmgc_table regions;
	struct shmgc_table roles;
	struct shmgc_table ages;
	struct shmgc_table card_pages;
	struct shmgc_table summary;
	struct shmgc_layout **layouts;
	u32 nr_layouts;
	u32 weak_type;

	struct shmgc_gate *gate;
	struct shmgc_space *space;
	struct shmgc_holes *holes;
	struct shmgc_cards *cards;
	struct shmgc_mutators *mutators;
	struct shmgc_roots *roots;
	struct shmgc_pace *pace;
	struct shmgc_reservations *reservations;
	struct shmgc_exhaustion *exhaustion;
	struct shmgc_safepoint *safepoint;
	struct shmgc_trace *trace;
	struct shmgc_cycle *cycle;

	struct mutex grow_lock ____cacheline_aligned; /* guards claims of addresses */
	struct mutex lock; /* the GC lock */
	wait_queue_head_t wait;
	struct shmgc_config config;
	struct shmgc_heap_stats stats;
};

/* Zeroed memory at the heap's expense, or an ERR_PTR(). Never called under the lock. */
static inline void *shmgc_metadata_alloc(struct shmgc_gc *gc, size_t size)
{
	return gc->host.ops->alloc(gc->host.heap, size);
}

static inline void shmgc_metadata_free(struct shmgc_gc *gc, void *memory, size_t size)
{
	if (!IS_ERR_OR_NULL(memory))
		gc->host.ops->free(gc->host.heap, memory, size);
}

static inline u64 shmgc_region_size(const struct shmgc_gc *gc)
{
	return BIT_ULL(gc->region_shift);
}

static inline u32 shmgc_region_blocks(const struct shmgc_gc *gc)
{
	return gc->region_words / SHMGC_BLOCK_WORDS;
}

static inline u64 shmgc_regions_to_bytes(const struct shmgc_gc *gc, long regions)
{
	return (u64)regions << gc->region_shift;
}

/* Rounds up. */
static inline long shmgc_bytes_to_regions(const struct shmgc_gc *gc, u64 bytes)
{
	return (bytes >> gc->region_shift) + !!(bytes & (shmgc_region_size(gc) - 1));
}

/* The region at any address, or NULL. Without the gate, only the host's decommit keeps it alive. */
static inline struct shmgc_region *shmgc_region_at(const struct shmgc_gc *gc, u64 address)
{
	return (struct shmgc_region *)(unsigned long)shmgc_table_get(&gc->regions, address);
}

static inline struct shmgc_region *shmgc_region_number(const struct shmgc_gc *gc, size_t index)
{
	return (struct shmgc_region *)(unsigned long)shmgc_table_get_index(&gc->regions, index);
}

/* The position of an address within its region. */
static inline u32 shmgc_word_of(const struct shmgc_gc *gc, u64 address)
{
	return (address >> SHMGC_WORD_SHIFT) & (gc->region_words - 1);
}

/* Words from @first to the header of @ref. The rotation makes that huge if @ref is unaligned. */
static __always_inline u64 shmgc_words_from(u64 first, u64 ref)
{
	return ror64(ref - SHMGC_HEADER_SIZE - first, SHMGC_WORD_SHIFT);
}

/* Buffers end on multiples of this many words, so that a mask can say where they start. */
static inline u32 shmgc_granule(const struct shmgc_gc *gc)
{
	return gc->region_words / 64;
}

/* The cards from that of a committed @address to the end of its region. */
static inline u8 *shmgc_cards_at(const struct shmgc_gc *gc, u64 address)
{
	return shmgc_table_at(&gc->card_pages, u8 *, address) +
	       (address >> SHMGC_CARD_SHIFT) % PAGE_SIZE;
}

static inline u64 shmgc_gc_patience(const struct shmgc_gc *gc)
{
	return (u64)gc->config.patience_ms * NSEC_PER_MSEC;
}

static inline bool shmgc_gc_damaged(const struct shmgc_gc *gc)
{
	return gc->stats.damage.cause;
}

#endif /* _SHMGC_GC_HEAP_H */
