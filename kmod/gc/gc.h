/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One heap's collector, as its surroundings use it. Nothing under gc/ knows of
 * files, mappings or tasks; struct shmgc_gc_ops stands in for them.
 *
 * Lock order: grow_lock, then whatever the operations take, then lock.
 *
 * Collectors take lock, so nothing may touch user memory, take mmap_lock or
 * allocate under it. The gate is that same lock, taken at a time when no cycle
 * is running: shmgc_gate_enter() waits for a pause to end. Regions, references
 * and the lists of their holders are touched only behind the gate, or by the
 * cycle that has closed it.
 */
#ifndef _SHMGC_GC_GC_H
#define _SHMGC_GC_GC_H

#include "collector.h"
#include "layout.h"
#include "mutator.h"
#include "region.h"
#include "table.h"

/* One page of cards covers this much, and a heap's base and span are multiples of it. */
#define SHMGC_CARD_PAGE_SHIFT (PAGE_SHIFT + SHMGC_CARD_SHIFT)

enum shmgc_task_state {
	SHMGC_TASK_GONE, /* will never run in this client again */
	SHMGC_TASK_RUNNING,
	SHMGC_TASK_READY, /* off its CPU, and waiting for one */
	SHMGC_TASK_ASLEEP,
};

/**
 * struct shmgc_gc_ops - what a heap needs from its surroundings
 * @alloc: zeroed memory for metadata, charged to the heap, or an ERR_PTR()
 * @free: gives it back
 * @commit: sets a region's mem to zeroed memory. The address is already set.
 * @decommit: takes that memory from all clients and frees it. The region has
 *	left the table.
 * @card_page: the zeroed page of cards that covers an address, or an ERR_PTR().
 *	It lasts as long as the heap.
 * @observe: how a thread is doing. If it is off its CPU, also its count of
 *	context switches: two such calls that give the same count prove that it
 *	did not run between them. Is a full memory barrier.
 * @revoke: holds back a client's faults and unmaps all but the objects, or
 *	returns false rather than wait
 * @unmap: then unmaps a range of the objects
 * @restore: lets its faults go on
 * @stirred: the heap has changed, so shmgc_gc_tick() should be called in a second
 *
 * The first five may sleep and reclaim. The rest are called by collectors or
 * under the lock.
 */
struct shmgc_gc_ops {
	void *(*alloc)(struct shmgc_gc *gc, size_t size);
	void (*free)(struct shmgc_gc *gc, void *memory, size_t size);
	int (*commit)(struct shmgc_gc *gc, struct shmgc_region *region);
	void (*decommit)(struct shmgc_gc *gc, struct shmgc_region *region);
	u8 *(*card_page)(struct shmgc_gc *gc, u64 address);
	enum shmgc_task_state (*observe)(struct shmgc_mutator_thread *thread, u64 *switches);
	bool (*revoke)(struct shmgc_mutator *mutator);
	void (*unmap)(struct shmgc_mutator *mutator, u64 address, u64 size);
	void (*restore)(struct shmgc_mutator *mutator);
	void (*stirred)(struct shmgc_gc *gc);
};

enum shmgc_phase {
	SHMGC_PHASE_IDLE,
	SHMGC_PHASE_STOPPING, /* threads may not enter sections */
	SHMGC_PHASE_PAUSED, /* and the gate is closed */
};

/* What the next cycle has to be, besides SHMGC_COLLECT_VERIFY and _SHUFFLE. */
#define SHMGC_CYCLE_FULL BIT(8)
#define SHMGC_CYCLE_THOROUGH BIT(9) /* leaves no gaps, because someone is out of room */
#define SHMGC_CYCLE_REMAP BIT(10) /* packs large objects, because a run was not found */

/**
 * struct shmgc_space - the heap's regions; sizes are in regions
 * @free: free regions, last used for small objects and for large ones, warmest first
 * @young: regions that the next cycle collects
 * @old: the other regions in use
 * @spare: old regions with room at the end
 * @current_region: where buffers are being cut from, or NULL
 * @partial: where the last cycle's survivors ended, and the next one's should go on
 * @committed: regions that have memory
 * @used: those that are not free
 * @least_free: the fewest that were free at any time since the last tick
 * @promised: the threads' credit
 * @max: the limit that the owner has set
 * @min: how many stay committed
 * @stall: how many more each allowance gives
 * @reserve: how many only SHMGC_ALLOC_RESERVE may use
 * @allowances: horizons that currently raise the limit
 * @low_hint: every index below has a region
 * @low_end: small objects have only ever been below this index
 * @high_hint: every index from here up is in use
 * @high_start: large objects have only ever been from this index up
 * @claiming: regions are being committed at addresses that are already chosen
 * @clock: dates regions and horizons
 * @live_words: sum of the regions' live words
 */
