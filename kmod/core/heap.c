// SPDX-License-Identifier: GPL-2.0
/* Creating and destroying heaps. */
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "base/arena.h"
#include "core/heap.h"
#include "host/kthread.h"

#define SLOTS_MAX 4096
#define HANDLES_MAX SZ_16M

static_assert(SHMGC_ARENA_SHIFT >= SHMGC_CARD_PAGE_SHIFT);

static atomic64_t last_id;

static u64 slice_size(const struct shmgc_heap *heap)
{
	return heap->layout.data_size + heap->layout.control_size;
}

/* A slice holds objects, cards, summary and roots, and then each client's own pages. */
static void lay_out(struct shmgc_heap *heap, u64 base)
{
	struct shmgc_client_layout *layout = &heap->layout;
	u64 span = heap->span;

	layout->data = base;
	heap->cards = base + span;
	heap->summary = heap->cards + (span >> SHMGC_CARD_SHIFT);
	layout->roots = heap->summary + PAGE_ALIGN(span >> SHMGC_GROUP_SHIFT);
	layout->control = layout->roots +
			  PAGE_ALIGN(SHMGC_ROOTS_MAX * sizeof(struct shmgc_root_entry));
	layout->data_size = layout->control - base;

	layout->max_slots = SLOTS_MAX;
	layout->max_handles = HANDLES_MAX;
	layout->slots = layout->control;
	layout->dirty = layout->slots + PAGE_ALIGN(SLOTS_MAX * sizeof(struct shmgc_slot));
	layout->handles = layout->dirty + PAGE_ALIGN(HANDLES_MAX >> SHMGC_HANDLE_SHIFT);
	layout->control_size = layout->handles + HANDLES_MAX * sizeof(u64) - layout->control;
}

static int take_slice(struct shmgc_heap *heap, u64 max_size, u64 ceiling)
{
	u64 base;
	int err;

	heap->span = max(shmgc_gc_span(max_size), shmgc_gc_span_for_ceiling(ceiling));
	lay_out(heap, 0);
	err = shmgc_arena_take(slice_size(heap), &base);
	if (err)
		return err;
	lay_out(heap, base);

	err = shmgc_quota_take_span(&heap->account.quota, slice_size(heap));
	if (err)
		shmgc_arena_give(base, slice_size(heap));
	return err;
}

static void give_slice(struct shmgc_heap *heap)
{
	shmgc_quota_give_span(&heap->account.quota, slice_size(heap));
	shmgc_arena_give(heap->layout.data, slice_size(heap));
}

static void *alloc_metadata(void *context, size_t size)
{
	struct shmgc_heap *heap = context;

	return shmgc_account_alloc(&heap->account, size);
}

static void free_metadata(void *context, void *memory, size_t size)
{
	struct shmgc_heap *heap = context;

	shmgc_account_free(&heap->account, memory, size);
}

static void *commit(void *context, u64 address, size_t size)
{
	struct shmgc_heap *heap = context;

	return shmgc_backing_commit(&heap->backing, address, size);
}

static void *narrow(void *context, const struct shmgc_extent *part)
{
	return shmgc_backing_narrow(part);
}

static void decommit(void *context, const struct shmgc_extent *view, size_t keep)
{
	struct shmgc_heap *heap = context;

	shmgc_backing_decommit(&heap->backing, view, keep);
}

static void exchange(void *context, struct shmgc_extent *a, struct shmgc_extent *b)
{
	struct shmgc_heap *heap = context;

	shmgc_backing_exchange(&heap->backing, a, b);
}

static u8 *card_page(void *context, size_t index)
{
	struct shmgc_heap *heap = context;

	return shmgc_pages_at(&heap->pages, heap->cards + index * PAGE_SIZE);
}

static void schedule_tick(void *context)
{
	struct shmgc_heap *heap = context;

	if (!delayed_work_pending(&heap->tick))
		queue_delayed_work(shmgc_workqueue, &heap->tick, HZ);
}

static const struct shmgc_gc_ops gc_ops = {
	.alloc = alloc_metadata,
	.free = free_metadata,
	.commit = commit,
	.narrow = narrow,
	.decommit = decommit,
	.exchange = SHMGC_BACKING_IS_LINEAR ? exchange : NULL,
	.card_page = card_page,
	.schedule_tick = schedule_tick,
};

static void tick(struct work_struct *work)
{
	struct shmgc_heap *heap = container_of(to_delayed_work(work), struct shmgc_heap, tick);

	if (shmgc_gc_tick(heap->gc))
		schedule_tick(heap);
}

static void free_pages_of(struct shmgc_heap *heap)
{
	shmgc_pages_unmap(heap->summary_view);
	shmgc_pages_destroy(&heap->pages);
}

