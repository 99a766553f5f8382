// SPDX-License-Identifier: MIT
/* Defining, finding and describing types. */
#include <sys/ioctl.h>

#include "api.h"

struct everything {
	int8_t i8;
	uint8_t u8;
	int16_t i16;
	uint16_t u16;
	bool flag;
	int32_t i32;
	uint32_t u32;
	float f32;
	char raw[12];
	int64_t i64;
	uint64_t u64;
	double f64;
	void *children[3];
	struct {
		int hits;
		void *key;
	} rows[];
};

static const struct shmgc_type_spec *const everything =
	SHMGC_ARRAY_TYPE(struct everything, rows, SHMGC_REF(rows[0].key), SHMGC_I32(rows[0].hits),
			 SHMGC_I8(i8), SHMGC_U8(u8), SHMGC_I16(i16), SHMGC_U16(u16),
			 SHMGC_BOOL(flag), SHMGC_I32(i32), SHMGC_U32(u32), SHMGC_F32(f32),
			 SHMGC_BYTES(raw), SHMGC_I64(i64), SHMGC_U64(u64), SHMGC_F64(f64),
			 SHMGC_ARRAY(SHMGC_KIND_REF, children));

static shmgc_heap *another_view(shmgc_heap *heap)
{
	return MUST(shmgc_open_fd(shmgc_export_fd(heap, SHMGC_READ_ONLY), SHMGC_NO_ATTACH));
}

static void others_read_every_field(void)
{
	shmgc_heap *heap = new_heap(MIB), *view = another_view(heap);
	shmgc_type defined = MUST(shmgc_define(heap, everything));
	shmgc_type found = MUST(shmgc_type_find(view, "struct everything", 0));
	const struct shmgc_type_spec *spec = shmgc_type_describe(found);
	size_t count = 0;

	CHECK(found == shmgc_type_by_id(view, shmgc_type_id(defined)));
	CHECK_EQ(spec->size, offsetof(struct everything, rows));
	CHECK_EQ(spec->element_size, 16);
	CHECK(!strcmp(spec->array_name, "rows"));
	for (const struct shmgc_field *given = everything->fields; given->name; given++, count++) {
		const struct shmgc_field *field = MUST(shmgc_type_field(found, given->name));

		CHECK(field->kind == given->kind && field->offset == given->offset);
		CHECK(field->size == given->size && field->count == given->count);
	}
	CHECK(count == 15 && !spec->fields[count].name);
	for (size_t i = 1; i < count; i++)
		CHECK_OP(spec->fields[i - 1].offset, <, spec->fields[i].offset);
	CHECK_EQ(shmgc_type_field(found, "children")->count, 3);
	CHECK_EQ(shmgc_type_field(found, "rows[0].key")->offset, spec->size + 8);
	CHECK_REFUSED(!shmgc_type_field(found, "i7"), ENOENT, "*no field \"i7\"");
}

static void a_type_has_one_address(void)
{
	shmgc_heap *heap = new_heap(MIB);
	shmgc_type type = node_type(heap);

	CHECK(type ==
	      shmgc_define(heap, SHMGC_TYPE(struct node, SHMGC_I64(value), SHMGC_REF(next))));
	CHECK(type == shmgc_type_find(heap, "struct node", 0));
	CHECK(type == shmgc_type_by_id(heap, 1));
	CHECK_REFUSED(!shmgc_type_find(heap, "struct node", 1), ENOENT, "*\"node\" version 1*");
	CHECK_ERRNO(!shmgc_type_by_id(heap, 0), ENOENT);
	CHECK_ERRNO(!shmgc_type_by_id(heap, 2), ENOENT);
	CHECK_ERRNO(!shmgc_type_by_id(heap, 0x10001), ENOENT);
}

static void many_types_keep_their_ids(void)
{
	struct shmgc_type_spec spec = *SHMGC_TYPE(struct node, SHMGC_REF(next));
	shmgc_heap *heap = new_heap(MIB);

	for (spec.version = 1; spec.version <= 600; spec.version++)
		CHECK_EQ(shmgc_type_id(MUST(shmgc_define(heap, &spec))), spec.version);
	for (uint32_t id = 1; id <= 600; id++)
		CHECK_EQ(shmgc_type_describe(shmgc_type_by_id(heap, id))->version, id);
}

static void a_mismatch_names_the_field(void)
{
	struct longer {
		struct node *next;
		long value, more;
	};
	shmgc_heap *heap = new_heap(MIB);

	node_type(heap);
	CHECK_REFUSED(!shmgc_define(heap,
				    SHMGC_TYPE(struct node, SHMGC_REF(next), SHMGC_F64(value))),
		      EEXIST, "*field \"value\" is F64 * here and I64 * in the heap*");
	CHECK_REFUSED(!shmgc_define(heap, SHMGC_TYPE(struct node, SHMGC_I64(value))), EEXIST,
		      "*field \"next\" is missing here and REF*");
	CHECK_REFUSED(!shmgc_define(heap, SHMGC_NAMED_TYPE("struct node", 0, struct longer,
							   SHMGC_REF(next), SHMGC_I64(value))),
		      EEXIST, "*size is 24 here and 16 in the heap*");
}

static void versions_are_told_apart(void)
{
	shmgc_heap *heap = new_heap(MIB);
	shmgc_type old = node_type(heap);
	shmgc_type new = MUST(shmgc_define(heap, SHMGC_NAMED_TYPE("struct node", 1, struct node)));

	SHMGC_SCOPE(t, heap);
	void *object = MUST(shmgc_new(t, new));

	CHECK(shmgc_cast(object, new) == object && !shmgc_cast(object, old));
	CHECK(!shmgc_is(NULL, new) && !shmgc_is((void *)7, new) && !shmgc_is(object, NULL));
	CHECK_EQ(shmgc_type_id_of(object), shmgc_type_id(new));
}