struct shmgc_space {
	struct list_head free[2];
	struct list_head young;
	struct list_head old;
	struct list_head spare;
	struct shmgc_region *current_region;
	struct shmgc_region *partial;
	long committed;
	long used;
	long least_free;
	long promised;
	long max;
	long min;
	long stall;
	long reserve;
	long allowances;
	size_t low_hint;
	size_t low_end;
	size_t high_hint;
	size_t high_start;
	bool claiming;
	u64 clock;
	u64 live_words;
};

/**
 * struct shmgc_pace - when to collect; sizes are in bytes
 * @allocated: handed out since the last cycle
 * @trigger: a cycle is due when @allocated reaches this
 * @nursery: how much allocation a young cycle can take within the pause goal
 * @young_work: what the last young cycle had to scan
 * @allocators: threads that have asked for memory since the last cycle
 * @were_allocators: the same for the time before it
 * @used_after_full: regions in use after the last full cycle
 * @used_after_cycle: and after the last cycle of any kind
 * @allocated_at_tick: the running total at the last tick
 * @untidy: something has let go of old objects since the last full cycle
 * @tidy_after: an idle heap gets no full cycle before this time
 */
struct shmgc_pace {
	u64 allocated;
	u64 trigger;
	u64 nursery;
	u64 young_work;
	unsigned int allocators;
	unsigned int were_allocators;
	long used_after_full;
	long used_after_cycle;
	u64 allocated_at_tick;
	bool untidy;
	u64 tidy_after;
};

/**
 * struct shmgc_stop - getting all threads out of their sections
 * @phase: enum shmgc_phase
 * @requests: SHMGC_CYCLE_* and SHMGC_COLLECT_* for the next cycle
 * @began: when the current attempt did
 * @attempts: how many have ended, one way or the other
 * @started: how many cycles have started
 * @failures: attempts given up since the last cycle
 * @waiters: threads that wait for a cycle
 * @kept_waiting: the attempt has held up a thread that did not ask for it
 * @zeroing: threads that are past the gate without the lock
 * @not_before: waiters start no attempt before this time
 * @blocked: the last attempt failed, and the heap's patience is at an end
 * @futile_ns: time in failed attempts that somebody waited for, since the last cycle or verdict
 * @verdict_stands: since the last verdict of -EBUSY no cycle has started, nor has @culprit gone
 * @culprit: whose fault that verdict is, or NULL
 * @renewed: a straggler has had a fresh horizon at the limit, which is one more allowance
 * @expired: the grace period was over when the gate closed
 * @remap: every client is being revoked, so that large objects can move
 * @revoking: the client that is being revoked
 * @unmapped: it has no region below this index mapped
 * @horizon: regions born by this time are frozen
 * @stragglers: threads whose sections have held up a cycle
 */
struct shmgc_stop {
	enum shmgc_phase phase;
	u32 requests;
	u64 began;
	u64 attempts;
	u64 started;
	unsigned int failures;
	unsigned int waiters;
	bool kept_waiting;
	unsigned int zeroing;
	u64 not_before;
	bool blocked;
	u64 futile_ns;
	bool verdict_stands;
	struct shmgc_mutator_thread *culprit;
	bool renewed;
	bool expired;
	bool remap;
	struct list_head *revoking;
	size_t unmapped;
	u64 horizon;
	struct list_head stragglers;
};

/**
 * struct shmgc_gc - a heap
 * @ops: its surroundings
 * @crew: the collectors
 * @id: its number, for tracing
 * @base: its first address
 * @span: bytes of address space for objects
 * @region_shift: log2 of a region's bytes
 * @region_words: a region's words
 * @regions: struct shmgc_region * for each region that has memory
 * @roles: for each region, its part in the current cycle
 * @card_pages: u8 * for each page of cards that exists; the cards are hostile
 * @summary: a byte for each group of cards; hostile
 * @layouts: by type; entry 0 is never used
 * @nr_layouts: types below this exist
 * @roots: the root table; hostile
 * @nr_roots: its entries
 * @grow_lock: serializes committing and decommitting
 * @lock: guards all that follows
 * @wait: woken when an attempt to stop ends
 * @config: the owner's settings
 * @space: regions
 * @pace: pacing
 * @stop: stopping
 * @mutators: clients
 * @anchors: those added since the last cycle, and the others
 * @cycle: the state of the current cycle
 * @stats: the counters, and the damage
 * @pauses: histograms
 */
