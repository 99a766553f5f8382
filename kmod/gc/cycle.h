/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cycle, and each collector's share of it.
 *
 * The coordinator prepares the regions and the workers, and from then on all
 * that is shared is handed over by messages: a worker touches only what it owns,
 * until it says that its phase is done. The one exception is a worker's turf.
 */
#ifndef _SHMGC_GC_CYCLE_H
#define _SHMGC_GC_CYCLE_H

#include "quorum.h"
#include "roots.h"
#include "space.h"

/* Roles. A region that is being collected has its owner's number plus one. */
#define SHMGC_ROLE_NONE 0
#define SHMGC_ROLE_FROZEN 63
#define SHMGC_ROLE_MOVED 0x80 /* added by the plan */

/* A step looks at about this many regions, or this many objects and cards. */
#define SHMGC_STEP_REGIONS 128
#define SHMGC_STEP_UNITS 4096

#define SHMGC_STACK_SIZE 4095

enum shmgc_stage {
	SHMGC_STAGE_STOP,
	SHMGC_STAGE_HANDLES,
	SHMGC_STAGE_VERIFY_BEFORE,
	SHMGC_STAGE_SELECT,
	SHMGC_STAGE_CARDS,
	SHMGC_STAGE_PINS,
	SHMGC_STAGE_MARK,
	SHMGC_STAGE_SURVEY,
	SHMGC_STAGE_PLAN_LARGE,
	SHMGC_STAGE_PLAN,
	SHMGC_STAGE_COMPACT,
	SHMGC_STAGE_FLUSH,
	SHMGC_STAGE_SWEEP,
	SHMGC_STAGE_REMAP,
	SHMGC_STAGE_VERIFY_AFTER,
	SHMGC_STAGE_FINISH,
};

/* References for another owner. Holds a short batch and all that one unit of work can add. */
struct shmgc_batch {
	u32 count;
	u64 refs[2 * SHMGC_BLOCK_WORDS];
};

/* A message other than marked, waiting for room in a ring. */
struct shmgc_letter {
	u8 id;
	u8 to;
	u64 words[3];
};

/**
 * struct shmgc_marking - a worker's state while it marks
 * @depth: entries on the stack
 * @held: mask of the roles whose turf it has
 * @pending: mask of the workers for whom a batch is not empty
 * @crowded: a batch is full
 * @reported: it has said that it is idle, and has had no batch since
 * @sent: batches
 * @received: batches
 * @rescan: regions with objects that the stack had no room for
 * @scanning: the next region to scan for roots
 * @block: the next block of it
 * @blocks: how many it has scanned for roots
 */
struct shmgc_marking {
	u32 depth;
	u64 held;
	u64 pending;
	bool crowded;
	bool reported;
	u64 sent;
	u64 received;
	struct shmgc_queue rescan;
	struct shmgc_region *scanning;
	u32 block;
	u64 blocks;
};

/**
 * struct shmgc_moving - a worker's state while it compacts
 * @left: its regions that have not moved yet
 * @words: moved so far
 * @ready: regions whose destinations are vacant
 * @vacated: regions whose sources have not all been told
 */
struct shmgc_moving {
	u64 left;
	u64 words;
	struct shmgc_queue ready;
	struct shmgc_queue vacated;
};

/**
 * struct shmgc_flushing - a worker's state while it rewrites references
 * @indexed: its own regions' offsets are ready
 * @askers: mask of the workers that wait for those
 * @awaited: the owners whose answers it waits for
 * @own_first: start of its own regions that moved
 * @own_end: and their end
 * @first: start of all regions that moved, as far as it has been told
 * @end: and their end
 */
struct shmgc_flushing {
	bool indexed;
	u64 askers;
	unsigned int awaited;
	u64 own_first;
	u64 own_end;
	u64 first;
	u64 end;
};

/**
 * struct shmgc_worker - one collector's share of a heap's cycle
 * @job: in its collector's list from start to finish
 * @gc: the heap
 * @collector: what runs it in this cycle
 * @id: its number; 0 runs beside the coordinator, and has the roots
 * @task: what its steps do at present, or NULL
 * @owned: its regions
 * @scans: the regions that it scans for roots
 * @cursor: how far its task has come in one of those lists
 * @roots: and in the roots
 * @survey: live large words, live small words and words to gain, so far
 * @marking: see there
 * @moving: see there
 * @flushing: see there
 * @outbox: letters, oldest first
 * @outbox_first: the oldest
 * @outbox_count: how many
 * @batches: one for each worker
 * @stack: the mark stack
 * @turf: taken, for one step at most, to mark in this worker's regions
 * @hungry: it has nothing to mark, so others may take its turf to follow a chain
 */
