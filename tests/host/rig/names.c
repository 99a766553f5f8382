// SPDX-License-Identifier: MIT
/* A heap's types and roots, found by linear search. A heap has one client at a time. */
#include "rig.h"

struct rig_type {
	struct shmgc_ioc_type request;
	struct shmgc_layout_spec layout;
	char description[];
};

static size_t bitmap_bytes(u32 size)
{
	return shmgc_bitmap_words(size) * sizeof(u64);
}

static void copy_if_both(void *to, const void *from, size_t size)
{
	if (to && from)
		memcpy(to, from, size);
}

static void free_type(struct rig_type *type)
{
	if (type)
		free((void *)type->layout.bits);
	free(type);
}

static struct rig_type *make_type(const struct shmgc_ioc_type *request)
{
	struct rig_type *type = malloc(sizeof(*type) + request->description_size);
	u64 *bits = calloc(1,
			   bitmap_bytes(request->size) + bitmap_bytes(request->element_size) + 1);

	if (!type || !bits) {
		free(type);
		free(bits);
		return NULL;
	}
	type->request = *request;
	type->layout = (struct shmgc_layout_spec){ request->size, request->element_size, bits };
	copy_if_both(type->description, (void *)request->description, request->description_size);
	copy_if_both(bits, (void *)request->refs, bitmap_bytes(request->size));
	copy_if_both(bits + shmgc_bitmap_words(request->size), (void *)request->element_refs,
		     bitmap_bytes(request->element_size));
	return type;
}

static struct rig_type *find_type(struct rig_heap *heap, const struct shmgc_ioc_type *request)
{
	for (u32 i = 0; i < heap->nr_types; i++) {
		const struct shmgc_ioc_type *known = &heap->types[i]->request;

		if (known->version == request->version && !strcmp(known->name, request->name))
			return heap->types[i];
	}
	return NULL;
}

static bool same_type(const struct rig_type *a, const struct rig_type *b)
{
	u32 size = a->layout.size, element_size = a->layout.element_size;

	return size == b->layout.size && element_size == b->layout.element_size &&
	       !memcmp(a->layout.bits, b->layout.bits,
		       bitmap_bytes(size) + bitmap_bytes(element_size)) &&
	       a->request.description_size == b->request.description_size &&
	       !memcmp(a->description, b->description, a->request.description_size);
}

static int add_type(struct rig_heap *heap, struct rig_type *type)
{
	struct rig_type **types = reallocarray(heap->types, heap->nr_types + 1, sizeof(*types));
	int id;

	if (!types)
		return -ENOMEM;
	heap->types = types;
	id = shmgc_gc_add_layout(heap->gc, &type->layout);
	if (id < 0)
		return id;
	type->request.id = id;
	types[heap->nr_types++] = type;
	return 0;
}

static int define_type(struct rig_heap *heap, bool writable, struct shmgc_ioc_type *request)
{
	struct rig_type *type = make_type(request), *known = find_type(heap, request);
	int err = !type ? -ENOMEM : shmgc_layout_spec_is_valid(&type->layout) ? 0 : -EINVAL;

	if (!err && known) {
		request->id = known->request.id;
		err = same_type(type, known) ? 0 : -EEXIST;
	} else if (!err) {
		err = writable ? add_type(heap, type) : -EROFS;
		request->id = type->request.id;
	}
	if (err || known)
		free_type(type);
	return err;
}

static int get_type(struct rig_heap *heap, struct shmgc_ioc_type *request)
{
	const struct shmgc_layout_spec *layout;
	const struct rig_type *type = NULL;

	if (request->id <= heap->nr_types)
		type = request->id ? heap->types[request->id - 1] : find_type(heap, request);
	if (!type)
		return -ENOENT;

	layout = &type->layout;
	copy_if_both((void *)request->description, type->description,
		     min(request->description_size, type->request.description_size));
	copy_if_both((void *)request->refs, layout->bits, bitmap_bytes(layout->size));
	copy_if_both((void *)request->element_refs, layout->bits + shmgc_bitmap_words(layout->size),
		     bitmap_bytes(layout->element_size));
	request->id = type->request.id;
	request->version = type->request.version;
	request->size = layout->size;
	request->element_size = layout->element_size;
	request->description_size = type->request.description_size;
	memcpy(request->name, type->request.name, sizeof(request->name));
	return 0;
}

