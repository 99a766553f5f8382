// SPDX-License-Identifier: GPL-2.0
/* Biased tables, and the range check that they and the rest of the module rely on. */
#include <kunit/test.h>

#include "gc/util/table.h"

#define SHIFT 12
#define UNIT BIT_ULL(SHIFT)
#define COUNT 16
#define SIZE (COUNT * UNIT)
#define FALLBACK 0x5a

struct geometry {
	u64 first;
	unsigned int width;
};

/* The bias of the higher ones wraps, and the last ends with the address space. */
static const struct geometry geometries[] = {
	{ 0, 1 },	    { SZ_1G, 2 }, { BIT_ULL(46) + UNIT, 4 },
	{ BIT_ULL(63), 8 }, { -SIZE, 1 }, { -SIZE, 8 },
};

static void describe(const struct geometry *geometry, char *text)
{
	snprintf(text, KUNIT_PARAM_DESC_SIZE, "%u bytes at %#llx", geometry->width,
		 geometry->first);
}

KUNIT_ARRAY_PARAM(geometry, geometries, describe);

/* The elements are allocated to size, so that KASAN sees any step outside. */
static struct shmgc_table make_table(struct kunit *test)
{
	const struct geometry *geometry = test->param_value;
	struct shmgc_table table;
	void *elements;
	int err;

	err = shmgc_table_init(&table, geometry->first, SIZE, SHIFT, geometry->width, FALLBACK);
	KUNIT_ASSERT_EQ(test, err, 0);
	KUNIT_ASSERT_EQ(test, shmgc_table_bytes(&table), COUNT * geometry->width);
	elements = kunit_kzalloc(test, shmgc_table_bytes(&table), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, elements);
	shmgc_table_attach(&table, elements);
	KUNIT_ASSERT_PTR_EQ(test, shmgc_table_element(&table, 0), elements);
	return table;
}

/* The elements that do not hold the fallback. */
static u32 changed(const struct shmgc_table *table)
{
	u32 mask = 0, i;

	for (i = 0; i < COUNT; i++)
		mask |= (shmgc_table_get_index(table, i) != FALLBACK) << i;
	return mask;
}

static u64 unchecked_get(const struct shmgc_table *table, u64 address)
{
	switch (table->width) {
	case 1:
		return shmgc_table_at(table, u8, address);
	case 2:
		return shmgc_table_at(table, u16, address);
	case 4:
		return shmgc_table_at(table, u32, address);
	default:
		return shmgc_table_at(table, u64, address);
	}
}

static void indexes_and_addresses_agree(struct kunit *test)
{
	struct shmgc_table table = make_table(test);
	u64 mask = shmgc_low_bits(8 * table.width);
	size_t i;

	KUNIT_EXPECT_EQ(test, changed(&table), 0);
	for (i = 0; i < COUNT; i++) {
		if (i % 2)
			KUNIT_EXPECT_TRUE(test, shmgc_table_set_index(&table, i, ~i));
		else
			KUNIT_EXPECT_TRUE(test,
					  shmgc_table_set(&table, table.first + i * UNIT + i, ~i));
	}
	for (i = 0; i < COUNT; i++) {
		u64 first = table.first + i * UNIT, last = first + UNIT - 1;

		KUNIT_EXPECT_EQ(test, shmgc_table_first(&table, i), first);
		KUNIT_EXPECT_EQ(test, shmgc_table_last(&table, i), last);
		KUNIT_EXPECT_EQ(test, shmgc_table_index(&table, last), i);
		KUNIT_EXPECT_EQ(test, shmgc_table_get_index(&table, i), ~i & mask);
		KUNIT_EXPECT_EQ(test, shmgc_table_get(&table, first), ~i & mask);
		KUNIT_EXPECT_EQ(test, unchecked_get(&table, last), ~i & mask);
	}
}

static void outside_is_the_fallback(struct kunit *test)
{
	struct shmgc_table table = make_table(test);
	const u64 outside[] = { table.first - 1, table.first + SIZE, table.first ^ BIT_ULL(63) };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(outside); i++) {
		KUNIT_EXPECT_FALSE(test, shmgc_table_covers(&table, outside[i]));
		KUNIT_EXPECT_FALSE(test, shmgc_table_set(&table, outside[i], 1));
	}
	KUNIT_EXPECT_FALSE(test, shmgc_table_set_index(&table, COUNT, 1));
	KUNIT_EXPECT_FALSE(test, shmgc_table_set_index(&table, SIZE_MAX, 1));
	KUNIT_EXPECT_EQ(test, changed(&table), 0);

	KUNIT_EXPECT_TRUE(test, shmgc_table_fill(&table, table.first, SIZE, 1));
	for (i = 0; i < ARRAY_SIZE(outside); i++)
		KUNIT_EXPECT_EQ(test, shmgc_table_get(&table, outside[i]), FALLBACK);
	KUNIT_EXPECT_EQ(test, shmgc_table_get_index(&table, COUNT), FALLBACK);
}

