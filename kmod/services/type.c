// SPDX-License-Identifier: GPL-2.0
#include <linux/hashtable.h>
#include <linux/slab.h>
#include <linux/stringhash.h>
#include <linux/uaccess.h>

#include "core/names.h"
#include "services/type.h"

/* One allocation, immutable once it is in the table. The description and the name follow it. */
struct shmgc_type {
	struct hlist_node link;
	size_t bytes;
	u32 id;
	u32 version;
	u32 description_size;
	char *description;
	char *name;
	u32 size;
	u32 element_size;
	u64 bits[];
};

/* A heap's struct shmgc_type, guarded by its lock. */
struct type_table {
	DECLARE_HASHTABLE(by_name, 7);
	struct xarray by_id;
	u32 count;
};

static struct type_table *table_of(struct shmgc_heap *heap)
{
	return shmgc_heap_state(heap, &shmgc_type_service);
}

static struct shmgc_layout_spec spec_of(const struct shmgc_type *type)
{
	return (struct shmgc_layout_spec){ type->size, type->element_size, type->bits,
					   !strcmp(type->name, SHMGC_WEAK_TYPE_NAME) };
}

static size_t bitmap_bytes(u32 size)
{
	return shmgc_bitmap_words(size) * sizeof(u64);
}

static u64 *element_bits(struct shmgc_type *type)
{
	return type->bits + shmgc_bitmap_words(type->size);
}

static unsigned int hash_of(const char *name, u32 version)
{
	return full_name_hash(NULL, name, strlen(name)) + version;
}

static struct shmgc_type *find_locked(struct shmgc_heap *heap, const char *name, u32 version)
{
	struct shmgc_type *type;

	lockdep_assert_held(&heap->lock);
	hash_for_each_possible(table_of(heap)->by_name, type, link, hash_of(name, version)) {
		if (type->version == version && !strcmp(type->name, name))
			return type;
	}
	return NULL;
}

static bool copy_in(void *to, u64 from, size_t size)
{
	return !from || !copy_from_user(to, u64_to_user_ptr(from), size);
}

static bool copy_out(u64 to, const void *from, size_t size)
{
	return !to || !copy_to_user(u64_to_user_ptr(to), from, size);
}

/* Reads a definition into memory of the caller's own. */
static struct shmgc_type *read_type(const struct shmgc_ioc_type *arg)
{
	size_t head = sizeof(struct shmgc_type) + bitmap_bytes(arg->size) +
		      bitmap_bytes(arg->element_size);
	size_t bytes = head + arg->description_size + strlen(arg->name) + 1;
	struct shmgc_type *type = kvzalloc(bytes, SHMGC_GFP);
	struct shmgc_layout_spec spec;
	int err = -EFAULT;

	if (!type)
		return ERR_PTR(-ENOMEM);
	type->bytes = bytes;
	type->version = arg->version;
	type->description_size = arg->description_size;
	type->description = (char *)type + head;
	type->name = type->description + arg->description_size;
	memcpy(type->name, arg->name, strlen(arg->name));
	type->size = arg->size;
	type->element_size = arg->element_size;
	spec = spec_of(type);

	if (copy_in(type->bits, arg->refs, bitmap_bytes(arg->size)) &&
	    copy_in(element_bits(type), arg->element_refs, bitmap_bytes(arg->element_size)) &&
	    copy_in(type->description, arg->description, arg->description_size))
		err = shmgc_layout_spec_is_valid(&spec) ? 0 : -EINVAL;
	if (!err)
		return type;
	kvfree(type);
	return ERR_PTR(err);
}

static bool is_same(const struct shmgc_type *a, const struct shmgc_type *b)
{
	return a->bytes == b->bytes && a->description_size == b->description_size &&
	       a->size == b->size && a->element_size == b->element_size &&
	       !memcmp(a->bits, b->bits, a->bytes - sizeof(*a));
}

/* Adds a copy of @wanted, at the heap's expense. */
static struct shmgc_type *add_locked(struct shmgc_heap *heap, const struct shmgc_type *wanted)
{
	struct shmgc_type *type = shmgc_account_alloc(&heap->account, wanted->bytes);
	struct shmgc_layout_spec spec = spec_of(wanted);
	struct type_table *table = table_of(heap);
	int id;