struct shmgc_worker {
	struct shmgc_job job;
	struct shmgc_gc *gc;
	struct shmgc_collector *collector;
	unsigned int id;
	enum shmgc_step (*task)(struct shmgc_worker *worker);
	struct shmgc_region *owned;
	struct shmgc_region *scans;
	struct shmgc_region *cursor;
	struct shmgc_roots roots;
	u64 survey[3];
	struct shmgc_marking marking;
	struct shmgc_moving moving;
	struct shmgc_flushing flushing;
	struct shmgc_letter *outbox;
	unsigned int outbox_first;
	unsigned int outbox_count;
	struct shmgc_batch *batches;
	u64 *stack;
	atomic_t turf ____cacheline_aligned;
	bool hungry;
};

/**
 * struct shmgc_plan - deciding where objects go
 * @compact: whether moving is worth its cost
 * @gain: words that moving could free
 * @small_words: live in small objects
 * @large_words: live in large ones
 * @load: live words that each worker has to flush
 * @owned: each worker's regions from here on
 * @movers: mask of the workers that own a region that moves
 * @dest: the region being filled
 * @candidates: regions that will be vacant, and can be filled next
 * @last_source: the last region that moves
 * @remaps: heads of the large objects that move, highest first
 * @large_end: large objects move up to this index
 */
struct shmgc_plan {
	bool compact;
	u64 gain;
	u64 small_words;
	u64 large_words;
	u64 load[SHMGC_WORKERS_MAX];
	struct shmgc_region *owned[SHMGC_WORKERS_MAX];
	u64 movers;
	struct shmgc_region *dest;
	struct shmgc_queue candidates;
	struct shmgc_region *last_source;
	struct shmgc_queue remaps;
	size_t large_end;
};

/**
 * struct shmgc_cycle - the coordinator's state
 * @job: in the list of @home
 * @gc: the heap
 * @home: the collector that coordinates
 * @workers: allocated as the heap grows, under its lock
 * @nr_allocated: how many
 * @picked: scratch space for choosing collectors
 * @active: jobs that have yet to leave their collectors
 * @number: counts the heap's cycles
 * @flags: SHMGC_CYCLE_* and SHMGC_COLLECT_*
 * @nr_workers: how many take part
 * @stage: what the coordinator is at
 * @entered: it has begun that stage
 * @started: the workers have been sent start
 * @awaited: answers that the stage waits for
 * @set: the regions that are collected or frozen
 * @cursor: how far the stage has come in a list
 * @index: or in a table
 * @roots: or in the roots
 * @last_dirty: the last region that the summary led to
 * @dealt: regions given to workers so far
 * @paused_at: when the gate closed
 * @words_before: what the heap held then, live or not
 * @live_before: and what was old
 * @moved_words: in this cycle
 * @cards: blocks that it scanned for roots
 * @frozen: regions that it left to stragglers
 * @failed: 1 once damage has been found; the finder then fills in @damage
 * @damage: see there
 * @quorum: see there
 * @plan: see there
 */
struct shmgc_cycle {
	struct shmgc_job job;
	struct shmgc_gc *gc;
	struct shmgc_collector *home;
	struct shmgc_worker *workers[SHMGC_WORKERS_MAX];
	unsigned int nr_allocated;
	struct shmgc_collector *picked[SHMGC_WORKERS_MAX];
	atomic_t active;

	u64 number;
	u32 flags;
	unsigned int nr_workers;
	enum shmgc_stage stage;
	bool entered;
	bool started;
	unsigned int awaited;
	struct list_head set;
	struct list_head *cursor;
	size_t index;
	struct shmgc_roots roots;
	struct shmgc_region *last_dirty;
	unsigned long dealt;
	u64 paused_at;
	u64 words_before;
	u64 live_before;
	u64 moved_words;
	u64 cards;
	long frozen;
	atomic_t failed;
	struct shmgc_damage damage;
	struct shmgc_quorum quorum;
	struct shmgc_plan plan;
};

static inline bool shmgc_cycle_full(const struct shmgc_cycle *cycle)
{
	return cycle->flags & SHMGC_CYCLE_FULL;
}

