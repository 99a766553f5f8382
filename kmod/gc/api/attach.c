// SPDX-License-Identifier: GPL-2.0
/* Clients and threads joining and leaving a heap. */
#include "gc/driver/coordinator.h"
#include "gc/heap/gate.h"
#include "gc/mutator/pace.h"
#include "gc/mutator/reservation.h"
#include "gc/mutator/safepoint.h"
#include "gc/trace/trace.h"

/* A safepoint looks at every client and thread in one step, during which other heaps wait. */
#define CLIENTS_MAX SZ_16K
#define THREADS_MAX SZ_64K

/* Chunks of handles that are copied in one pass through the gate. */
#define CLONE_CHUNKS 64

/* A client that is not attached yet, or an ERR_PTR(). */
struct shmgc_mutator *shmgc_mutator_create(struct shmgc_gc *gc, const struct shmgc_mutator_ops *ops,
					   void *client)
{
	struct shmgc_mutator *mutator = ops->alloc(client, sizeof(*mutator));

	if (IS_ERR(mutator))
		return mutator;
	mutator->gc = gc;
	mutator->ops = ops;
	mutator->client = client;
	INIT_LIST_HEAD(&mutator->link);
	INIT_LIST_HEAD(&mutator->threads);
	return mutator;
}

/* Takes SHMGC_ATTACH_*. Each @id is higher than those before it. */
int shmgc_mutator_attach(struct shmgc_mutator *mutator, u64 id, u32 flags)
{
	struct shmgc_gc *gc = mutator->gc;
	int err = shmgc_gate_enter(gc);

	if (err)
		return err;
	if (gc->stats.clients < CLIENTS_MAX) {
		mutator->id = id;
		mutator->read_only = flags & SHMGC_ATTACH_READ_ONLY;
		mutator->checking = flags & (SHMGC_ATTACH_CHECK | SHMGC_ATTACH_POLL);
		mutator->watched = flags & SHMGC_ATTACH_CHECK;
		list_add_tail(&mutator->link, &gc->mutators->list);
		gc->stats.clients++;
	} else {
		err = -ENOSPC;
	}
	shmgc_gate_leave(gc);
	return err;
}

/*
 * Fills the table of @clone, which is no longer than its parent's. Both are attached,
 * so the cycles between the batches keep both tables up to date.
 */
int shmgc_handles_clone(struct shmgc_mutator *clone, struct shmgc_mutator *parent)
{
	u32 chunks = shmgc_handles_capacity(clone) / SHMGC_HANDLE_CHUNK, chunk = 0, end;
	struct shmgc_gc *gc = parent->gc;
	int err = 0;

	while (!err && chunk < chunks) {
		err = shmgc_gate_enter(gc);
		if (err)
			break;
		if (parent->gone)
			err = -ENOTCONN;
		for (end = min(chunk + CLONE_CHUNKS, chunks); !err && chunk < end; chunk++) {
			shmgc_handles_inherit(clone, parent, chunk);
			shmgc_trace_note_handles(clone, chunk);
		}
		shmgc_gate_leave(gc);
		cond_resched();
	}
	return err;
}

/* Takes back the thread's buffer, and all that it was promised or was waiting for. */
static void end_allocation(struct shmgc_mutator_thread *thread)
{
	shmgc_reservation_cancel(thread);
	shmgc_thread_drop_buffer(thread);
}

static void dismiss(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	if (shmgc_safepoint_dismiss(thread))
		shmgc_coordinator_kick(gc);
	end_allocation(thread);
}

/* Gives up write access, for a client that has no writable mapping left. */
int shmgc_mutator_restrict(struct shmgc_mutator *mutator)
{
	struct shmgc_mutator_thread *thread;
	int err = shmgc_gate_enter(mutator->gc);

	if (err)
		return err;
	mutator->gc->mutators->unwatched_gone += shmgc_mutator_writes_unwatched(mutator);
	WRITE_ONCE(mutator->read_only, true);
	list_for_each_entry(thread, &mutator->threads, link) {
		end_allocation(thread);
		shmgc_thread_signal(thread);
	}
	shmgc_gate_leave(mutator->gc);
	return 0;
}

/* Whether a trace or a cycle is under way, or is waiting for the threads to stop. */
bool shmgc_gc_is_collecting(struct shmgc_gc *gc)
{
	bool collecting;

	shmgc_gc_lock(gc);
	collecting = gc->mutators->polling || shmgc_trace_is_active(gc);
	shmgc_gc_unlock(gc);
	return collecting;
}

/*
 * For a host that cannot take mappings away, before it detaches a client. Keeps the client's
 * threads out of further sections, and returns whether one is still inside.
 */
bool shmgc_mutator_shut_out(struct shmgc_mutator *mutator)
{
	struct shmgc_mutator_thread *thread;
	bool in_section = false;
	u64 switches;

	shmgc_gc_lock(mutator->gc);
	mutator->shut_out = true;
	list_for_each_entry(thread, &mutator->threads, link) {
		shmgc_thread_signal(thread);
		/* Its barrier pairs with the exchange in enter, as at the start of a safepoint. */
		if (mutator->ops->observe(mutator->client, thread->task, &switches) ==
		    SHMGC_TASK_GONE)
			continue;
		/* Pairs with the release in leave. */
		in_section |= !!(smp_load_acquire(&thread->slot->state) & SHMGC_DEPTH_MASK);
	}
	shmgc_gc_unlock(mutator->gc);
	return in_section;
}