	if (IS_ERR(type))
		return type;
	memcpy((void *)type, wanted, wanted->bytes);
	type->description = (char *)type + (wanted->description - (const char *)wanted);
	type->name = type->description + type->description_size;

	/* The collector cannot take a layout back, so what can fail comes first. */
	id = xa_insert(&table->by_id, table->count + 1, type, SHMGC_GFP) ?:
		     shmgc_gc_add_layout(heap->gc, &spec);
	if (id < 0) {
		xa_erase(&table->by_id, table->count + 1);
		shmgc_account_free(&heap->account, type, type->bytes);
		return ERR_PTR(id);
	}
	type->id = id;
	table->count++;
	hash_add(table->by_name, &type->link, hash_of(type->name, type->version));
	return type;
}

int shmgc_type_define(struct shmgc_heap *heap, struct shmgc_ioc_type *arg, bool may_create)
{
	struct shmgc_type *wanted, *type;
	int err = shmgc_name_check(arg->name);

	if (err)
		return err;
	if (arg->reserved || arg->size > SHMGC_TYPE_SIZE_MAX ||
	    arg->element_size > SHMGC_TYPE_SIZE_MAX ||
	    arg->description_size > SHMGC_TYPE_DESCRIPTION_MAX)
		return -EINVAL;
	wanted = read_type(arg);
	if (IS_ERR(wanted))
		return PTR_ERR(wanted);

	mutex_lock(&heap->lock);
	type = find_locked(heap, arg->name, arg->version);
	if (!type)
		type = may_create ? add_locked(heap, wanted) : ERR_PTR(-EROFS);
	mutex_unlock(&heap->lock);

	err = PTR_ERR_OR_ZERO(type);
	if (!err) {
		arg->id = type->id;
		err = is_same(type, wanted) ? 0 : -EEXIST;
	}
	kvfree(wanted);
	return err;
}

static struct shmgc_type *find(struct shmgc_heap *heap, const struct shmgc_ioc_type *arg)
{
	struct shmgc_type *type;

	mutex_lock(&heap->lock);
	if (arg->id)
		type = xa_load(&table_of(heap)->by_id, arg->id);
	else
		type = find_locked(heap, arg->name, arg->version);
	mutex_unlock(&heap->lock);
	return type;
}

int shmgc_ioctl_type_get(struct shmgc_heap *heap, void *data)
{
	struct shmgc_ioc_type *arg = data;
	int err = arg->id ? 0 : shmgc_name_check(arg->name);
	struct shmgc_type *type;

	if (err || arg->reserved)
		return err ?: -EINVAL;
	type = find(heap, arg);
	if (!type)
		return -ENOENT;
	if ((arg->refs && arg->size != type->size) ||
	    (arg->element_refs && arg->element_size != type->element_size))
		return -EINVAL;

	if (!copy_out(arg->refs, type->bits, bitmap_bytes(type->size)) ||
	    !copy_out(arg->element_refs, element_bits(type), bitmap_bytes(type->element_size)) ||
	    !copy_out(arg->description, type->description,
		      min(arg->description_size, type->description_size)))
		return -EFAULT;

	arg->id = type->id;
	arg->version = type->version;
	arg->size = type->size;
	arg->element_size = type->element_size;
	arg->description_size = type->description_size;
	strscpy_pad(arg->name, type->name, sizeof(arg->name));
	return 0;
}

static int init_heap(struct shmgc_heap *heap)
{
	hash_init(table_of(heap)->by_name);
	xa_init_flags(&table_of(heap)->by_id, XA_FLAGS_ACCOUNT);
	return 0;
}

static void destroy_heap(struct shmgc_heap *heap)
{
	struct type_table *table = table_of(heap);
	struct shmgc_type *type;
	unsigned long id;

	xa_for_each(&table->by_id, id, type)
		shmgc_account_free(&heap->account, type, type->bytes);
	xa_destroy(&table->by_id);
}

struct shmgc_service shmgc_type_service = {
	.heap_size = sizeof(struct type_table),
	.init_heap = init_heap,
	.destroy_heap = destroy_heap,
};
