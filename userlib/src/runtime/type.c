// SPDX-License-Identifier: MIT
/* Defining types, and this process's copies of them. Readers take no lock. */
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/pages.h"
#include "base/sized.h"
#include "base/tools.h"
#include "core/explain.h"
#include "core/heap.h"
#include "core/lock.h"
#include "runtime/description.h"
#include "runtime/layout.h"
#include "runtime/type.h"

#define TYPE_PAGE_BYTES (SHMGC__TYPE_PAGE * sizeof(struct shmgc__type *))

static const struct shmgc_field no_fields[1];

static void forget_fields(struct shmgc__type *type)
{
	if (type->spec.fields != no_fields)
		free((void *)type->spec.fields);
	type->spec.fields = no_fields;
	type->spec.array_name = NULL;
}

static void free_type(struct shmgc__type *type)
{
	forget_fields(type);
	free(type->refs.fixed);
	free(type->description);
	free(type);
}

void shmgc__types_free(shmgc_heap *heap)
{
	while (heap->newest_type) {
		struct shmgc__type *type = heap->newest_type;

		heap->newest_type = type->older;
		free_type(type);
	}
	for (size_t page = 0; page <= SHMGC_TYPE_MASK / SHMGC__TYPE_PAGE; page++)
		shmgc__pages_free(heap->types[page], TYPE_PAGE_BYTES);
}

/* Takes the fields from the description only if they agree with what the collector goes by. */
static int read_fields(struct shmgc__type *type, uint32_t description_size)
{
	const struct shmgc_field *culprit;
	struct shmgc__ref_maps claimed;
	int decoded;

	if (shmgc__ref_maps_init(&claimed, &type->spec))
		return -1;
	type->has_refs = !shmgc__ref_maps_equal(&claimed, &type->refs, &type->spec);
	decoded = shmgc__description_decode(&type->spec, type->description, description_size);
	if (shmgc__layout_fault(&type->spec, true, &culprit))
		forget_fields(type);
	shmgc__ref_maps_fill(&claimed, &type->spec);
	/* Only shmgc_weak_get() can tell whether such a field may be followed. */
	if (type->is_weak || !shmgc__ref_maps_equal(&claimed, &type->refs, &type->spec))
		forget_fields(type);
	free(claimed.fixed);
	return decoded < 0 ? -1 : 0;
}

/* @request has the answer to a first SHMGC_IOC_TYPE_GET, which gave the sizes. */
static int read_type(struct shmgc__type *type, struct shmgc_ioc_type *request)
{
	uint32_t description_size = request->description_size;

	memcpy(type->name, request->name, SHMGC_NAME_SIZE - 1);
	type->is_weak = !strcmp(type->name, SHMGC_WEAK_TYPE_NAME);
	type->info.header = SHMGC_HEADER(request->id, 0);
	type->info.size = request->size;
	type->info.element_size = request->element_size;
	type->info.bytes = SHMGC_HEADER_SIZE + shmgc__payload_size(&type->info, 0);
	type->spec = (struct shmgc_type_spec){
		.struct_size = sizeof(type->spec),
		.name = type->name,
		.fields = no_fields,
		.version = request->version,
		.size = request->size,
		.element_size = request->element_size,
	};
	type->description = calloc(1, description_size + 1);
	type->description_size = description_size;
	if (!type->description || shmgc__ref_maps_init(&type->refs, &type->spec))
		return shmgc__fail_no_memory();
	request->description = (uintptr_t)type->description;
	request->refs = (uintptr_t)type->refs.fixed;
	request->element_refs = (uintptr_t)type->refs.element;
	if (shmgc__ioctl(&type->heap->fd, SHMGC_IOC_TYPE_GET, request))
		return shmgc__fail_errno(type->heap, "read type \"%s\"", type->name);
	return read_fields(type, description_size);
}

static struct shmgc__type *cached(shmgc_heap *heap, uint32_t id)
{
	struct shmgc__type **page;

