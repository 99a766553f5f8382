// SPDX-License-Identifier: GPL-2.0
#include "space.h"

void shmgc_mutator_init(struct shmgc_mutator *mutator)
{
	INIT_LIST_HEAD(&mutator->link);
	INIT_LIST_HEAD(&mutator->threads);
}

void shmgc_mutator_add(struct shmgc_gc *gc, struct shmgc_mutator *mutator)
{
	lockdep_assert_held(&gc->lock);
	list_add_tail(&mutator->link, &gc->mutators);
	gc->stats.clients++;
}

/* Takes back the thread's buffer, and all that it was promised or was waiting for. */
static void drop_buffer(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	shmgc_credit_set(gc, thread, 0);
	thread->appetite.starved = 0;
	WRITE_ONCE(thread->slot->end, 0);
	WRITE_ONCE(thread->slot->cur, 0);
}

static void dismiss(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	if (thread == gc->stop.culprit)
		shmgc_blame_lift(gc);
	shmgc_mutator_forget_section(thread);
	drop_buffer(gc, thread);
}

/*
 * From here on the client's sections and handles count for nothing, so it must
 * have lost its mappings. Its threads stay on its list, and are told.
 */
void shmgc_mutator_remove(struct shmgc_gc *gc, struct shmgc_mutator *mutator)
{
	struct shmgc_mutator_thread *thread;

	lockdep_assert_held(&gc->lock);

	WRITE_ONCE(mutator->gone, true);
	list_del_init(&mutator->link);
	gc->stats.clients--;
	list_for_each_entry(thread, &mutator->threads, link) {
		gc->stats.threads--;
		dismiss(gc, thread);
		shmgc_mutator_signal(gc, thread);
	}
	if (mutator->handles.count)
		shmgc_pace_untidy(gc);
	gc->ops->stirred(gc);
	shmgc_stop_kick(gc);
}

/* The client has no writable mapping left, and gives up write access. */
void shmgc_mutator_restrict(struct shmgc_gc *gc, struct shmgc_mutator *mutator)
{
	struct shmgc_mutator_thread *thread;

	WRITE_ONCE(mutator->read_only, true);
	list_for_each_entry(thread, &mutator->threads, link) {
		drop_buffer(gc, thread);
		shmgc_mutator_signal(gc, thread);
	}
}

/* @thread and @slot are zeroed. */
void shmgc_mutator_add_thread(struct shmgc_gc *gc, struct shmgc_mutator *mutator,
			      struct shmgc_mutator_thread *thread, struct shmgc_slot *slot)
{
	thread->mutator = mutator;
	thread->slot = slot;
	thread->appetite.cycle = U64_MAX;
	INIT_LIST_HEAD(&thread->straggling);
	list_add_tail(&thread->link, &mutator->threads);
	gc->stats.threads += !mutator->gone;
	shmgc_mutator_signal(gc, thread);
}

void shmgc_mutator_remove_thread(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	dismiss(gc, thread);
	list_del(&thread->link);
	gc->stats.threads -= !thread->mutator->gone;
	gc->ops->stirred(gc);
	shmgc_stop_kick(gc);
}

/* The thread after @thread, or the first if that is NULL. */
struct shmgc_mutator_thread *shmgc_mutator_next_thread(struct shmgc_gc *gc,
						       struct shmgc_mutator_thread *thread)
{
	struct list_head *client = thread ? &thread->mutator->link : &gc->mutators, *threads;

	if (thread && thread->link.next != &thread->mutator->threads)
		return list_entry(thread->link.next, struct shmgc_mutator_thread, link);

	for (client = client->next; client != &gc->mutators; client = client->next) {
		threads = &list_entry(client, struct shmgc_mutator, link)->threads;
		if (!list_empty(threads))
			return list_first_entry(threads, struct shmgc_mutator_thread, link);
	}
	return NULL;
}