struct shmgc_gc {
	const struct shmgc_gc_ops *ops;
	struct shmgc_crew *crew;
	u64 id;
	u64 base;
	u64 span;
	unsigned int region_shift;
	u32 region_words;
	struct shmgc_table regions;
	struct shmgc_table roles;
	struct shmgc_table card_pages;
	struct shmgc_table summary;
	const struct shmgc_layout **layouts;
	u32 nr_layouts;
	struct shmgc_root_entry *roots;
	u32 nr_roots;

	struct mutex grow_lock ____cacheline_aligned; /* see above */
	struct mutex lock; /* see above */
	wait_queue_head_t wait;
	struct shmgc_config config;
	struct shmgc_space space;
	struct shmgc_pace pace;
	struct shmgc_stop stop;
	struct list_head mutators;
	struct list_head anchors[2];
	struct shmgc_cycle *cycle;
	struct shmgc_heap_stats stats;
	u64 pauses[SHMGC_PAUSE_KINDS][SHMGC_PAUSE_BUCKETS];
};

static inline u64 shmgc_region_size(const struct shmgc_gc *gc)
{
	return BIT_ULL(gc->region_shift);
}

static inline u64 shmgc_regions_to_bytes(const struct shmgc_gc *gc, long regions)
{
	return (u64)regions << gc->region_shift;
}

/* The region at any address, or NULL. Without the gate, only @decommit keeps it alive. */
static inline struct shmgc_region *shmgc_region_at(const struct shmgc_gc *gc, u64 address)
{
	return (struct shmgc_region *)(unsigned long)shmgc_table_get(&gc->regions, address);
}

/* The position of an address within its region. */
static inline u32 shmgc_word_of(const struct shmgc_gc *gc, u64 address)
{
	return (address >> SHMGC_WORD_SHIFT) & (gc->region_words - 1);
}

/* The cards from that of a committed @address to the end of its region. */
static inline u8 *shmgc_cards_at(const struct shmgc_gc *gc, u64 address)
{
	return shmgc_table_at(&gc->card_pages, u8 *, address) +
	       (address >> SHMGC_CARD_SHIFT) % PAGE_SIZE;
}

static inline const struct shmgc_layout *shmgc_layout_of(const struct shmgc_gc *gc, u64 header)
{
	u32 type = header & SHMGC_TYPE_MASK;

	return type - 1 < gc->nr_layouts - 1 ? gc->layouts[type] : NULL;
}

/* Words in an object with this header, the header included, or 0 if it has no type. */
static inline u64 shmgc_object_words(const struct shmgc_gc *gc, u64 header)
{
	const struct shmgc_layout *layout = shmgc_layout_of(gc, header);

	return layout ? shmgc_layout_words(layout, header) + 1 : 0;
}

static inline bool shmgc_gc_damaged(const struct shmgc_gc *gc)
{
	return gc->stats.damage.cause;
}

/* gc.c */
u64 shmgc_gc_span(u64 max_size);
u64 shmgc_gc_ceiling(const struct shmgc_gc *gc);
int shmgc_gc_defaults(struct shmgc_config *config);
int shmgc_gc_init(struct shmgc_gc *gc, const struct shmgc_config *config, u8 *summary);
void shmgc_gc_destroy(struct shmgc_gc *gc);
int shmgc_gc_configure(struct shmgc_gc *gc, const struct shmgc_config *config);
int shmgc_gc_add_layout(struct shmgc_gc *gc, const struct shmgc_layout *layout);
void shmgc_gc_reset(struct shmgc_gc *gc);
void shmgc_gc_stats(struct shmgc_gc *gc, struct shmgc_heap_stats *stats);
int shmgc_gate_enter(struct shmgc_gc *gc);
void shmgc_gate_enter_nofail(struct shmgc_gc *gc);

static inline void shmgc_gate_leave(struct shmgc_gc *gc)
{
	mutex_unlock(&gc->lock);
}

/* object.c; these need the gate */
u64 shmgc_object_find(struct shmgc_gc *gc, u64 address);
bool shmgc_object_exists(struct shmgc_gc *gc, u64 ref);
u64 shmgc_object_header(struct shmgc_gc *gc, u64 ref);

/* alloc.c */
int shmgc_gc_alloc(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 header, u32 flags,
		   u64 *object);

/* wait.c */
int shmgc_gc_sync(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, bool wait);
int shmgc_gc_collect(struct shmgc_gc *gc, u32 flags, u64 *cookie);
int shmgc_gc_reserve(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 bytes);

/* stop.c; needs the lock */
void shmgc_stop_kick(struct shmgc_gc *gc);

/* blame.c; needs the lock */
struct shmgc_mutator_thread *shmgc_blame_suspect(struct shmgc_gc *gc);

/* pace.c */
bool shmgc_gc_tick(struct shmgc_gc *gc);
void shmgc_pace_untidy(struct shmgc_gc *gc);

#endif /* _SHMGC_GC_GC_H */
