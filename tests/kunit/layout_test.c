// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "gc/heap/layout.h"

/* Each word of @refs is repeated as far as its part reaches. */
struct shape {
	u32 size;
	u64 refs;
	u32 element_size;
	u64 element_refs;
};

static u64 *fill_bitmap(u64 *bits, u32 size, u64 refs)
{
	size_t words = shmgc_bitmap_words(size);

	memset64(bits, refs, words);
	return bits + words;
}

static struct shmgc_layout *new_layout(struct kunit *test, const struct shape *shape)
{
	size_t bytes = shmgc_layout_bytes(shape->size, shape->element_size);
	struct shmgc_layout *layout = kunit_kzalloc(test, bytes, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, layout);
	layout->size = shape->size;
	layout->element_size = shape->element_size;
	fill_bitmap(fill_bitmap(layout->bits, shape->size, shape->refs), shape->element_size,
		    shape->element_refs);
	return layout;
}

static void impossible_layouts_are_refused(struct kunit *test)
{
	static const struct shape bad[] = {
		{ 8, 0x2 },
		{ 15, 0x2 },
		{ 65 * 8, 0x3 },
		{ 0, 0, 16, 0x4 },
		{ 0, 0, 12, 0x1 },
		{ 4, 0, 8, 0x1 },
		{ SHMGC_TYPE_SIZE_MAX + 1 },
		{ 0, 0, SHMGC_TYPE_SIZE_MAX + 1 },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_EQ_MSG(test, shmgc_layout_finish(new_layout(test, &bad[i])), -EINVAL,
				    "shape %zu", i);
}

static void sizes_round_up_and_do_not_overflow(struct kunit *test)
{
	static const struct {
		struct shape shape;
		u64 length;
		u64 words;
	} sizes[] = {
		{ { 0 }, 0, 1 },
		{ { 8 }, SHMGC_LENGTH_MAX, 1 },
		{ { 9 }, 0, 2 },
		{ { 0, 0, 1 }, 0, 1 },
		{ { 4, 0, 3 }, 4, 2 },
		{ { 4, 0, 3 }, 5, 3 },
		{ { 8, 0, 8 }, BIT_ULL(32), BIT_ULL(32) + 1 },
		{ { SHMGC_TYPE_SIZE_MAX, 0, SHMGC_TYPE_SIZE_MAX }, SHMGC_LENGTH_MAX, BIT_ULL(57) },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct shmgc_layout *layout = new_layout(test, &sizes[i].shape);
		u64 header = SHMGC_HEADER(SHMGC_TYPE_MASK, sizes[i].length);

		KUNIT_ASSERT_EQ(test, shmgc_layout_finish(layout), 0);
		KUNIT_EXPECT_EQ_MSG(test, shmgc_layout_words(layout, header), sizes[i].words,
				    "size %zu", i);
	}
}

static bool is_ref(const struct shape *shape, s64 word, s64 words)
{
	s64 fixed = shape->size / 8;

	if (word < 0 || word >= words)
		return false;
	if (word < fixed)
		return shape->refs >> word % 64 & 1;
	return shape->element_refs &&
	       shape->element_refs >> (word - fixed) % (shape->element_size / 8) % 64 & 1;
}

static void check_window(struct kunit *test, const struct shape *shape,
			 const struct shmgc_layout *layout, s64 first, u64 words)
{
	u64 expected = 0;
	int i;

	for (i = 0; i < 64; i++)
		expected |= (u64)is_ref(shape, first + i, words) << i;
	KUNIT_ASSERT_EQ_MSG(test, shmgc_layout_window(layout, first, words), expected,
			    "sizes %u and %u, from %lld of %llu", shape->size, shape->element_size,
			    first, words);
}

static void windows_show_every_reference(struct kunit *test)
{
	static const struct shape shapes[] = {
		{ 24 },
		{ 32, 0xa },
		{ 12, 0x1, 1 },
		{ 0, 0, 8, 0x1 },
		{ 16, 0x1, 16, 0x3 },
		{ 8, 0, 24, 0x5 },
		{ 63 * 8, BIT_ULL(62), 56, 0x41 },
		{ 128 * 8, 0x8000000000000101, 128 * 8, 0xc000000000000001 },
	};
	static const u64 lengths[] = { 0, 1, 21, 64, 65, BIT_ULL(33) };
	const struct shape *shape;
	size_t i;
	s64 first;

	for (shape = shapes; shape < shapes + ARRAY_SIZE(shapes); shape++) {
		struct shmgc_layout *layout = new_layout(test, shape);

		KUNIT_ASSERT_EQ(test, shmgc_layout_finish(layout), 0);
		KUNIT_EXPECT_EQ(test, layout->has_refs, shape->refs || shape->element_refs);
		for (i = 0; i < ARRAY_SIZE(lengths); i++) {
			u64 words = shmgc_layout_words(layout, SHMGC_HEADER(1, lengths[i]));

			for (first = -64; first <= 130; first++)
				check_window(test, shape, layout, first, words);
			for (first = max_t(s64, words - 65, 0); first <= words; first++)
				check_window(test, shape, layout, first, words);
		}
	}
}

static struct kunit_case layout_cases[] = { KUNIT_CASE(impossible_layouts_are_refused),
					    KUNIT_CASE(sizes_round_up_and_do_not_overflow),
					    KUNIT_CASE(windows_show_every_reference),
					    {} };

static struct kunit_suite layout_suite = { .name = "shmgc_layout", .test_cases = layout_cases };

kunit_test_suite(layout_suite);
