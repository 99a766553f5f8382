// SPDX-License-Identifier: GPL-2.0
/* The calls that only look. They all work on a full heap and on a damaged one. */
#include "gc/heap/cards.h"
#include "gc/heap/gate.h"
#include "gc/heap/holes.h"
#include "gc/heap/layout.h"
#include "gc/heap/object.h"
#include "gc/heap/space.h"
#include "gc/mutator/pace.h"
#include "gc/mutator/safepoint.h"
#include "gc/trace/trace.h"

/* Fills in the heap's id, addresses, sizes and settings. */
void shmgc_gc_describe(struct shmgc_gc *gc, struct shmgc_heap_info *info)
{
	info->id = gc->host.id;
	info->region_size = shmgc_region_size(gc);
	info->base = gc->host.base;
	info->span = gc->host.span;
	info->size_ceiling = shmgc_space_ceiling(gc);

	shmgc_gc_lock(gc);
	info->committed_bytes = shmgc_space_committed_bytes(gc);
	info->config = gc->config;
	shmgc_gc_unlock(gc);
}

/* As shmgc_gc_stats(), but takes no lock. The numbers may not agree, and there is no straggler. */
void shmgc_gc_stats_racy(struct shmgc_gc *gc, struct shmgc_heap_stats *stats)
{
	*stats = gc->stats;
	stats->max_size = gc->config.max_size;
	stats->limit_bytes = shmgc_regions_to_bytes(gc, shmgc_space_limit(gc));
	stats->committed_bytes = shmgc_space_committed_bytes(gc);
	stats->used_bytes = shmgc_space_used_bytes(gc);
	stats->live_bytes = gc->space->live_words * SHMGC_WORD_SIZE;
	stats->hole_bytes = gc->holes->words * SHMGC_WORD_SIZE;
	stats->nursery_bytes = gc->pace->nursery;
	stats->reserved_bytes = shmgc_regions_to_bytes(gc, gc->reservations->regions);
	stats->types = gc->nr_layouts - 1;
}

/* Fills in what the collector knows, and zeroes the rest. */
void shmgc_gc_stats(struct shmgc_gc *gc, struct shmgc_heap_stats *stats)
{
	struct shmgc_mutator_thread *thread;

	shmgc_gc_lock(gc);
	shmgc_gc_stats_racy(gc, stats);
	thread = gc->safepoint->culprit ?: shmgc_stragglers_oldest(gc);
	if (thread)
		shmgc_thread_identify(thread, ktime_get_ns(), &stats->straggler);
	shmgc_gc_unlock(gc);
}

/* @kind is below SHMGC_PAUSE_KINDS. */
void shmgc_gc_pauses(struct shmgc_gc *gc, unsigned int kind, u64 counts[SHMGC_PAUSE_BUCKETS])
{
	shmgc_gc_lock(gc);
	memcpy(counts, gc->pace->pauses[array_index_nospec(kind, SHMGC_PAUSE_KINDS)],
	       sizeof(gc->pace->pauses[0]));
	shmgc_gc_unlock(gc);
}

/*
 * After -EBUSY: returns whether its cause is still there. If the heap's policy is to evict
 * the client that is at fault, and there is one, sets *@client to its id and otherwise to 0.
 */
bool shmgc_gc_culprit(struct shmgc_gc *gc, u64 *client)
{
	bool stands;

	*client = 0;
	shmgc_gc_lock(gc);
	stands = gc->safepoint->culprit;
	if (gc->safepoint->culprit && (gc->config.policy & SHMGC_POLICY_EVICT))
		*client = gc->safepoint->culprit->mutator->id;
	shmgc_gc_unlock(gc);
	return stands;
}

/* Adds what the collector knows of the client's threads to @info. */
int shmgc_mutator_describe(struct shmgc_mutator *mutator, struct shmgc_client_info *info)
{
	struct shmgc_mutator_thread *thread;
	int err = shmgc_gate_enter(mutator->gc);
	u64 now = ktime_get_ns();
	struct shmgc_straggler who;

	if (err)
		return err;
	list_for_each_entry(thread, &mutator->threads, link) {
		info->threads++;
		if (!shmgc_section_look(thread, now))
			continue;
		if (shmgc_section_is_straggling(&thread->section) &&
		    thread->section.state >= SHMGC_SECTION_PARKED)
			info->flags |= SHMGC_CLIENT_STOPPED;
		shmgc_thread_identify(thread, now, &who);
		if (!info->sections++ || who.age_ns > info->oldest_ns) {
			info->oldest_ns = who.age_ns;
			info->oldest_tid = who.tid;
		}
	}
	/* The looks may have found that the last straggler has left. */
	shmgc_trace_kick(mutator->gc);
	shmgc_gate_leave(mutator->gc);
	return 0;
}

