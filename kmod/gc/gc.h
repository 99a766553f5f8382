/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The garbage collector's public interface: the only header of gc/ that the rest
 * of the module includes. The collector knows nothing of files, mappings or tasks.
 * Its host supplies those through two tables of operations.
 *
 * driver/coordinator.c walks through a cycle.
 *
 * Each heap has one lock, which collector threads need too. So nothing may touch
 * user memory, take mmap_lock or allocate under it. The *gate* is that same lock,
 * taken at a time when no cycle is running: entering it waits for a pause to end,
 * and no pause begins until it is left. Behind the gate no object moves.
 *
 * Functions take the locks that they need, unless they are listed as needing the gate.
 */
#ifndef _SHMGC_GC_H
#define _SHMGC_GC_H

#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/mm.h>

#include "uapi/shmgc.h"

struct shmgc_collector;
struct shmgc_gc;
struct shmgc_mutator;
struct shmgc_mutator_thread;
struct shmgc_pool;

#define SHMGC_WORD_SHIFT 3
#define SHMGC_WORD_SIZE 8
#define SHMGC_REGION_SHIFT_MAX 18

/* One page of cards covers this much, and a heap's base and span are multiples of it. */
#define SHMGC_CARD_PAGE_SHIFT (PAGE_SHIFT + SHMGC_CARD_SHIFT)

/* Whether a word that may hold a reference points at something. */
static inline bool shmgc_is_pointer(u64 ref)
{
	return ref && !(ref & 1);
}

/* Collectors: one for each CPU, shared by all heaps. The host gives each a thread. */

/* What collectors say to each other. The comments give each message's words. */
enum shmgc_message_id {
	SHMGC_MSG_START = 0x11,
	SHMGC_MSG_COMPACT = 0x12, /* the first region of the receiver's plan */
	SHMGC_MSG_FLUSH = 0x13, /* mask of the workers that moved something */
	SHMGC_MSG_MARK_DONE = 0x14, /* batches sent, batches received; none from a tracer */
	SHMGC_MSG_COMPACT_DONE = 0x15, /* words moved */
	SHMGC_MSG_FLUSH_DONE = 0x16, /* blocks scanned for roots */
	SHMGC_MSG_FINISH = 0x17,
	SHMGC_MSG_CONFIRM = 0x18,
	SHMGC_MSG_CONFIRMED = 0x19, /* batches sent, batches received, whether idle */
	SHMGC_MSG_MARKED = 0x1a, /* references */
	SHMGC_MSG_MOVE = 0x1b, /* the source region whose destination is vacant */
	SHMGC_MSG_MAP_QUERY = 0x1c,
	SHMGC_MSG_MAP_INFO = 0x1d, /* first and end address of the regions that moved */
	SHMGC_MSG_LARGE_QUERY = 0x1e,
	SHMGC_MSG_LARGE_INFO = 0x1f, /* live large words, live small words, words to gain */
	SHMGC_MSG_END
};

#define SHMGC_MSG_FIRST SHMGC_MSG_START
#define SHMGC_MSG_KINDS (SHMGC_MSG_END - SHMGC_MSG_FIRST)

/* Running totals, which only the collector writes. docs/abi.md describes them. */
struct shmgc_collector_stats {
	u64 marked_objects;
	u64 moved_objects;
	u64 moved_bytes;
	u64 flushed_bytes;
	u64 busy_ns;
	u64 coordinating_ns;
	u64 tracing_ns;
	u64 ring_full;
	u64 rescans;
	u64 rounds;
	u64 sent[SHMGC_MSG_KINDS];
};

struct shmgc_pool *shmgc_pool_create(unsigned int size, void (*wake)(void *thread));
void shmgc_pool_destroy(struct shmgc_pool *pool);
void shmgc_pool_add(struct shmgc_pool *pool, struct shmgc_collector *collector);

struct shmgc_collector *shmgc_collector_create(unsigned int cpu, u32 ring_size, void *thread);
void shmgc_collector_destroy(struct shmgc_collector *collector);
void shmgc_collector_set_available(struct shmgc_collector *collector, bool available);
bool shmgc_collector_has_jobs(const struct shmgc_collector *collector);
const struct shmgc_collector_stats *shmgc_collector_stats(const struct shmgc_collector *collector);

/*
 * A collector's thread calls shmgc_collector_run() and prepares to sleep. If
 * shmgc_collector_may_sleep() agrees, it sleeps until it is woken or the deadline comes.
 */