/* For the statistics, at the moment that a client ends. Does nothing unless it is attached. */
void shmgc_mutator_count_death(struct shmgc_mutator *mutator)
{
	struct shmgc_mutator_thread *thread;
	struct shmgc_gc *gc = mutator->gc;
	bool in_section = false;

	shmgc_gc_lock(gc);
	if (!list_empty(&mutator->link)) {
		list_for_each_entry(thread, &mutator->threads, link)
			in_section |= !!(READ_ONCE(thread->slot->state) & SHMGC_DEPTH_MASK);
		gc->stats.deaths_in_section += in_section;
		gc->stats.deaths_in_pause += gc->safepoint->state == SHMGC_SAFEPOINT_COLLECTING;
	}
	shmgc_gc_unlock(gc);
}

/*
 * From here on the client's sections and handles count for nothing, so it must
 * have lost its mappings. Its threads stay on its list, and are told.
 */
void shmgc_mutator_detach(struct shmgc_mutator *mutator, bool evicted)
{
	struct shmgc_mutator_thread *thread;
	struct shmgc_gc *gc = mutator->gc;

	shmgc_safepoint_enter_to_detach(mutator);
	WRITE_ONCE(mutator->gone, true);
	shmgc_walk_skip(&gc->trace->walk, mutator);
	list_del_init(&mutator->link);
	gc->mutators->unwatched_gone += shmgc_mutator_writes_unwatched(mutator);
	gc->stats.clients--;
	gc->stats.evictions += evicted;
	list_for_each_entry(thread, &mutator->threads, link) {
		gc->stats.threads--;
		dismiss(gc, thread);
		shmgc_thread_signal(thread);
	}
	if (shmgc_handles_capacity(mutator))
		shmgc_gc_note_garbage(gc);
	shmgc_pace_schedule_tick(gc);
	shmgc_gate_leave(gc);
}

/* Frees a client that is not attached, and its threads. Its handles have been released. */
void shmgc_mutator_destroy(struct shmgc_mutator *mutator)
{
	struct shmgc_mutator_thread *thread, *next;

	list_for_each_entry_safe(thread, next, &mutator->threads, link)
		mutator->ops->free(mutator->client, thread, sizeof(*thread));
	mutator->ops->free(mutator->client, mutator, sizeof(*mutator));
}

/* Makes a slot with which the barrier works, and nothing else. */
void shmgc_gc_init_slot(struct shmgc_gc *gc, struct shmgc_slot *slot, u32 index)
{
	*slot = (struct shmgc_slot){
		.cards = shmgc_table_bias(gc->host.cards, gc->host.base, SHMGC_CARD_SHIFT, 1),
		.summary = shmgc_table_bias(gc->host.summary, gc->host.base, SHMGC_GROUP_SHIFT, 1),
		.index = index,
	};
}

/*
 * @slot is fresh from shmgc_gc_init_slot(). Returns the thread or an ERR_PTR(). It does not wait
 * for a pause: the new thread is outside sections, and its poll keeps it there.
 */
struct shmgc_mutator_thread *shmgc_mutator_add_thread(struct shmgc_mutator *mutator,
						      struct shmgc_slot *slot, void *task)
{
	struct shmgc_mutator_thread *thread = mutator->ops->alloc(mutator->client, sizeof(*thread));
	struct shmgc_gc *gc = mutator->gc;
	int err;

	if (IS_ERR(thread))
		return thread;
	thread->mutator = mutator;
	thread->task = task;
	thread->slot = slot;
	shmgc_section_init(&thread->section);

	shmgc_gc_lock(gc);
	err = gc->stats.threads < THREADS_MAX ? 0 : -ENOSPC;
	if (!err) {
		list_add_tail(&thread->link, &mutator->threads);
		gc->stats.threads += !mutator->gone;
		shmgc_thread_signal(thread);
	}
	shmgc_gc_unlock(gc);
	if (!err)
		return thread;
	mutator->ops->free(mutator->client, thread, sizeof(*thread));
	return ERR_PTR(err);
}

/* Ends the thread's section, if it has one, and frees it. It does not wait for a pause. */
void shmgc_mutator_remove_thread(struct shmgc_mutator_thread *thread)
{
	struct shmgc_mutator *mutator = thread->mutator;
	struct shmgc_gc *gc = mutator->gc;

	shmgc_gc_lock(gc);
	dismiss(gc, thread);
	list_del(&thread->link);
	mutator->handles.is_touched = true;
	gc->stats.threads -= !mutator->gone;
	shmgc_pace_schedule_tick(gc);
	shmgc_gc_unlock(gc);
	mutator->ops->free(mutator->client, thread, sizeof(*thread));
}