static void bad_layouts_are_refused(void)
{
	struct __attribute__((packed)) odd {
		char first;
		void *ref;
	};
	struct big {
		char bytes[SHMGC_TYPE_SIZE_MAX + 1];
	};
	struct shmgc_type_spec spec = *SHMGC_TYPE(struct node, SHMGC_I64(value));
	shmgc_heap *heap = new_heap(MIB);

	CHECK_REFUSED(!shmgc_define(heap, SHMGC_TYPE(struct node, SHMGC_I32(value))), EINVAL,
		      "field \"value\" of type \"node\" has another size*");
	CHECK_REFUSED(!shmgc_define(heap,
				    SHMGC_TYPE(struct node, SHMGC_REF(next), SHMGC_BYTES(next))),
		      EINVAL, "*\"next\"*overlaps*");
	CHECK_REFUSED(!shmgc_define(heap, SHMGC_TYPE(struct odd, SHMGC_REF(ref))), EINVAL,
		      "*\"ref\"*not aligned*");
	CHECK_REFUSED(!shmgc_define(heap, SHMGC_TYPE(struct big)), EINVAL, "*trailing array*");
	spec.size = 8;
	CHECK_REFUSED(!shmgc_define(heap, &spec), EINVAL, "*\"value\"*outside*");
	spec.struct_size = 0;
	CHECK_REFUSED(!shmgc_define(heap, &spec), EINVAL, "*struct_size*");
	CHECK_ERRNO(!shmgc_type_by_id(heap, 1), ENOENT);
}

static void readers_only_repeat(void)
{
	shmgc_heap *heap = new_heap(MIB);
	shmgc_type type = node_type(heap);

	CHECK(!shmgc_make_read_only(heap));
	CHECK(node_type(heap) == type);
	CHECK_REFUSED(!shmgc_define(heap, everything), EROFS, "*\"everything\"*read-only*");
}

/* Defines a 16-byte type without the library, and counts the fields that the library accepts. */
static size_t fields_accepted(shmgc_heap *heap, int fd, const void *description, size_t size,
			      uint64_t refs)
{
	static uint32_t version;
	struct shmgc_ioc_type raw = { .name = "raw",
				      .version = version++,
				      .size = 16,
				      .refs = (uintptr_t)&refs,
				      .description = (uintptr_t)description,
				      .description_size = size };
	const struct shmgc_field *fields;
	size_t count;

	CHECK(!ioctl(fd, SHMGC_IOC_TYPE_DEFINE, &raw));
	fields = shmgc_type_describe(MUST(shmgc_type_by_id(heap, raw.id)))->fields;
	for (count = 0; fields[count].name; count++) {
		CHECK_OP((uint64_t)fields[count].offset + fields[count].size, <=, 16);
		CHECK(fields[count].kind != SHMGC_KIND_REF ||
		      (refs >> fields[count].offset / 8 & 1));
	}
	return count;
}

static void false_descriptions_are_ignored(void)
{
	shmgc_heap *heap = new_heap(MIB);
	char good[128], changed[sizeof(good)];
	struct shmgc_ioc_type get = { .id = shmgc_type_id(node_type(heap)),
				      .description = (uintptr_t)good,
				      .description_size = sizeof(good) };
	int fd = shmgc_export_fd(heap, 0);

	CHECK(!ioctl(fd, SHMGC_IOC_TYPE_GET, &get));
	CHECK_EQ(fields_accepted(heap, fd, good, get.description_size, 1), 2);
	CHECK_EQ(fields_accepted(heap, fd, good, get.description_size, 2), 0);
	for (size_t size = 0; size < get.description_size; size++)
		CHECK_EQ(fields_accepted(heap, fd, good, size, 1), 0);
	for (size_t bit = 0; bit < get.description_size * 8; bit++) {
		memcpy(changed, good, sizeof(good));
		changed[bit / 8] ^= 1 << bit % 8;
		fields_accepted(heap, fd, changed, get.description_size, 1);
	}
}

static void keywords_are_no_part_of_a_name(void)
{
	static const char *const names[] = { "node", "struct node", "union node", "class node" };
	struct shmgc_type_spec spec = *SHMGC_TYPE(struct node, SHMGC_REF(next), SHMGC_I64(value));
	shmgc_heap *heap = new_heap(MIB);
	shmgc_type type = node_type(heap);

	CHECK(!strcmp(shmgc_type_describe(type)->name, "node"));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		spec.name = names[i];
		CHECK_EQ(shmgc_define(heap, &spec), type);
		CHECK_EQ(shmgc_type_find(heap, names[i], 0), type);
		CHECK(shmgc_type_find(another_view(heap), names[i], 0));
	}
	spec.name = "structure";
	CHECK(!strcmp(shmgc_type_describe(MUST(shmgc_define(heap, &spec)))->name, "structure"));
	CHECK_ERRNO(!shmgc_type_find(heap, "struct ", 0), EINVAL);
}

static const struct test_case cases[] = {
	TEST(others_read_every_field),
	TEST(a_type_has_one_address),
	TEST(many_types_keep_their_ids),
	TEST(a_mismatch_names_the_field),
	TEST(versions_are_told_apart),
	TEST(bad_layouts_are_refused),
	TEST(readers_only_repeat),
	MODULE_TEST(false_descriptions_are_ignored, "raw ioctls"),
	TEST(keywords_are_no_part_of_a_name),
};

TEST_MAIN(cases)