static void fill_sets_what_the_range_touches(struct kunit *test)
{
	static const struct {
		u64 offset;
		u64 size;
		bool inside;
		u32 changed;
	} fills[] = {
		{ 0, SIZE, true, 0xffff },     { UNIT, UNIT, true, 0x0002 },
		{ UNIT - 1, 2, true, 0x0003 }, { 2 * UNIT + 1, 2 * UNIT, true, 0x001c },
		{ SIZE - 1, 1, true, 0x8000 }, { UNIT + 1, 0, true, 0 },
		{ 0, SIZE + 1, false, 0 },     { -1ULL, 2, false, 0 },
		{ SIZE, 1, false, 0 },	       { UNIT, U64_MAX, false, 0 },
		{ UNIT, -UNIT, false, 0 },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(fills); i++) {
		struct shmgc_table table = make_table(test);
		bool done = shmgc_table_fill(&table, table.first + fills[i].offset, fills[i].size,
					     7);

		KUNIT_EXPECT_EQ_MSG(test, done, fills[i].inside, "fill %zu", i);
		KUNIT_EXPECT_EQ_MSG(test, changed(&table), fills[i].changed, "fill %zu", i);
	}
}

static void searches_find_the_first_in_their_range(struct kunit *test)
{
	struct shmgc_table table = make_table(test);

	KUNIT_EXPECT_EQ(test, shmgc_table_find_set(&table, 0, COUNT), COUNT);
	shmgc_table_fill(&table, table.first + 3 * UNIT, 2 * UNIT, 0);
	shmgc_table_set_index(&table, COUNT - 1, 1);

	KUNIT_EXPECT_EQ(test, shmgc_table_find_set(&table, 0, COUNT), 3);
	KUNIT_EXPECT_EQ(test, shmgc_table_find_set(&table, 0, 2), 2);
	KUNIT_EXPECT_EQ(test, shmgc_table_find_set(&table, 4, COUNT), 4);
	KUNIT_EXPECT_EQ(test, shmgc_table_find_set(&table, 5, COUNT + 9), COUNT - 1);
	KUNIT_EXPECT_EQ(test, shmgc_table_find_set(&table, COUNT, COUNT + 9), COUNT + 9);

	KUNIT_EXPECT_EQ(test, shmgc_table_find_clear(&table, 0, COUNT), 0);
	KUNIT_EXPECT_EQ(test, shmgc_table_find_clear(&table, 3, COUNT), 5);
	KUNIT_EXPECT_EQ(test, shmgc_table_find_clear(&table, 3, 4), 4);
	KUNIT_EXPECT_EQ(test, shmgc_table_find_clear(&table, COUNT - 1, COUNT + 9), COUNT);
}

static void bad_geometry_is_refused(struct kunit *test)
{
	static const struct {
		u64 first;
		u64 size;
		unsigned int shift;
		unsigned int width;
	} bad[] = {
		{ 0, 0, SHIFT, 1 },	   { 1, SIZE, SHIFT, 1 },
		{ 0, SIZE + 1, SHIFT, 1 }, { -SIZE, SIZE + UNIT, SHIFT, 1 },
		{ 0, SIZE, 0, 1 },	   { 0, SIZE, 64, 1 },
		{ 0, SIZE, SHIFT, 0 },	   { 0, SIZE, SHIFT, 3 },
		{ 0, SIZE, SHIFT, 16 },	   { 0, BIT_ULL(63), 1, 8 },
	};
	struct shmgc_table table;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		int err = shmgc_table_init(&table, bad[i].first, bad[i].size, bad[i].shift,
					   bad[i].width, 0);

		KUNIT_EXPECT_EQ_MSG(test, err, -EINVAL, "geometry %zu", i);
	}
}

/* Every combination of values at the edges, against arithmetic that cannot overflow. */
static void range_checks_do_not_wrap(struct kunit *test)
{
	static const u64 edges[] = { 0,	      1,	   2,	  UNIT,	       U32_MAX,
				     S64_MAX, BIT_ULL(63), -UNIT, U64_MAX - 1, U64_MAX };
	const unsigned int n = ARRAY_SIZE(edges);
	unsigned int i;

	for (i = 0; i < n * n * n * n; i++) {
		u64 start = edges[i % n], length = edges[i / n % n];
		u64 base = edges[i / n / n % n], size = edges[i / n / n / n];
		bool inside = start >= base && (u128)start + length <= (u128)base + size;

		KUNIT_ASSERT_EQ_MSG(test, shmgc_range_inside(start, length, base, size), inside,
				    "%#llx+%#llx in %#llx+%#llx", start, length, base, size);
	}
}

static struct kunit_case table_cases[] = {
	KUNIT_CASE_PARAM(indexes_and_addresses_agree, geometry_gen_params),
	KUNIT_CASE_PARAM(outside_is_the_fallback, geometry_gen_params),
	KUNIT_CASE_PARAM(fill_sets_what_the_range_touches, geometry_gen_params),
	KUNIT_CASE_PARAM(searches_find_the_first_in_their_range, geometry_gen_params),
	KUNIT_CASE(bad_geometry_is_refused),
	KUNIT_CASE(range_checks_do_not_wrap),
	{}
};

static struct kunit_suite table_suite = { .name = "shmgc_table", .test_cases = table_cases };

kunit_test_suite(table_suite);