static int create_collector(struct shmgc_heap *heap, const struct shmgc_config *config)
{
	struct shmgc_gc_params params = {
		.ops = &gc_ops,
		.heap = heap,
		.pool = shmgc_collectors,
		.tunables = &shmgc_tunables,
		.id = heap->id,
		.base = heap->layout.data,
		.span = heap->span,
		.cards = heap->cards,
		.summary = heap->summary,
	};
	int err;

	err = shmgc_pages_init(&heap->pages, &heap->account, heap->layout.data,
			       heap->layout.data_size);
	if (err)
		return err;
	shmgc_backing_init(&heap->backing, &heap->pages);
	heap->summary_view = shmgc_pages_map(&heap->pages, heap->summary,
					     heap->span >> SHMGC_GROUP_SHIFT);
	params.summary_view = heap->summary_view;
	heap->gc = IS_ERR(heap->summary_view) ? ERR_CAST(heap->summary_view) :
						shmgc_gc_create(&params, config);
	if (IS_ERR(heap->gc))
		free_pages_of(heap);
	return PTR_ERR_OR_ZERO(heap->gc);
}

static void destroy_collector(struct shmgc_heap *heap)
{
	shmgc_gc_stop_ticks(heap->gc);
	cancel_delayed_work_sync(&heap->tick);
	shmgc_gc_destroy(heap->gc);
	free_pages_of(heap);
}

static void destroy(struct shmgc_heap *heap)
{
	shmgc_chores_destroy(&heap->chores);
	shmgc_services_destroy_heap(heap);
	destroy_collector(heap);
	give_slice(heap);
	shmgc_account_close(&heap->account);
	kfree(heap);
	module_put(THIS_MODULE);
}

static void destroy_later(struct work_struct *work)
{
	destroy(container_of(work, struct shmgc_heap, destroy));
}

/* Destroying the heap waits for the chores' worker, so that cannot do it. */
static void put_after_chore(struct shmgc_chores *chores)
{
	struct shmgc_heap *heap = container_of(chores, struct shmgc_heap, chores);

	if (refcount_dec_and_test(&heap->refs))
		queue_work(shmgc_workqueue, &heap->destroy);
}

/* A heap with one reference, owned by the caller, that nobody else can find yet. */
struct shmgc_heap *shmgc_heap_create(const char *name, struct shmgc_config *config, u64 ceiling)
{
	int err = shmgc_gc_defaults(config);
	struct shmgc_heap *heap;

	if (err)
		return ERR_PTR(err);
	/* The size of the regions suits max_size, so a far larger span would need huge tables. */
	if (DIV_ROUND_UP(min(ceiling, U64_MAX / 2), SHMGC_CEILING_FACTOR_MAX) > config->max_size)
		return ERR_PTR(-EINVAL);
	heap = kzalloc(sizeof(*heap) + shmgc_services_heap_size(), SHMGC_GFP);
	if (!heap)
		return ERR_PTR(-ENOMEM);
	heap->id = atomic64_inc_return(&last_id);
	refcount_set(&heap->refs, 1);
	INIT_DELAYED_WORK(&heap->tick, tick);
	INIT_WORK(&heap->destroy, destroy_later);
	strscpy(heap->name, name, sizeof(heap->name));
	mutex_init(&heap->admin_lock);
	mutex_init(&heap->clients_lock);
	INIT_LIST_HEAD(&heap->clients);
	mutex_init(&heap->lock);

	err = shmgc_account_open(&heap->account);
	if (err)
		goto free;
	heap->account.is_heap = true;
	err = take_slice(heap, config->max_size, ceiling);
	if (err)
		goto close_account;
	err = create_collector(heap, config);
	if (err)
		goto give_slice;
	shmgc_chores_init(&heap->chores, heap->gc, put_after_chore);
	err = shmgc_gc_configure(heap->gc, config) ?: shmgc_services_init_heap(heap);
	if (!err) {
		__module_get(THIS_MODULE);
		return heap;
	}

	destroy_collector(heap);
give_slice:
	give_slice(heap);
close_account:
	shmgc_account_close(&heap->account);
free:
	kfree(heap);
	return ERR_PTR(err);
}

/* Makes sure that no cycle runs from now on, or returns false rather than wait for one. */
static bool try_to_quiesce(struct shmgc_heap *heap)
{
	if (shmgc_gc_is_collecting(heap->gc))
		return false;
	/* Without users, only a tick that is under way can still start one. */
	shmgc_gc_stop_ticks(heap->gc);
	cancel_delayed_work_sync(&heap->tick);
	return !shmgc_gc_is_collecting(heap->gc);
}

/*
 * May sleep, but does not wait for a pause. The caller holds no lock if its reference can be the
 * last, and is kept in the module by a file or the workqueue.
 */
void shmgc_heap_put(struct shmgc_heap *heap)
{
	if (!refcount_dec_and_test(&heap->refs))
		return;
	if (try_to_quiesce(heap))
		destroy(heap);
	else
		queue_work(shmgc_workqueue, &heap->destroy);
}

/* Has @run called as a chore, and waits for that unless a cycle is in the way. */
void shmgc_heap_clean_up(struct shmgc_heap *heap, struct shmgc_chore *chore,
			 void (*run)(struct shmgc_chore *chore))
{
	/* One reference is the worker's. The other lets this task be the one to free the heap. */
	shmgc_heap_get(heap);
	shmgc_heap_get(heap);
	chore->run = run;
	shmgc_chores_add(&heap->chores, chore);
	shmgc_chores_wait_unless_paused(&heap->chores);
	shmgc_heap_put(heap);
}