	page = __atomic_load_n(&heap->types[id / SHMGC__TYPE_PAGE], __ATOMIC_ACQUIRE);
	return page ? shmgc_load(&page[id % SHMGC__TYPE_PAGE]) : NULL;
}

/* Returns the table's entry for the type, which is another thread's if that came first. */
static struct shmgc__type *publish_locked(shmgc_heap *heap, struct shmgc__type *type)
{
	uint32_t id = shmgc_type_id(&type->info);
	struct shmgc__type **page = heap->types[id / SHMGC__TYPE_PAGE];

	if (!page) {
		page = shmgc__pages_alloc(TYPE_PAGE_BYTES);
		if (!page) {
			shmgc__fail_no_memory();
			return NULL;
		}
		__atomic_store_n(&heap->types[id / SHMGC__TYPE_PAGE], page, __ATOMIC_RELEASE);
	}
	if (!page[id % SHMGC__TYPE_PAGE]) {
		type->older = heap->newest_type;
		shmgc__will_publish();
		__atomic_store_n(&heap->newest_type, type, __ATOMIC_RELEASE);
		__atomic_store_n(&page[id % SHMGC__TYPE_PAGE], type, __ATOMIC_RELEASE);
	}
	return page[id % SHMGC__TYPE_PAGE];
}

static shmgc_type load(shmgc_heap *heap, struct shmgc_ioc_type *request)
{
	struct shmgc__type *type, *published = NULL;

	if (shmgc__ioctl(&heap->fd, SHMGC_IOC_TYPE_GET, request)) {
		if (request->id)
			shmgc__fail_errno(heap, "find type %u", request->id);
		else
			shmgc__fail_errno(heap, "find type \"%s\" version %u", request->name,
					  request->version);
		return NULL;
	}
	type = calloc(1, sizeof(*type));
	if (!type) {
		shmgc__fail_no_memory();
		return NULL;
	}
	type->heap = heap;
	if (!read_type(type, request)) {
		shmgc__reserve_message();
		shmgc__lock(&heap->lock);
		published = publish_locked(heap, type);
		shmgc__unlock(&heap->lock);
	}
	if (published != type)
		free_type(type);
	return published ? &published->info : NULL;
}

static __attribute__((__noinline__)) shmgc_type load_by_id(shmgc_heap *heap, uint32_t id)
{
	if (!heap)
		shmgc__fail_null("heap");
	else if (!id || id > SHMGC_TYPE_MASK)
		shmgc__fail(ENOENT, "no type has the id %u", id);
	else
		return load(heap, &(struct shmgc_ioc_type){ .id = id });
	return NULL;
}

shmgc_type shmgc_type_by_id(shmgc_heap *heap, uint32_t id)
{
	struct shmgc__type *type = likely(heap && id <= SHMGC_TYPE_MASK) ? cached(heap, id) : NULL;

	return likely(type) ? &type->info : load_by_id(heap, id);
}

static size_t keyword_length(const char *name)
{
	static const char *const keywords[] = { "struct ", "union ", "class ", NULL };

	for (const char *const *keyword = keywords; *keyword; keyword++) {
		if (!strncmp(name, *keyword, strlen(*keyword)))
			return strlen(*keyword);
	}
	return 0;
}

/* The same type is "struct node" in C, and "node" in C++ or behind a typedef. */
static int copy_type_name(char to[SHMGC_NAME_SIZE], const char *name)
{
	while (name && keyword_length(name))
		name += keyword_length(name);
	return shmgc__copy_name(to, name, "type");
}

shmgc_type shmgc_type_find(shmgc_heap *heap, const char *name, uint32_t version)
{
	struct shmgc_ioc_type request = { .version = version };
	struct shmgc__type *type;

	if (heap ? copy_type_name(request.name, name) : shmgc__fail_null("heap"))
		return NULL;
	type = shmgc_load(&heap->newest_type);
	while (type && (type->spec.version != version || strcmp(type->name, request.name)))
		type = type->older;
	return type ? &type->info : load(heap, &request);
}

