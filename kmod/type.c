// SPDX-License-Identifier: GPL-2.0
/* A heap's types: a layout for the collector, and a description that only user space reads. */
#include <linux/stringhash.h>
#include <linux/uaccess.h>

#include "heap.h"

/* One allocation, immutable once it is in the table. The description and the name follow it. */
struct shmgc_type {
	struct hlist_node link;
	size_t bytes;
	u32 id;
	u32 version;
	u32 description_size;
	char *description;
	char *name;
	struct shmgc_layout layout;
};

static size_t bitmap_bytes(u32 size)
{
	return shmgc_bitmap_words(size) * sizeof(u64);
}

static u64 *element_bits(struct shmgc_type *type)
{
	return type->layout.bits + shmgc_bitmap_words(type->layout.size);
}

static unsigned int hash_of(const char *name, u32 version)
{
	return full_name_hash(NULL, name, strlen(name)) + version;
}

static struct shmgc_type *find_locked(struct shmgc_heap *heap, const char *name, u32 version)
{
	struct shmgc_type *type;

	lockdep_assert_held(&heap->lock);
	hash_for_each_possible(heap->types, type, link, hash_of(name, version)) {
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
	size_t head = offsetof(struct shmgc_type, layout) +
		      shmgc_layout_bytes(arg->size, arg->element_size);
	size_t bytes = head + arg->description_size + strlen(arg->name) + 1;
	struct shmgc_type *type = kvzalloc(bytes, SHMGC_GFP);
	int err = -EFAULT;

	if (!type)
		return ERR_PTR(-ENOMEM);
	type->bytes = bytes;
	type->version = arg->version;
	type->description_size = arg->description_size;
	type->description = (char *)type + head;
	type->name = type->description + arg->description_size;
	memcpy(type->name, arg->name, strlen(arg->name));
	type->layout.size = arg->size;
	type->layout.element_size = arg->element_size;

	if (copy_in(type->layout.bits, arg->refs, bitmap_bytes(arg->size)) &&
	    copy_in(element_bits(type), arg->element_refs, bitmap_bytes(arg->element_size)) &&
	    copy_in(type->description, arg->description, arg->description_size))
		err = shmgc_layout_finish(&type->layout);
	if (!err)
		return type;
	kvfree(type);
	return ERR_PTR(err);
}

static bool is_same(const struct shmgc_type *a, const struct shmgc_type *b)
{
	return a->bytes == b->bytes && a->description_size == b->description_size &&
	       !memcmp(&a->layout, &b->layout, a->bytes - offsetof(struct shmgc_type, layout));
}

/* Adds a copy of @wanted, at the heap's expense. */
static struct shmgc_type *add_locked(struct shmgc_heap *heap, const struct shmgc_type *wanted)
{
	struct shmgc_type *type = shmgc_account_alloc(&heap->account, wanted->bytes);
	int id;

	if (IS_ERR(type))
		return type;
	memcpy((void *)type, wanted, wanted->bytes);
	type->description = (char *)type + (wanted->description - (const char *)wanted);
	type->name = type->description + type->description_size;

	id = shmgc_gc_add_layout(&heap->gc, &type->layout);
	if (id < 0) {
		shmgc_account_free(&heap->account, type, type->bytes);
		return ERR_PTR(id);
	}
	type->id = id;
	hash_add(heap->types, &type->link, hash_of(type->name, type->version));
	return type;
}

int shmgc_ioctl_type_define(struct shmgc_call *call)
{
	struct shmgc_heap *heap = call->file->private_data;
	struct shmgc_ioc_type *arg = call->arg;
	struct shmgc_type *wanted, *type;
	int err = shmgc_check_name(arg->name);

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
		type = call->file->f_mode & FMODE_WRITE ? add_locked(heap, wanted) :
							  ERR_PTR(-EROFS);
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
	const struct shmgc_layout *layout;
	struct shmgc_type *type = NULL;

	mutex_lock(&heap->lock);
	if (!arg->id) {
		type = find_locked(heap, arg->name, arg->version);
	} else if (arg->id < heap->gc.nr_layouts) {
		layout = heap->gc.layouts[array_index_nospec(arg->id, heap->gc.nr_layouts)];
		type = container_of(layout, struct shmgc_type, layout);
	}
	mutex_unlock(&heap->lock);
	return type;
}

int shmgc_ioctl_type_get(struct shmgc_call *call)
{
	struct shmgc_ioc_type *arg = call->arg;
	int err = arg->id ? 0 : shmgc_check_name(arg->name);
	struct shmgc_type *type;

	if (err || arg->reserved)
		return err ?: -EINVAL;
	type = find(call->file->private_data, arg);
	if (!type)
		return -ENOENT;
	if ((arg->refs && arg->size != type->layout.size) ||
	    (arg->element_refs && arg->element_size != type->layout.element_size))
		return -EINVAL;

	if (!copy_out(arg->refs, type->layout.bits, bitmap_bytes(type->layout.size)) ||
	    !copy_out(arg->element_refs, element_bits(type),
		      bitmap_bytes(type->layout.element_size)) ||
	    !copy_out(arg->description, type->description,
		      min(arg->description_size, type->description_size)))
		return -EFAULT;

	arg->id = type->id;
	arg->version = type->version;
	arg->size = type->layout.size;
	arg->element_size = type->layout.element_size;
	arg->description_size = type->description_size;
	strscpy_pad(arg->name, type->name, sizeof(arg->name));
	return 0;
}

void shmgc_type_destroy_all(struct shmgc_heap *heap)
{
	struct shmgc_type *type;
	struct hlist_node *next;
	unsigned int bucket;

	hash_for_each_safe(heap->types, bucket, next, type, link)
		shmgc_account_free(&heap->account, type, type->bytes);
}