u64 shmgc_collector_run(struct shmgc_collector *collector);
bool shmgc_collector_may_sleep(struct shmgc_collector *collector);

/* Heaps */

/**
 * struct shmgc_extent - the committed memory of one region
 * @address: where clients see it
 * @memory: where the host does
 * @size: in bytes
 */
struct shmgc_extent {
	u64 address;
	void *memory;
	size_t size;
};

/**
 * struct shmgc_gc_ops - what a heap needs from its host
 * @alloc: zeroed memory for metadata, charged to the heap, or an ERR_PTR()
 * @free: gives it back
 * @commit: zeroed memory for the region that clients see at @address, or an ERR_PTR()
 * @narrow: another view of the first part of such memory, or an ERR_PTR(). It may have
 *	the same address as the old view.
 * @decommit: ends a view. Takes all but its first @keep bytes from the clients, and frees
 *	them; shmgc_gc_memory_at() no longer finds those.
 * @exchange: only for a host whose memory is tied to its addresses, and otherwise NULL. Gives
 *	each extent the address of the other, by copying, and sets its memory. One without a
 *	size is absent. A collector calls it during a pause, and it cannot fail.
 * @card_page: page @index of the card table, zeroed, or an ERR_PTR(). It lasts as
 *	long as the heap.
 * @schedule_tick: asks for a call of shmgc_gc_tick() in about a second
 *
 * All but the last may sleep and reclaim. The last is called under the GC lock.
 */
struct shmgc_gc_ops {
	void *(*alloc)(void *heap, size_t size);
	void (*free)(void *heap, void *memory, size_t size);
	void *(*commit)(void *heap, u64 address, size_t size);
	void *(*narrow)(void *heap, const struct shmgc_extent *part);
	void (*decommit)(void *heap, const struct shmgc_extent *view, size_t keep);
	void (*exchange)(void *heap, struct shmgc_extent *a, struct shmgc_extent *b);
	u8 *(*card_page)(void *heap, size_t index);
	void (*schedule_tick)(void *heap);
};

/**
 * struct shmgc_tunables - settings that heaps share, and that may change at any time
 * @bytes_per_collector: how much heap earns a full cycle another collector
 * @verify: verify heaps around every cycle
 * @spare_regions: the most that a thread gets besides its buffer; for a host whose calls are slow
 * @trace_always: begin a trace after every cycle, whatever the heap's size, with a tracer for
 *	each CPU, and fill its holes
 */
struct shmgc_tunables {
	unsigned long bytes_per_collector;
	bool verify;
	unsigned int spare_regions;
	bool trace_always;
};

/**
 * struct shmgc_gc_params - what is fixed when a heap is made
 * @ops: the host's operations
 * @heap: their first argument
 * @pool: the collectors
 * @tunables: must outlast the heap
 * @id: the heap's number, for tracing
 * @base: the clients' address of the objects
 * @span: bytes of address space for them, from shmgc_gc_span()
 * @cards: the clients' address of the card table
 * @summary: the clients' address of the summary table
 * @summary_view: the host's; @span >> SHMGC_GROUP_SHIFT zeroed bytes
 */
struct shmgc_gc_params {
	const struct shmgc_gc_ops *ops;
	void *heap;
	struct shmgc_pool *pool;
	const struct shmgc_tunables *tunables;
	u64 id;
	u64 base;
	u64 span;
	u64 cards;
	u64 summary;
	u8 *summary_view;
};

/**
 * struct shmgc_layout_spec - how long a type's objects are, and where their references lie
 * @size: bytes in the fixed part
 * @element_size: bytes in an element of the trailing array, or 0
 * @bits: the fixed part's reference bitmap, then the element's
 * @is_weak: its objects are weak references. They have one word, and a heap has one such type.
 */
struct shmgc_layout_spec {
	u32 size;
	u32 element_size;
	const u64 *bits;
	bool is_weak;
};

/* The length of the reference bitmap for @size bytes. */
static inline size_t shmgc_bitmap_words(u32 size)
{
	return DIV_ROUND_UP(size, SHMGC_WORD_SIZE * 64);
}

bool shmgc_layout_spec_is_valid(const struct shmgc_layout_spec *spec);

int shmgc_gc_defaults(struct shmgc_config *config);
u64 shmgc_gc_span(u64 max_size);
u64 shmgc_gc_span_for_ceiling(u64 ceiling);
struct shmgc_gc *shmgc_gc_create(const struct shmgc_gc_params *params,
				 const struct shmgc_config *config);
