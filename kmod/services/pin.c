// SPDX-License-Identifier: GPL-2.0
/*
 * A device may still be writing to a pinned object when its client leaves. The
 * pin then becomes an orphan, and lasts until the kernel holds no page of the object
 * for I/O. It does not announce that, so orphans are polled.
 */
#include <linux/mm.h>

#include "services/hold.h"
#include "services/pin.h"

#define ORPHAN_INTERVAL (HZ / 4)

/**
 * struct shmgc_pin - guarded by heap->lock
 * @hold: keeps the object alive and in place
 * @object: its address, which can be read without the gate
 * @header: its header when it was first pinned
 * @end: the address after it, by that header
 * @key: its index in the heap's keys, or 0
 * @offset: goes with @key
 * @length: likewise
 * @orphan: in the heap's tree, by @object, once its client has left
 * @idle_to: an orphan's pages below this address have been seen free of I/O
 */
struct shmgc_pin {
	struct shmgc_hold hold;
	u64 object;
	u64 header;
	u64 end;
	u64 key;
	u64 offset;
	u64 length;
	struct rb_node orphan;
	u64 idle_to;
};

/**
 * struct pin_table - a heap's pins, apart from those in its clients' tables
 * @heap: the heap
 * @keys: struct shmgc_pin by key
 * @orphans: the pins that have outlasted their clients
 * @poll: pending while there are any
 */
struct pin_table {
	struct shmgc_heap *heap;
	struct xarray keys;
	struct rb_root orphans;
	struct delayed_work poll;
};

static atomic64_t last_key;

static struct pin_table *table_of(struct shmgc_heap *heap)
{
	return shmgc_heap_state(heap, &shmgc_pin_service);
}

/* struct shmgc_pin by id. */
static struct xarray *pins_of(struct shmgc_client *client)
{
	return shmgc_client_state(client, &shmgc_pin_service);
}

/* Needs the gate. */
static int take_object(struct shmgc_client *client, struct shmgc_pin *pin, u32 handle)
{
	struct shmgc_gc *gc = client->heap->gc;
	int err = shmgc_handles_read(client->mutator, handle, &pin->object);
	struct shmgc_object_info info;

	if (err)
		return err;
	if (!shmgc_is_pointer(pin->object) || !shmgc_gc_is_object(gc, pin->object))
		return -EFAULT;
	info = shmgc_gc_object_info(gc, pin->object);
	pin->header = info.header;
	pin->end = info.end;
	return 0;
}

/* Makes @pin hold the object of @source, or if that is NULL the one in @handle. */
static int anchor_locked(struct shmgc_client *client, struct shmgc_pin *pin,
			 const struct shmgc_pin *source, u32 handle)
{
	struct shmgc_gc *gc = client->heap->gc;
	int err;

	/* leave() orphans the client's pins after it is gone, and would miss this one. */
	if (shmgc_mutator_is_gone(client->mutator))
		return -ENOTCONN;
	err = shmgc_gate_enter(gc);
	if (err)
		return err;

	if (source) {
		pin->object = source->object;
		pin->header = source->header;
		pin->end = source->end;
	} else {
		err = take_object(client, pin, handle);
	}
	if (!err) {
		pin->hold.anchor.ref = pin->object;
		shmgc_anchor_add(gc, &pin->hold.anchor);
		/* In the checking mode, a pinned page can be open before a section begins. */
		shmgc_mutator_unwatch(client->mutator);
	}
	shmgc_gate_leave(gc);
	return err;
}

/* Pins the object of @source or of arg->handle, and sets the id, object and header in @arg. */
static struct shmgc_pin *create_locked(struct shmgc_client *client, const struct shmgc_pin *source,
				       struct shmgc_ioc_pin *arg)
{
	struct shmgc_pin *pin = shmgc_hold_alloc(client, sizeof(*pin), SHMGC_HELD_PIN);
	int err;
	u32 id;

	if (IS_ERR(pin))
		return pin;
	err = xa_alloc(pins_of(client), &id, pin, XA_LIMIT(0, SHMGC_PINS_MAX - 1), SHMGC_GFP);
	if (err)
		goto free;
	err = anchor_locked(client, pin, source, arg->handle);
	if (err)
		goto erase;

	arg->id = id;
	arg->object = pin->object;
	arg->header = pin->header;
	return pin;

erase:
	xa_erase(pins_of(client), id);
free:
	shmgc_hold_free(&pin->hold);
	return ERR_PTR(err == -EBUSY ? -ENOSPC : err);
}

static struct shmgc_pin *remove_locked(struct shmgc_client *client, u32 id)
{
	struct shmgc_pin *pin = xa_erase(pins_of(client), id);

	if (pin && pin->key)
		xa_erase(&table_of(client->heap)->keys, pin->key);
	return pin;
}