/* A checking client is watched until it can store to a page without the host's knowledge. */
void shmgc_mutator_unwatch(struct shmgc_mutator *mutator)
{
	shmgc_assert_behind_gate(mutator->gc);

	mutator->watched = false;
}

bool shmgc_mutator_writes_unwatched(struct shmgc_mutator *mutator)
{
	shmgc_assert_behind_gate(mutator->gc);

	return !mutator->read_only && !mutator->watched;
}

/*
 * 0 if there is another writer that is not watched. Two equal non-zero results mean that there was
 * none in between.
 */
u64 shmgc_mutator_sole_writer(struct shmgc_mutator *mutator)
{
	struct shmgc_mutators *mutators = mutator->gc->mutators;
	struct shmgc_mutator *other;

	shmgc_assert_behind_gate(mutator->gc);

	list_for_each_entry(other, &mutators->list, link) {
		if (other != mutator && shmgc_mutator_writes_unwatched(other))
			return 0;
	}
	return mutators->unwatched_gone + 1;
}

/* How many cycles there have been. While it stays the same, no object moves or card is cleaned. */
u64 shmgc_gc_cycles(struct shmgc_gc *gc)
{
	shmgc_assert_behind_gate(gc);
	return gc->stats.cycles;
}

/*
 * Finds the memory around any @address, or returns false. Takes no lock. Outside the
 * gate, the result is good for as long as the caller holds up the host's decommit.
 */
bool shmgc_gc_memory_at(struct shmgc_gc *gc, u64 address, struct shmgc_extent *extent)
{
	struct shmgc_region *region = shmgc_region_at(gc, address);

	if (!region)
		return false;
	extent->address = region->address;
	/* Pairs with the release in shmgc_space_trim(): a shorter view comes with its size. */
	extent->memory = smp_load_acquire(&region->mem);
	extent->size = READ_ONCE(region->capacity) * SHMGC_WORD_SIZE;
	return address - extent->address < extent->size;
}

/* @address is in committed memory. */
bool shmgc_gc_card_is_dirty(struct shmgc_gc *gc, u64 address)
{
	shmgc_assert_behind_gate(gc);
	return shmgc_card_is_dirty(gc, address);
}

/* Whether @ref is an object that was live at the last cycle or has been made since. */
bool shmgc_gc_is_object(struct shmgc_gc *gc, u64 ref)
{
	shmgc_assert_behind_gate(gc);
	return shmgc_object_exists(gc, ref);
}

/* Takes any word. All of the result is 0 unless @ref follows a header that has a type. */
struct shmgc_object_info shmgc_gc_object_info(struct shmgc_gc *gc, u64 ref)
{
	u64 header = shmgc_object_header(gc, ref), start = ref - SHMGC_HEADER_SIZE, most;
	const struct shmgc_layout *layout = shmgc_layout_of(gc, header);
	struct shmgc_region *region = shmgc_region_at(gc, start);

	shmgc_assert_behind_gate(gc);

	if (!layout)
		return (struct shmgc_object_info){};
	most = region->head == region ? region->size : region->top;
	return (struct shmgc_object_info){
		.header = header,
		.bytes = layout->size + (header >> SHMGC_LENGTH_SHIFT) * layout->element_size,
		.end = min(start + shmgc_object_words(gc, header) * SHMGC_WORD_SIZE,
			   region->address + most * SHMGC_WORD_SIZE),
	};
}

int shmgc_gc_locate(struct shmgc_gc *gc, struct shmgc_ioc_locate *place)
{
	int err = shmgc_gate_enter(gc);

	if (err)
		return err;
	place->object = shmgc_object_find(gc, place->address);
	place->header = shmgc_object_header(gc, place->object);
	/* A cycle that found damage has left the start bits incomplete. */
	if (!place->object)
		err = shmgc_gc_damaged(gc) ? -EUCLEAN : -ENOENT;
	shmgc_gate_leave(gc);
	return err;
}
