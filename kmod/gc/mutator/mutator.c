// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/gate.h"
#include "gc/mutator/mutator.h"

void shmgc_mutators_init(struct shmgc_gc *gc)
{
	INIT_LIST_HEAD(&gc->mutators->list);
	INIT_LIST_HEAD(&gc->mutators->stragglers);
}

bool shmgc_mutator_is_gone(const struct shmgc_mutator *mutator)
{
	return READ_ONCE(mutator->gone);
}

bool shmgc_mutator_is_read_only(const struct shmgc_mutator *mutator)
{
	return READ_ONCE(mutator->read_only);
}

/* The thread after @thread, or the first if that is NULL. */
struct shmgc_mutator_thread *shmgc_mutator_next_thread(struct shmgc_gc *gc,
						       struct shmgc_mutator_thread *thread)
{
	struct list_head *client = thread ? &thread->mutator->link : &gc->mutators->list, *threads;

	if (thread && thread->link.next != &thread->mutator->threads)
		return list_entry(thread->link.next, struct shmgc_mutator_thread, link);

	for (client = client->next; client != &gc->mutators->list; client = client->next) {
		threads = &list_entry(client, struct shmgc_mutator, link)->threads;
		if (!list_empty(threads))
			return list_first_entry(threads, struct shmgc_mutator_thread, link);
	}
	return NULL;
}

/* Brings the thread's status and poll up to date. */
void shmgc_thread_signal(struct shmgc_mutator_thread *thread)
{
	struct shmgc_mutator *mutator = thread->mutator;
	struct shmgc_gc *gc = mutator->gc;
	bool gone = READ_ONCE(mutator->gone);
	u32 status = 0, poll = 0;

	shmgc_assert_locked(gc);

	if (mutator->read_only)
		status |= SHMGC_SLOT_READ_ONLY;
	if (shmgc_gc_damaged(gc))
		status |= SHMGC_SLOT_DAMAGED;
	if (gone)
		status |= SHMGC_SLOT_EVICTED;
	WRITE_ONCE(thread->slot->status, status);
	WRITE_ONCE(thread->slot->cycles, gc->stats.cycles);
	/* Pairs with the load in the library's weak get, which then sees what has been cleared. */
	smp_store_release(&thread->slot->weak_is_stale, gc->mutators->weak_is_stale);

	if (gone || mutator->shut_out || gc->mutators->polling || thread->must_sync ||
	    shmgc_section_is_straggling(&thread->section) || shmgc_mutator_stands_still(mutator))
		poll |= SHMGC_POLL_SYNC;
	if (mutator->checking)
		poll |= SHMGC_POLL_CHECK;
	/* Pairs with the load in enter, after which the thread sees all that a cycle did. */
	smp_store_release(&thread->slot->poll, poll);
}

/* Sets or clears every thread's poll. A thread that has a reason of its own keeps it. */
void shmgc_mutators_poll(struct shmgc_gc *gc, bool polling)
{
	struct shmgc_mutator_thread *thread;

	gc->mutators->polling = polling;
	shmgc_for_each_thread(gc, thread)
		shmgc_thread_signal(thread);
}

void shmgc_thread_set_must_sync(struct shmgc_mutator_thread *thread, bool must_sync)
{
	thread->must_sync = must_sync;
	shmgc_thread_signal(thread);
}

void shmgc_thread_drop_buffer(struct shmgc_mutator_thread *thread)
{
	WRITE_ONCE(thread->slot->end, 0);
	WRITE_ONCE(thread->slot->cur, 0);
	WRITE_ONCE(thread->slot->spare, 0);
}

/* Describes the thread and its open section. */
void shmgc_thread_identify(struct shmgc_mutator_thread *thread, u64 now,
			   struct shmgc_straggler *who)
{
	who->client = thread->mutator->id;
	who->age_ns = now - thread->section.seen;
	thread->mutator->ops->identify(thread->task, who);
}