u32 shmgc_pin_count(struct shmgc_client *client)
{
	struct shmgc_pin *pin;
	unsigned long id;
	u32 count = 0;

	xa_for_each(pins_of(client), id, pin) {
		count++;
		cond_resched();
	}
	return count;
}

int shmgc_ioctl_pin(struct shmgc_client *client, void *data)
{
	struct shmgc_pin *pin;

	if (mutex_lock_killable(&client->heap->lock))
		return -EINTR;
	pin = create_locked(client, NULL, data);
	mutex_unlock(&client->heap->lock);
	return PTR_ERR_OR_ZERO(pin);
}

static int share_locked(struct shmgc_client *client, struct shmgc_ioc_pin *arg)
{
	struct shmgc_pin *pin = xa_load(pins_of(client), arg->id);
	struct shmgc_heap *heap = client->heap;
	struct shmgc_ioc_pin made = *arg;
	int err;

	if (!pin)
		return -EINVAL;
	pin = create_locked(client, pin, &made);
	if (IS_ERR(pin))
		return PTR_ERR(pin);

	pin->key = atomic64_inc_return(&last_key);
	pin->offset = arg->offset;
	pin->length = arg->length;
	err = xa_insert(&table_of(heap)->keys, pin->key, pin, SHMGC_GFP);
	if (err) {
		shmgc_hold_drop(heap->gc, &remove_locked(client, made.id)->hold);
		return err;
	}
	arg->id = made.id;
	arg->key = pin->key;
	return 0;
}

int shmgc_ioctl_pin_share(struct shmgc_client *client, void *data)
{
	int err;

	if (mutex_lock_killable(&client->heap->lock))
		return -EINTR;
	err = share_locked(client, data);
	mutex_unlock(&client->heap->lock);
	return err;
}

int shmgc_ioctl_pin_key(struct shmgc_client *client, void *data)
{
	struct shmgc_ioc_pin *arg = data;
	struct shmgc_pin *shared;
	int err = shmgc_chores_wait(&client->heap->chores);

	if (err)
		return err;

	err = -ENOENT;
	if (mutex_lock_killable(&client->heap->lock))
		return -EINTR;
	shared = xa_load(&table_of(client->heap)->keys, arg->key);
	if (shared) {
		arg->offset = shared->offset;
		arg->length = shared->length;
		err = PTR_ERR_OR_ZERO(create_locked(client, shared, arg));
	}
	mutex_unlock(&client->heap->lock);
	return err;
}

int shmgc_ioctl_unpin(struct shmgc_client *client, void *data)
{
	struct shmgc_ioc_index *arg = data;
	struct shmgc_pin *pin;

	if (arg->reserved)
		return -EINVAL;

	if (mutex_lock_killable(&client->heap->lock))
		return -EINTR;
	pin = remove_locked(client, arg->index);
	if (pin)
		shmgc_hold_drop(client->heap->gc, &pin->hold);
	mutex_unlock(&client->heap->lock);
	return pin ? 0 : -EINVAL;
}

static int clone_pin(struct shmgc_client *clone, struct shmgc_client *parent, u32 id)
{
	struct shmgc_pin *pin = shmgc_hold_alloc(clone, sizeof(*pin), SHMGC_HELD_PIN), *source;
	bool wanted;
	int err;

	if (IS_ERR(pin))
		return PTR_ERR(pin);
	err = xa_reserve(pins_of(clone), id, SHMGC_GFP);

	mutex_lock(&parent->heap->lock);
	source = xa_load(pins_of(parent), id);
	wanted = source && !source->key;
	if (wanted)
		err = err ?: anchor_locked(clone, pin, source, 0);
	if (wanted && !err)
		xa_store(pins_of(clone), id, pin, SHMGC_GFP);
	mutex_unlock(&parent->heap->lock);

	if (!wanted || err) {
		xa_release(pins_of(clone), id);
		shmgc_hold_free(&pin->hold);
	}
	return err;
}