/* Brings the thread's status and poll up to date. */
void shmgc_mutator_signal(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread)
{
	struct shmgc_mutator *mutator = thread->mutator;
	bool gone = READ_ONCE(mutator->gone);
	u32 status = 0, poll = 0;

	lockdep_assert_held(&gc->lock);

	if (mutator->read_only)
		status |= SHMGC_SLOT_READ_ONLY;
	if (shmgc_gc_damaged(gc))
		status |= SHMGC_SLOT_DAMAGED;
	if (gone)
		status |= SHMGC_SLOT_EVICTED;
	WRITE_ONCE(thread->slot->status, status);

	if (gone || gc->stop.phase != SHMGC_PHASE_IDLE || thread->nudged ||
	    !list_empty(&thread->straggling))
		poll |= SHMGC_POLL_SYNC;
	if (mutator->checking)
		poll |= SHMGC_POLL_CHECK;
	/* Pairs with the load in enter, after which the thread sees all that a cycle did. */
	smp_store_release(&thread->slot->poll, poll);
}

void shmgc_mutator_signal_all(struct shmgc_gc *gc)
{
	struct shmgc_mutator_thread *thread;

	shmgc_for_each_thread(gc, thread)
		shmgc_mutator_signal(gc, thread);
}

/* Strikes stay until a cycle, or a thread could shed them by changing its sequence number. */
void shmgc_mutator_forget_section(struct shmgc_mutator_thread *thread)
{
	thread->section.seen = 0;
	thread->section.horizon = 0;
	list_del_init(&thread->straggling);
}

/* Reads the thread's state, and brings thread->section up to date. */
bool shmgc_mutator_in_section(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 now)
{
	/* Pairs with the release in leave. */
	u64 state = smp_load_acquire(&thread->slot->state);
	u64 sequence = state / (SHMGC_DEPTH_MASK + 1), switches;
	bool open = state & SHMGC_DEPTH_MASK;

	lockdep_assert_held(&gc->lock);

	if (open && gc->ops->observe(thread, &switches) == SHMGC_TASK_GONE)
		open = false;
	if (thread->section.seen && (!open || thread->section.sequence != sequence))
		shmgc_mutator_forget_section(thread);
	if (open && !thread->section.seen) {
		thread->section.sequence = sequence;
		thread->section.seen = now;
	}
	return open;
}

/*
 * Reads a handle for the kernel to keep. EINVAL if there is no such handle, and
 * EFAULT if it holds no object. Only a read-only client's is checked thoroughly:
 * a writer has other ways to damage its heap.
 */
int shmgc_mutator_read_handle(struct shmgc_gc *gc, struct shmgc_mutator *mutator, u32 index,
			      u64 *ref)
{
	if (READ_ONCE(mutator->gone))
		return -ENOTCONN;
	if (shmgc_gc_damaged(gc))
		return -EUCLEAN;
	if (index >= mutator->handles.count)
		return -EINVAL;

	index = array_index_nospec(index, mutator->handles.count);
	*ref = READ_ONCE(mutator->handles.shared[index]);
	if (!shmgc_is_pointer(*ref))
		return 0;
	if (mutator->read_only)
		return shmgc_object_exists(gc, *ref) ? 0 : -EFAULT;
	return shmgc_layout_of(gc, shmgc_object_header(gc, *ref)) ? 0 : -EFAULT;
}

int shmgc_mutator_fill_handle(struct shmgc_gc *gc, struct shmgc_mutator *mutator, u32 index,
			      u64 ref)
{
	lockdep_assert_held(&gc->lock);

	if (READ_ONCE(mutator->gone))
		return -ENOTCONN;
	if (index >= mutator->handles.count)
		return -EINVAL;

	index = array_index_nospec(index, mutator->handles.count);
	WRITE_ONCE(mutator->handles.dirty[index >> SHMGC_HANDLE_SHIFT], 1);
	WRITE_ONCE(mutator->handles.shared[index], ref);
	return 0;
}

static u64 *anchor_counter(struct shmgc_gc *gc, const struct shmgc_anchor *anchor)
{
	if (anchor->kind == SHMGC_HELD_PIN)
		return &gc->stats.pins;
	return anchor->kind == SHMGC_HELD_TICKET ? &gc->stats.tickets : &gc->stats.messages;
}

/* The caller has filled in all but the link. */
void shmgc_anchor_add(struct shmgc_gc *gc, struct shmgc_anchor *anchor)
{
	lockdep_assert_held(&gc->lock);

	list_add_tail(&anchor->link, &gc->anchors[0]);
	++*anchor_counter(gc, anchor);
}

void shmgc_anchor_remove(struct shmgc_gc *gc, struct shmgc_anchor *anchor)
{
	lockdep_assert_held(&gc->lock);

	list_del(&anchor->link);
	--*anchor_counter(gc, anchor);
}