static int check_spec(const struct shmgc_type_spec *spec)
{
	const struct shmgc_field *culprit;
	const char *fault;

	if (spec->version > UINT32_MAX)
		return shmgc__fail(EINVAL, "the version of type \"%s\" needs more than 32 bits",
				   spec->name);
	if (spec->size > SHMGC_TYPE_SIZE_MAX || spec->element_size > SHMGC_TYPE_SIZE_MAX)
		return shmgc__fail(
			EINVAL,
			"type \"%s\" or its element is larger than %u bytes; put the bulk in a trailing array",
			spec->name, SHMGC_TYPE_SIZE_MAX);
	fault = shmgc__layout_fault(spec, false, &culprit);
	if (fault)
		return shmgc__fail(EINVAL, "field \"%s\" of type \"%s\" %s", culprit->name,
				   spec->name, fault);
	return 0;
}

static int fail_define(shmgc_heap *heap, const struct shmgc_type_spec *spec, uint32_t id)
{
	shmgc_type existing;

	if (errno != EEXIST)
		return shmgc__fail_errno(heap, "define type \"%s\"", spec->name);
	existing = shmgc_type_by_id(heap, id);
	return existing ? shmgc__fail_mismatch(spec, shmgc_type_describe(existing)) : -1;
}

static int define(shmgc_heap *heap, const struct shmgc_type_spec *spec,
		  struct shmgc_ioc_type *request)
{
	struct shmgc__ref_maps refs;
	char *description;
	int result = -1;

	if (check_spec(spec) || shmgc__ref_maps_init(&refs, spec))
		return -1;
	shmgc__ref_maps_fill(&refs, spec);
	description = shmgc__description_encode(spec, &request->description_size);
	if (description) {
		request->version = spec->version;
		request->size = spec->size;
		request->element_size = spec->element_size;
		request->refs = (uintptr_t)refs.fixed;
		request->element_refs = (uintptr_t)refs.element;
		request->description = (uintptr_t)description;
		result = shmgc__ioctl(&heap->fd, SHMGC_IOC_TYPE_DEFINE, request);
		if (result)
			fail_define(heap, spec, request->id);
	}
	free(description);
	free(refs.fixed);
	return result;
}

shmgc_type shmgc_define(shmgc_heap *heap, const struct shmgc_type_spec *given)
{
	struct shmgc_ioc_type request = {};
	struct shmgc_type_spec spec;
	int result;

	if (!heap || !given) {
		shmgc__fail_null(heap ? "type's spec" : "heap");
		return NULL;
	}
	if (shmgc__copy_in(&spec, sizeof(spec), offsetofend(struct shmgc_type_spec, element_size),
			   given, "struct shmgc_type_spec") ||
	    copy_type_name(request.name, spec.name))
		return NULL;
	spec.name = request.name;
	spec.fields = shmgc__fields_sorted(spec.fields);
	if (!spec.fields)
		return NULL;
	result = define(heap, &spec, &request);
	free((void *)spec.fields);
	return result ? NULL : shmgc_type_by_id(heap, request.id);
}

const struct shmgc_type_spec *shmgc_type_describe(shmgc_type type)
{
	if (type)
		return &shmgc__type_of(type)->spec;
	shmgc__fail_null("type");
	return NULL;
}

const struct shmgc_field *shmgc_type_field(shmgc_type type, const char *name)
{
	const struct shmgc_field *field;

	if (!type || !name) {
		shmgc__fail_null(type ? "field's name" : "type");
		return NULL;
	}
	field = shmgc__field_named(shmgc_type_describe(type), name);
	if (!field)
		shmgc__fail(ENOENT, "type \"%s\" has no field \"%s\"", shmgc__type_of(type)->name,
			    name);
	return field;
}