static int clone_client(struct shmgc_client *clone, struct shmgc_client *parent)
{
	struct shmgc_pin *pin;
	unsigned long id;
	int err;

	xa_for_each(pins_of(parent), id, pin) {
		err = clone_pin(clone, parent, id);
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}

/* Whether the client has pinned an object that has a part in the page at @address. */
bool shmgc_pin_is_in_page(struct shmgc_client *client, u64 address)
{
	struct shmgc_pin *pin;
	unsigned long id;

	mutex_lock(&client->heap->lock);
	xa_for_each(pins_of(client), id, pin) {
		if (pin->object - SHMGC_HEADER_SIZE < address + PAGE_SIZE && address < pin->end)
			break;
		cond_resched();
	}
	mutex_unlock(&client->heap->lock);
	return pin;
}

enum orphan_state {
	ORPHAN_IDLE,
	ORPHAN_BUSY,
	ORPHAN_UNDECIDED,
};

/*
 * Needs the gate, and looks at one region. The client has lost its mappings, so it
 * cannot start more I/O on pages that have been passed.
 */
static enum orphan_state examine(struct shmgc_gc *gc, struct shmgc_pin *pin)
{
	struct shmgc_extent extent;

	if (!pin->hold.anchor.ref || !shmgc_gc_memory_at(gc, pin->idle_to, &extent))
		return ORPHAN_IDLE;

	for (; pin->idle_to < pin->end; pin->idle_to += PAGE_SIZE) {
		if (pin->idle_to == extent.address + extent.size)
			return ORPHAN_UNDECIDED;
		if (shmgc_backing_is_under_io(&extent, pin->idle_to))
			return ORPHAN_BUSY;
	}
	return ORPHAN_IDLE;
}

static bool is_under_io(struct shmgc_gc *gc, struct shmgc_pin *pin)
{
	enum orphan_state state;

	do {
		shmgc_gate_enter_nofail(gc);
		state = examine(gc, pin);
		shmgc_gate_leave(gc);
		cond_resched();
	} while (state == ORPHAN_UNDECIDED);
	return state == ORPHAN_BUSY;
}

static struct shmgc_pin *orphan_of(const struct rb_node *node)
{
	return rb_entry(node, struct shmgc_pin, orphan);
}

static void sweep_locked(struct shmgc_heap *heap)
{
	struct rb_node *node, *next;

	for (node = rb_first(&table_of(heap)->orphans); node; node = next) {
		next = rb_next(node);
		if (is_under_io(heap->gc, orphan_of(node)))
			continue;
		rb_erase(node, &table_of(heap)->orphans);
		shmgc_hold_drop(heap->gc, &orphan_of(node)->hold);
	}
	if (!RB_EMPTY_ROOT(&table_of(heap)->orphans))
		queue_delayed_work(shmgc_workqueue, &table_of(heap)->poll, ORPHAN_INTERVAL);
}

static void poll_orphans(struct work_struct *work)
{
	struct shmgc_heap *heap = container_of(to_delayed_work(work), struct pin_table, poll)->heap;

	mutex_lock(&heap->lock);
	sweep_locked(heap);
	mutex_unlock(&heap->lock);
}

static int compare_orphans(struct rb_node *a, const struct rb_node *b)
{
	u64 left = orphan_of(a)->object, right = orphan_of(b)->object;

	return left < right ? -1 : left > right;
}

/* An object has one orphan, so that a sweep looks at no page more than about once. */
static void orphan_locked(struct shmgc_heap *heap, struct shmgc_pin *pin)
{
	struct rb_node *older = rb_find_add(&pin->orphan, &table_of(heap)->orphans,
					    compare_orphans);

	pin->idle_to = pin->object & PAGE_MASK;
	shmgc_hold_disown(heap->gc, &pin->hold);
	if (older) {
		rb_replace_node(older, &pin->orphan, &table_of(heap)->orphans);
		shmgc_hold_drop(heap->gc, &orphan_of(older)->hold);
	}
}

static void leave(struct shmgc_client *client, bool evicted)
{
	struct shmgc_heap *heap = client->heap;
	struct shmgc_pin *pin;
	unsigned long id;

	mutex_lock(&heap->lock);
	xa_for_each(pins_of(client), id, pin)
		orphan_locked(heap, remove_locked(client, id));
	/* Older orphans too: this client's pages looked busy while it was unmapping them. */
	sweep_locked(heap);
	xa_destroy(pins_of(client));
	mutex_unlock(&heap->lock);
}

static int init_client(struct shmgc_client *client)
{
	xa_init_flags(pins_of(client), XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	return 0;
}

static int init_heap(struct shmgc_heap *heap)
{
	struct pin_table *table = table_of(heap);

	table->heap = heap;
	xa_init_flags(&table->keys, XA_FLAGS_ACCOUNT);
	INIT_DELAYED_WORK(&table->poll, poll_orphans);
	return 0;
}

/* Pages under I/O outlive the heap by their own reference counts. */
static void destroy_heap(struct shmgc_heap *heap)
{
	struct shmgc_pin *pin, *next;

	cancel_delayed_work_sync(&table_of(heap)->poll);
	rbtree_postorder_for_each_entry_safe(pin, next, &table_of(heap)->orphans, orphan)
		shmgc_hold_drop(heap->gc, &pin->hold);
	xa_destroy(&table_of(heap)->keys);
}

struct shmgc_service shmgc_pin_service = {
	.heap_size = sizeof(struct pin_table),
	.client_size = sizeof(struct xarray),
	.init_heap = init_heap,
	.destroy_heap = destroy_heap,
	.init_client = init_client,
	.clone = clone_client,
	.leave = leave,
};
