// SPDX-License-Identifier: GPL-2.0
/* Sparse arrays, as trees of slots. A reserved slot holds NULL. */
#include <stdlib.h>

#include <linux/xarray.h>

struct slot {
	struct rb_node node;
	unsigned long index;
	void *entry;
};

#define slot_of(link) rb_entry_safe(link, struct slot, node)

static int compare_index(const void *key, const struct rb_node *node)
{
	unsigned long index = *(const unsigned long *)key, other = slot_of(node)->index;

	return index < other ? -1 : index > other;
}

static bool is_before(struct rb_node *a, const struct rb_node *b)
{
	return compare_index(&slot_of(a)->index, b) < 0;
}

static struct slot *slot_at_locked(struct xarray *array, unsigned long index)
{
	return slot_of(rb_find_first(&index, &array->slots, compare_index));
}

static struct slot *slot_from_locked(struct xarray *array, unsigned long index)
{
	return slot_of(host_rb_lower_bound(&index, &array->slots, compare_index));
}

bool xa_empty(struct xarray *array)
{
	bool empty;

	xa_lock(array);
	empty = RB_EMPTY_ROOT(&array->slots);
	xa_unlock(array);
	return empty;
}

void *xa_load(struct xarray *array, unsigned long index)
{
	return xa_find(array, &index, index, XA_PRESENT);
}

void *xa_find(struct xarray *array, unsigned long *index, unsigned long last, int filter)
{
	struct slot *slot;
	void *entry = NULL;

	xa_lock(array);
	slot = slot_from_locked(array, *index);
	while (slot && !slot->entry)
		slot = slot_of(rb_next(&slot->node));
	if (slot && slot->index <= last) {
		*index = slot->index;
		entry = slot->entry;
	}
	xa_unlock(array);
	return entry;
}

void *xa_find_after(struct xarray *array, unsigned long *index, unsigned long last, int filter)
{
	unsigned long next = *index + 1;
	void *entry = next ? xa_find(array, &next, last, filter) : NULL;

	if (entry)
		*index = next;
	return entry;
}

int xa_insert(struct xarray *array, unsigned long index, void *entry, int gfp)
{
	struct slot *slot = malloc(sizeof(*slot));
	bool taken;

	if (!slot)
		return -ENOMEM;
	*slot = (struct slot){ .index = index, .entry = entry };
	xa_lock(array);
	taken = slot_at_locked(array, index);
	if (!taken)
		rb_add(&slot->node, &array->slots, is_before);
	xa_unlock(array);
	if (taken)
		free(slot);
	return taken ? -EBUSY : 0;
}

/* Returns the old entry, or an ERR_PTR(). */
void *xa_store(struct xarray *array, unsigned long index, void *entry, int gfp)
{
	struct slot *slot;

	xa_lock(array);
	slot = slot_at_locked(array, index);
	if (slot)
		swap(slot->entry, entry);
	else
		entry = ERR_PTR(xa_insert(array, index, entry, gfp));
	xa_unlock(array);
	return entry;
}

/* Stores @entry at the lowest free index. */
int xa_alloc(struct xarray *array, u32 *index, void *entry, struct xa_limit limit, int gfp)
{
	unsigned long free_index;
	struct slot *slot;
	int err;

	xa_lock(array);
	free_index = max(array->first_free, limit.min);
	for (slot = slot_from_locked(array, free_index); slot && slot->index == free_index;
	     slot = slot_of(rb_next(&slot->node)))
		free_index++;
	if (limit.min <= array->first_free)
		array->first_free = free_index;
	err = free_index > limit.max ? -EBUSY : xa_insert(array, free_index, entry, gfp);
	if (!err)
		*index = free_index;
	xa_unlock(array);
	return err;
}

int xa_reserve(struct xarray *array, unsigned long index, int gfp)
{
	int err = xa_insert(array, index, NULL, gfp);

	return err == -EBUSY ? 0 : err;
}

void xa_release(struct xarray *array, unsigned long index)
{
	xa_lock(array);
	if (!xa_load(array, index))
		xa_erase(array, index);
	xa_unlock(array);
}

void *xa_erase(struct xarray *array, unsigned long index)
{
	struct slot *slot;
	void *entry = NULL;

	xa_lock(array);
	slot = slot_at_locked(array, index);
	if (slot) {
		entry = slot->entry;
		rb_erase(&slot->node, &array->slots);
		array->first_free = min(array->first_free, index);
	}
	xa_unlock(array);
	free(slot);
	return entry;
}

/* The array is empty afterwards, and can still be used. */
void xa_destroy(struct xarray *array)
{
	xa_lock(array);
	while (array->slots.top)
		xa_erase(array, slot_of(array->slots.top)->index);
	xa_unlock(array);
}