int shmgc_gc_configure(struct shmgc_gc *gc, const struct shmgc_config *config);
int shmgc_gc_add_layout(struct shmgc_gc *gc, const struct shmgc_layout_spec *spec);
int shmgc_gc_collect(struct shmgc_gc *gc, u32 flags, u64 *cookie);
void shmgc_gc_reset(struct shmgc_gc *gc);
bool shmgc_gc_tick(struct shmgc_gc *gc);
bool shmgc_gc_is_collecting(struct shmgc_gc *gc);
void shmgc_gc_stop_ticks(struct shmgc_gc *gc);
void shmgc_gc_destroy(struct shmgc_gc *gc);

void shmgc_gc_describe(struct shmgc_gc *gc, struct shmgc_heap_info *info);
void shmgc_gc_stats(struct shmgc_gc *gc, struct shmgc_heap_stats *stats);
void shmgc_gc_stats_racy(struct shmgc_gc *gc, struct shmgc_heap_stats *stats);
void shmgc_gc_pauses(struct shmgc_gc *gc, unsigned int kind, u64 counts[SHMGC_PAUSE_BUCKETS]);
int shmgc_gc_locate(struct shmgc_gc *gc, struct shmgc_ioc_locate *place);
int shmgc_gc_list_held(struct shmgc_gc *gc, struct shmgc_held *batch, u32 capacity,
		       int (*emit)(void *context, u32 count), void *context);
bool shmgc_gc_culprit(struct shmgc_gc *gc, u64 *client);
bool shmgc_gc_memory_at(struct shmgc_gc *gc, u64 address, struct shmgc_extent *extent);

/* Standstills, during which readers go on and writers do not; see api/standstill.c */

bool shmgc_standstill_is_futile(struct shmgc_gc *gc);
u64 shmgc_standstill_delay(struct shmgc_gc *gc, bool for_owner);
int shmgc_standstill_begin(struct shmgc_gc *gc, bool for_owner);
bool shmgc_standstill_wait(struct shmgc_gc *gc, u64 grace, const bool *is_cancelled,
			   struct shmgc_straggler *who);
bool shmgc_standstill_is_broken(struct shmgc_gc *gc);
u64 shmgc_standstill_end(struct shmgc_gc *gc, bool has_copied);
size_t shmgc_gc_regions_in_use(struct shmgc_gc *gc);
bool shmgc_gc_copy_next(struct shmgc_gc *gc, size_t *cursor, struct shmgc_captured_region *to,
			void (*copy)(void *context, const void *memory), void *context);

/* The gate, and what needs it */

int shmgc_gate_enter(struct shmgc_gc *gc);
void shmgc_gate_enter_nofail(struct shmgc_gc *gc);
void shmgc_gate_leave(struct shmgc_gc *gc);
bool shmgc_gate_is_closed(struct shmgc_gc *gc);

/**
 * struct shmgc_anchor - a root that the kernel holds, for a pin, a ticket or a message
 * @link: the collector's
 * @ref: the reference, which cycles keep up to date; 0 after a reset
 * @client: the id of the client it belongs to, or 0; only for listings
 * @kind: SHMGC_HELD_*. The object of a SHMGC_HELD_PIN does not move.
 *
 * Once it has been added, its fields may be touched only behind the gate.
 */
struct shmgc_anchor {
	struct list_head link;
	u64 ref;
	u64 client;
	u32 kind;
};

/**
 * struct shmgc_object_info - what the header of an object says; a writer can forge it
 * @header: the header
 * @bytes: in the payload, without padding
 * @end: the address after the object, or the end of its regions if that comes first
 */
struct shmgc_object_info {
	u64 header;
	u64 bytes;
	u64 end;
};

void shmgc_anchor_add(struct shmgc_gc *gc, struct shmgc_anchor *anchor);
void shmgc_anchor_remove(struct shmgc_gc *gc, struct shmgc_anchor *anchor);
void shmgc_gc_set_roots(struct shmgc_gc *gc, struct shmgc_root_entry *roots, u32 count);
void shmgc_gc_note_garbage(struct shmgc_gc *gc);
bool shmgc_gc_is_object(struct shmgc_gc *gc, u64 ref);
struct shmgc_object_info shmgc_gc_object_info(struct shmgc_gc *gc, u64 ref);
bool shmgc_gc_card_is_dirty(struct shmgc_gc *gc, u64 address);
u64 shmgc_gc_cycles(struct shmgc_gc *gc);
void shmgc_mutator_unwatch(struct shmgc_mutator *mutator);
bool shmgc_mutator_writes_unwatched(struct shmgc_mutator *mutator);
u64 shmgc_mutator_sole_writer(struct shmgc_mutator *mutator);
int shmgc_handles_read(struct shmgc_mutator *mutator, u32 index, u64 *ref);
int shmgc_handles_fill(struct shmgc_mutator *mutator, u32 index, u64 ref);