static struct rig_root *find_root(struct rig_heap *heap, const char *name)
{
	for (u32 i = 0; i < heap->nr_entries; i++) {
		if (heap->roots[i].name && !strcmp(heap->roots[i].name, name))
			return &heap->roots[i];
	}
	return NULL;
}

static int create_root(struct rig_heap *heap, struct shmgc_ioc_root *request)
{
	u32 index = 0;

	while (index < SHMGC_ROOTS_MAX && (heap->roots[index].name || heap->roots[index].open))
		index++;
	if (index == SHMGC_ROOTS_MAX)
		return -ENOSPC;
	heap->roots[index].name = strdup(request->name);
	if (!heap->roots[index].name)
		return -ENOMEM;
	heap->roots[index].open = true;
	request->index = index;

	shmgc_gate_enter_nofail(heap->gc);
	heap->nr_entries = max(heap->nr_entries, index + 1);
	shmgc_gc_set_roots(heap->gc, heap->entries, heap->nr_entries);
	shmgc_gate_leave(heap->gc);
	return 0;
}

static int open_root(struct rig_heap *heap, bool writable, struct shmgc_ioc_root *request)
{
	struct rig_root *root = find_root(heap, request->name);

	if (!root && !(request->flags & SHMGC_OPEN_CREATE))
		return -ENOENT;
	if (!root)
		return writable ? create_root(heap, request) : -EROFS;
	if (request->flags & SHMGC_OPEN_EXCLUSIVE)
		return -EEXIST;
	root->open = true;
	request->index = root - heap->roots;
	return 0;
}

static void clear_if_unused(struct rig_heap *heap, struct rig_root *root)
{
	if (root->name || root->open)
		return;
	shmgc_gate_enter_nofail(heap->gc);
	heap->entries[root - heap->roots] = (struct shmgc_root_entry){};
	shmgc_gc_note_garbage(heap->gc);
	shmgc_gate_leave(heap->gc);
}

static int close_root(struct rig_heap *heap, u32 index)
{
	heap->roots[index].open = false;
	clear_if_unused(heap, &heap->roots[index]);
	return 0;
}

static int unlink_root(struct rig_heap *heap, const struct shmgc_ioc_root *request)
{
	struct rig_root *root = find_root(heap, request->name);

	if (!root)
		return -ENOENT;
	free(root->name);
	root->name = NULL;
	clear_if_unused(heap, root);
	return 0;
}

static int next_root(struct rig_heap *heap, struct shmgc_ioc_root *request)
{
	for (; request->index < heap->nr_entries; request->index++) {
		if (heap->roots[request->index].name) {
			strcpy(request->name, heap->roots[request->index].name);
			return 0;
		}
	}
	return -ENOENT;
}

static int dispatch(struct rig_heap *heap, bool writable, unsigned long request, void *argument)
{
	switch (request) {
	case SHMGC_IOC_TYPE_DEFINE:
		return define_type(heap, writable, argument);
	case SHMGC_IOC_TYPE_GET:
		return get_type(heap, argument);
	case SHMGC_IOC_ROOT_OPEN:
		return open_root(heap, writable, argument);
	case SHMGC_IOC_ROOT_CLOSE:
		return close_root(heap, ((struct shmgc_ioc_index *)argument)->index);
	case SHMGC_IOC_ROOT_UNLINK:
		return writable ? unlink_root(heap, argument) : -EROFS;
	case SHMGC_IOC_ROOT_NEXT:
		return next_root(heap, argument);
	default:
		return -ENOTTY;
	}
}

int rig_names_ioctl(struct rig_heap *heap, bool writable, unsigned long request, void *argument)
{
	int err;

	mutex_lock(&heap->lock);
	err = dispatch(heap, writable, request, argument);
	mutex_unlock(&heap->lock);
	return err;
}

void rig_roots_close_all(struct rig_heap *heap)
{
	mutex_lock(&heap->lock);
	for (u32 i = 0; i < heap->nr_entries; i++)
		close_root(heap, i);
	mutex_unlock(&heap->lock);
}

void rig_names_free(struct rig_heap *heap)
{
	for (u32 i = 0; i < heap->nr_entries; i++)
		free(heap->roots[i].name);
	for (u32 i = 0; i < heap->nr_types; i++)
		free_type(heap->types[i]);
	free(heap->types);
}
