// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "gc/heap/holes.h"

#define REGIONS 4
#define WORDS 8192

struct heap {
	struct shmgc_gc gc;
	struct shmgc_holes holes;
	struct shmgc_region regions[REGIONS];
	struct shmgc_block blocks[REGIONS][WORDS / SHMGC_BLOCK_WORDS];
	bool taken[REGIONS][WORDS];
};

/* Region n has objects of 8 words, with a hole of @gaps[n] words after each. */
static struct heap *make_heap(struct kunit *test, const u32 gaps[REGIONS])
{
	struct heap *heap = kunit_kzalloc(test, sizeof(*heap), GFP_KERNEL);
	struct shmgc_region *region;
	u32 n, word;

	KUNIT_ASSERT_NOT_NULL(test, heap);
	heap->gc.region_words = WORDS;
	heap->gc.holes = &heap->holes;
	shmgc_holes_init(&heap->gc);
	for (n = 0; n < REGIONS; n++) {
		region = &heap->regions[n];
		region->blocks = heap->blocks[n];
		region->floor = rounddown(WORDS, 8 + gaps[n]);
		INIT_LIST_HEAD(&region->offered);
		for (word = 0; word < WORDS; word++) {
			heap->taken[n][word] = word >= region->floor || word % (8 + gaps[n]) < 8;
			if (word < region->floor && heap->taken[n][word]) {
				shmgc_block_of(region, word)->live |= shmgc_bit_of(word);
				region->live++;
			}
		}
		shmgc_holes_offer(&heap->gc, region);
	}
	return heap;
}

/* Returns the region's number, or -1. */
static int take(struct kunit *test, struct heap *heap, u32 words)
{
	struct shmgc_region *region;
	u32 first, word;
	int n;

	region = shmgc_holes_take(&heap->gc, words, &first);
	if (!region)
		return -1;
	n = region - heap->regions;
	KUNIT_ASSERT_LE(test, first + words, region->floor);
	KUNIT_ASSERT_TRUE(test, shmgc_block_of(region, first)->starts & shmgc_bit_of(first));
	for (word = first; word < first + words; word++) {
		KUNIT_ASSERT_FALSE(test, heap->taken[n][word]);
		KUNIT_ASSERT_TRUE(test, shmgc_block_of(region, word)->live & shmgc_bit_of(word));
		heap->taken[n][word] = true;
	}
	return n;
}

static void the_smallest_holes_are_filled_first(struct kunit *test)
{
	struct heap *heap = make_heap(test, (u32[]){ 200, 25, 3, 8 });
	u32 i;

	KUNIT_EXPECT_EQ(test, take(test, heap, 201), -1);
	KUNIT_EXPECT_EQ(test, take(test, heap, 25), 1);
	KUNIT_EXPECT_EQ(test, take(test, heap, 3), 2);
	for (i = 0; i < WORDS / 16; i++)
		KUNIT_ASSERT_EQ(test, take(test, heap, 8), 3);
	KUNIT_EXPECT_EQ(test, take(test, heap, 8), 0);
}

static void a_withdrawn_region_is_left_alone(struct kunit *test)
{
	struct heap *heap = make_heap(test, (u32[]){ 8, 8, 0, 0 });

	KUNIT_EXPECT_EQ(test, take(test, heap, 8), 0);
	shmgc_holes_withdraw(&heap->gc, &heap->regions[0]);
	KUNIT_EXPECT_EQ(test, heap->holes.words, WORDS / 2);
	shmgc_holes_withdraw(&heap->gc, &heap->regions[1]);
	KUNIT_EXPECT_EQ(test, heap->holes.words, 0);
	KUNIT_EXPECT_EQ(test, take(test, heap, 8), -1);
}

static void mixed_sizes_fill_most_of_the_room(struct kunit *test)
{
	struct heap *heap = make_heap(test, (u32[]){ 12, 40, 100, 1000 });
	u64 before = heap->holes.words, filled = 0;
	struct rnd_state random;
	u32 i, words;

	prandom_seed_state(&random, 1);
	for (i = 0; i < 5000; i++) {
		words = 2 + prandom_u32_state(&random) % 24;
		filled += take(test, heap, words) < 0 ? 0 : words;
	}
	KUNIT_EXPECT_GT(test, filled, before * 3 / 4);
	KUNIT_EXPECT_LE(test, heap->holes.words, before - filled);
}

static struct kunit_case cases[] = { KUNIT_CASE(the_smallest_holes_are_filled_first),
				     KUNIT_CASE(a_withdrawn_region_is_left_alone),
				     KUNIT_CASE(mixed_sizes_fill_most_of_the_room),
				     {} };

static struct kunit_suite suite = { .name = "shmgc_holes", .test_cases = cases };

kunit_test_suite(suite);