/* Mutators: the collector's view of clients and their threads */

enum shmgc_task_state {
	SHMGC_TASK_GONE, /* will never run in this client again */
	SHMGC_TASK_RUNNING,
	SHMGC_TASK_READY, /* off its CPU, and waiting for one */
	SHMGC_TASK_BLOCKED, /* waits in the kernel for a lock or a device, usually not for long */
	SHMGC_TASK_ASLEEP, /* or stopped, or frozen: it waits for something that may never come */
};

/**
 * struct shmgc_mutator_ops - what a client needs from its host
 * @alloc: zeroed memory, charged to the client, or an ERR_PTR()
 * @free: gives it back
 * @observe: how a thread is doing. If it is off its CPU, also its count of
 *	context switches: two such calls that give the same count prove that it
 *	did not run between them. Is a full memory barrier.
 * @identify: fills in a thread's pid, tid and comm
 * @revoke: holds back the client's faults and unmaps all but the objects, or
 *	returns false rather than wait
 * @mapped: at least as many bytes of objects as the client has mapped
 * @unmap: unmaps a range of the objects. Unless it is revoked, faults may bring some back.
 * @restore: lets its faults go on
 *
 * The first two may sleep and reclaim. The rest are called by collectors or under
 * the GC lock.
 */
struct shmgc_mutator_ops {
	void *(*alloc)(void *client, size_t size);
	void (*free)(void *client, void *memory, size_t size);
	enum shmgc_task_state (*observe)(void *client, void *task, u64 *switches);
	void (*identify)(void *task, struct shmgc_straggler *who);
	bool (*revoke)(void *client);
	u64 (*mapped)(void *client);
	void (*unmap)(void *client, u64 address, u64 size);
	void (*restore)(void *client);
};

struct shmgc_mutator *shmgc_mutator_create(struct shmgc_gc *gc, const struct shmgc_mutator_ops *ops,
					   void *client);
int shmgc_mutator_attach(struct shmgc_mutator *mutator, u64 id, u32 flags);
int shmgc_mutator_restrict(struct shmgc_mutator *mutator);
bool shmgc_mutator_shut_out(struct shmgc_mutator *mutator);
void shmgc_mutator_count_death(struct shmgc_mutator *mutator);
void shmgc_mutator_detach(struct shmgc_mutator *mutator, bool evicted);
void shmgc_mutator_destroy(struct shmgc_mutator *mutator);
int shmgc_mutator_describe(struct shmgc_mutator *mutator, struct shmgc_client_info *info);

/* These two take no lock. Each can only turn true, which happens behind the gate. */
bool shmgc_mutator_is_gone(const struct shmgc_mutator *mutator);
bool shmgc_mutator_is_read_only(const struct shmgc_mutator *mutator);

void shmgc_gc_init_slot(struct shmgc_gc *gc, struct shmgc_slot *slot, u32 index);
struct shmgc_mutator_thread *shmgc_mutator_add_thread(struct shmgc_mutator *mutator,
						      struct shmgc_slot *slot, void *task);
void shmgc_mutator_remove_thread(struct shmgc_mutator_thread *thread);

/* Each of these is called by the thread itself. */
int shmgc_gc_alloc(struct shmgc_mutator_thread *thread, u64 header, u32 flags, u64 *object);
int shmgc_gc_sync(struct shmgc_mutator_thread *thread, bool wait);
int shmgc_gc_reserve(struct shmgc_mutator_thread *thread, u64 bytes);

/**
 * struct shmgc_handle_table - the host's view of the handles that a client shares with it
 * @entries: the references; hostile
 * @dirty: a byte for each 2^SHMGC_HANDLE_SHIFT entries; hostile
 * @count: entries, a multiple of that
 */
struct shmgc_handle_table {
	u64 *entries;
	u8 *dirty;
	u32 count;
};

int shmgc_handles_grow(struct shmgc_mutator *mutator, struct shmgc_handle_table *table);
struct shmgc_handle_table shmgc_handles_release(struct shmgc_mutator *mutator);
int shmgc_handles_clone(struct shmgc_mutator *clone, struct shmgc_mutator *parent);
u32 shmgc_handles_capacity(const struct shmgc_mutator *mutator);

#endif /* _SHMGC_GC_H */
