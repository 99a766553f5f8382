// SPDX-License-Identifier: GPL-2.0
/* Creating and destroying heaps. */
#include <linux/module.h>
#include <linux/user_namespace.h>

#include "arena.h"
#include "channel.h"
#include "heap.h"
#include "kthread.h"
#include "pin.h"
#include "registry.h"
#include "root.h"
#include "sysfs.h"
#include "ticket.h"

static atomic64_t last_id;

static u64 slice_size(const struct shmgc_heap *heap)
{
	return heap->layout.data_size + heap->layout.control_size;
}

/* A slice holds objects, cards, summary and roots, and then each client's own pages. */
static void lay_out(struct shmgc_heap *heap, u64 base)
{
	struct shmgc_client_layout *layout = &heap->layout;
	u64 span = heap->gc.span;

	layout->data = base;
	heap->cards = base + span;
	heap->summary = heap->cards + (span >> SHMGC_CARD_SHIFT);
	layout->roots = heap->summary + PAGE_ALIGN(span >> SHMGC_GROUP_SHIFT);
	layout->control = layout->roots +
			  PAGE_ALIGN(SHMGC_ROOTS_MAX * sizeof(struct shmgc_root_entry));
	layout->data_size = layout->control - base;

	layout->max_slots = SHMGC_SLOTS_MAX;
	layout->max_handles = SHMGC_HANDLES_MAX;
	layout->slots = layout->control;
	layout->dirty = layout->slots + PAGE_ALIGN(SHMGC_SLOTS_MAX * sizeof(struct shmgc_slot));
	layout->handles = layout->dirty + PAGE_ALIGN(SHMGC_HANDLES_MAX >> SHMGC_HANDLE_SHIFT);
	layout->control_size = layout->handles + SHMGC_HANDLES_MAX * sizeof(u64) - layout->control;
}

static void tick(struct work_struct *work)
{
	struct shmgc_heap *heap = container_of(to_delayed_work(work), struct shmgc_heap, tick);

	if (shmgc_gc_tick(&heap->gc))
		heap->gc.ops->stirred(&heap->gc);
}

static int take_slice(struct shmgc_heap *heap, u64 max_size)
{
	int err;

	heap->gc.span = shmgc_gc_span(max_size);
	lay_out(heap, 0);
	err = shmgc_arena_take(slice_size(heap), &heap->gc.base);
	if (err)
		return err;
	lay_out(heap, heap->gc.base);

	err = shmgc_account_take_span(&heap->account, slice_size(heap));
	if (err)
		shmgc_arena_give(heap->gc.base, slice_size(heap));
	return err;
}

static void give_slice(struct shmgc_heap *heap)
{
	shmgc_pages_unmap(heap->summary_view);
	shmgc_pages_destroy(&heap->pages);
	shmgc_account_give_span(&heap->account, slice_size(heap));
	shmgc_arena_give(heap->gc.base, slice_size(heap));
}

static int init_memory(struct shmgc_heap *heap, const struct shmgc_config *config)
{
	int err = shmgc_account_open(&heap->account);

	if (err)
		return err;
	err = take_slice(heap, config->max_size);
	if (err)
		goto close_account;

	shmgc_pages_init(&heap->pages, &heap->account);
	heap->summary_view = shmgc_pages_map(&heap->pages, heap->summary,
					     heap->gc.span >> SHMGC_GROUP_SHIFT);
	heap->gc.ops = &shmgc_backing_ops;
	heap->gc.crew = &shmgc_crew;
	heap->gc.id = atomic64_inc_return(&last_id);
	err = PTR_ERR_OR_ZERO(heap->summary_view) ?:
		      shmgc_gc_init(&heap->gc, config, heap->summary_view);
	if (!err)
		return 0;

	give_slice(heap);
close_account:
	shmgc_account_close(&heap->account);
	return err;
}

/* A heap with one reference, owned by the caller, that the registry does not know yet. */
struct shmgc_heap *shmgc_heap_create(const char *name, struct shmgc_config *config,
				     struct user_namespace *user_ns)
{
	struct shmgc_heap *heap;
	int err;

	if (config->uid || config->gid || (config->mode & ~0666))
		return ERR_PTR(-EINVAL);
	err = shmgc_gc_defaults(config);
	if (err)
		return ERR_PTR(err);

	heap = kzalloc(sizeof(*heap), SHMGC_GFP);
	if (!heap)
		return ERR_PTR(-ENOMEM);
	err = init_memory(heap, config);
	if (err) {
		kfree(heap);
		return ERR_PTR(err);
	}

	__module_get(THIS_MODULE);
	refcount_set(&heap->refs, 1);
	INIT_DELAYED_WORK(&heap->tick, tick);
	heap->user_ns = get_user_ns(user_ns);
	strscpy(heap->name, name, sizeof(heap->name));
	INIT_LIST_HEAD(&heap->named);
	heap->uid = current_euid();
	heap->gid = current_egid();
	heap->mode = config->mode ?: 0600;
	mutex_init(&heap->admin_lock);
	mutex_init(&heap->clients_lock);
	INIT_LIST_HEAD(&heap->clients);
	mutex_init(&heap->lock);
	hash_init(heap->types);
	xa_init_flags(&heap->roots, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	xa_init_flags(&heap->channels, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	shmgc_pin_init_heap(heap);
	shmgc_ticket_init_heap(heap);

	err = shmgc_sysfs_add_heap(heap) ?: shmgc_gc_configure(&heap->gc, config);
	if (err) {
		shmgc_heap_put(heap);
		return ERR_PTR(err);
	}
	return heap;
}

/* May sleep. The caller holds no lock, and is kept in the module by a file or the workqueue. */
void shmgc_heap_put(struct shmgc_heap *heap)
{
	if (!refcount_dec_and_test(&heap->refs))
		return;

	shmgc_registry_forget(heap);
	if (heap->kobj.state_in_sysfs)
		kobject_del(&heap->kobj);
	shmgc_pin_destroy_all(heap);
	shmgc_channel_destroy_all(heap);
	/* Whoever has the lock may yet queue the tick, but sees no references after that. */
	mutex_lock(&heap->gc.lock);
	mutex_unlock(&heap->gc.lock);
	cancel_delayed_work_sync(&heap->tick);

	shmgc_gc_destroy(&heap->gc);
	shmgc_root_destroy_all(heap);
	shmgc_type_destroy_all(heap);
	give_slice(heap);
	shmgc_account_close(&heap->account);
	put_user_ns(heap->user_ns);
	kobject_put(&heap->kobj);
	module_put(THIS_MODULE);
}