static inline bool shmgc_cycle_failed(const struct shmgc_cycle *cycle)
{
	return atomic_read(&cycle->failed);
}

/* From this block on all objects are scanned; before it, only those on dirty cards. */
static inline u32 shmgc_cycle_first_block(const struct shmgc_cycle *cycle,
					  const struct shmgc_region *region)
{
	return shmgc_cycle_full(cycle) ? 0 : region->floor / SHMGC_BLOCK_WORDS;
}

/* coordinator.c */
int shmgc_cycle_create(struct shmgc_gc *gc);
void shmgc_cycle_destroy(struct shmgc_gc *gc);
void shmgc_cycle_submit(struct shmgc_gc *gc);
void shmgc_cycle_receive(struct shmgc_cycle *cycle, const struct shmgc_message *message);
void shmgc_cycle_fail(struct shmgc_cycle *cycle, u32 cause, u64 address, u64 value);
void shmgc_cycle_put(struct shmgc_cycle *cycle);

enum shmgc_stop_outcome {
	SHMGC_STOP_WAITING,
	SHMGC_STOP_WORKING,
	SHMGC_STOP_GAVE_UP,
	SHMGC_STOP_DONE,
};

/* stop.c; these need the lock */
enum shmgc_stop_outcome shmgc_stop_step(struct shmgc_gc *gc, u64 *deadline);
void shmgc_stop_end(struct shmgc_gc *gc, unsigned int kind);

/*
 * The coordinator's own stages, under the lock. Each does a bounded amount of
 * work and returns true when it is complete. cycle->entered is false at first.
 */
bool shmgc_gather_handles(struct shmgc_cycle *cycle);
bool shmgc_gather_regions(struct shmgc_cycle *cycle);
bool shmgc_gather_cards(struct shmgc_cycle *cycle);
bool shmgc_gather_pins(struct shmgc_cycle *cycle);
bool shmgc_plan_regions(struct shmgc_cycle *cycle);
bool shmgc_large_plan(struct shmgc_cycle *cycle);
bool shmgc_large_remap(struct shmgc_cycle *cycle);
bool shmgc_sweep(struct shmgc_cycle *cycle);
bool shmgc_verify(struct shmgc_cycle *cycle);

/* plan.c */
void shmgc_plan_move(struct shmgc_plan *plan, struct shmgc_region *region, u32 region_words);
enum shmgc_step shmgc_plan_survey(struct shmgc_worker *worker);

/* worker.c */
int shmgc_worker_add(struct shmgc_gc *gc);
void shmgc_worker_free(struct shmgc_worker *worker);
void shmgc_worker_prepare(struct shmgc_worker *worker, struct shmgc_collector *collector);
bool shmgc_worker_receive(const struct shmgc_message *message);
bool shmgc_worker_send(struct shmgc_worker *worker, u8 id, unsigned int to, const u64 *words,
		       unsigned int count);
void shmgc_worker_post(struct shmgc_worker *worker, u8 id, unsigned int to, u64 a, u64 b, u64 c);
bool shmgc_worker_drain(struct shmgc_worker *worker);

/* mark.c */
void shmgc_mark_pass_on(struct shmgc_worker *worker, unsigned int role, u64 ref, u64 place);
void shmgc_mark_refs(struct shmgc_worker *worker, const u64 *refs, unsigned int count,
		     unsigned int stride);
int shmgc_mark_drain(struct shmgc_worker *worker, int budget, u32 deepest);
int shmgc_mark_scan_region(struct shmgc_worker *worker, int budget);
void shmgc_mark_rescan(struct shmgc_worker *worker);

/* turf.c */
void shmgc_turf_begin(struct shmgc_worker *worker);
bool shmgc_turf_receive(struct shmgc_worker *worker, const u64 *refs, unsigned int count);

/* compact.c */
void shmgc_compact_begin(struct shmgc_worker *worker, struct shmgc_region *plan);
void shmgc_compact_vacant(struct shmgc_worker *worker, struct shmgc_region *source);
u64 shmgc_compact_region(struct shmgc_region *region);

/* flush.c */
void shmgc_flush_begin(struct shmgc_worker *worker, u64 movers);
void shmgc_flush_query(struct shmgc_worker *worker, unsigned int asker);
void shmgc_flush_info(struct shmgc_worker *worker, u64 first, u64 end);

#endif /* _SHMGC_GC_CYCLE_H */
