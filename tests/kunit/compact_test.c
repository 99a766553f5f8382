// SPDX-License-Identifier: GPL-2.0
/* Mark bits, planning, moving and forwarding, on small regions that are made by hand. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "gc/heap/marks.h"
#include "gc/phases/compact.h"
#include "gc/phases/forward.h"
#include "gc/phases/plan.h"

#define REGIONS 6
#define BLOCKS 6
#define WORDS (BLOCKS * SHMGC_BLOCK_WORDS)
#define BYTES (WORDS * SHMGC_WORD_SIZE)
#define BASE BIT_ULL(40)

/* A live object, where it was before the move. */
struct object {
	struct shmgc_region *region;
	u32 word;
	u32 words;
};

struct heap {
	struct shmgc_scratch regions[REGIONS];
	struct shmgc_block blocks[REGIONS][BLOCKS];
	u16 offsets[REGIONS][BLOCKS];
	u64 mem[REGIONS][WORDS];
	struct object objects[REGIONS * WORDS / 2];
	unsigned int count;
	struct shmgc_plan plan;
};

/* Each word starts as its own address, so it shows where it came from. */
static void clear_heap(struct heap *heap)
{
	u32 i, word;

	memset(heap, 0, sizeof(*heap));
	for (i = 0; i < REGIONS; i++) {
		heap->regions[i] = (struct shmgc_scratch){
			.region.mem = heap->mem[i],
			.region.blocks = heap->blocks[i],
			.region.address = BASE + i * BYTES,
			.region.top = WORDS,
			.region.capacity = WORDS,
			.offsets = heap->offsets[i],
			.waits = 1,
		};
		for (word = 0; word < WORDS; word++)
			heap->mem[i][word] = shmgc_address_of(&heap->regions[i].region, word);
	}
}

static int compact_init(struct kunit *test)
{
	test->priv = kunit_kmalloc(test, sizeof(struct heap), GFP_KERNEL);
	if (!test->priv)
		return -ENOMEM;
	clear_heap(test->priv);
	return 0;
}

static bool claim(struct shmgc_region *region, u32 word, u32 words)
{
	shmgc_block_of(region, word)->starts |= shmgc_bit_of(word);
	return shmgc_marks_claim(region, word, words);
}

/* Objects are added in the order of their addresses. */
static void add(struct kunit *test, unsigned int region, u32 word, u32 words)
{
	struct heap *heap = test->priv;

	heap->objects[heap->count++] = (struct object){ &heap->regions[region].region, word,
							words };
	KUNIT_ASSERT_TRUE(test, claim(&heap->regions[region].region, word, words));
}

static void plan(struct heap *heap)
{
	struct shmgc_scratch *region;

	for (region = heap->regions; region < heap->regions + REGIONS; region++) {
		region->used = shmgc_marks_end(&region->region);
		if (region->region.live)
			shmgc_plan_move(&heap->plan, &region->region, WORDS);
	}
}

/* Always moves the last region that may move, so that a missing wait would do harm. */
static void move(struct kunit *test)
{
	struct heap *heap = test->priv;
	struct shmgc_region *region, *source;
	unsigned long waiting = 0;
	int i;

	for (i = 0; i < REGIONS; i++)
		waiting |= heap->regions[i].moves << i;

	while (waiting) {
		for (i = REGIONS - 1; i >= 0; i--) {
			if (waiting & BIT(i) && heap->regions[i].waits == 1)
				break;
		}
		KUNIT_ASSERT_GE_MSG(test, i, 0, "regions %#lx wait for ever", waiting);
		waiting &= ~BIT(i);
		region = &heap->regions[i].region;
		shmgc_compact_region(region);
		shmgc_forward_prepare(region);

		source = scratch_of(region)->first_source;
		for (; source && (scratch_of(source)->dest[0] == region ||
				  scratch_of(source)->dest[1] == region);
		     source = scratch_of(source)->next_source)
			scratch_of(source)->waits--;
	}
}

static u64 new_address(const struct object *object)
{
	if (!scratch_of(object->region)->moves)
		return shmgc_address_of(object->region, object->word);
	return shmgc_forward(object->region, object->word) - SHMGC_HEADER_SIZE;
}

/* The objects lie whole, in order and packed into the regions that held any. */
static void check(struct kunit *test)
{
	struct heap *heap = test->priv;
	struct shmgc_scratch *dest = heap->regions, *region;
	unsigned int starts = 0, n;
	u32 word = 0, i;

	for (n = 0; n < heap->count; n++) {
		const struct object *object = &heap->objects[n];

		while (!dest->region.live || word + object->words > WORDS) {
			KUNIT_ASSERT_EQ(test, dest->fill, word);
			dest++;
			word = 0;
		}
		KUNIT_ASSERT_EQ(test, new_address(object), shmgc_address_of(&dest->region, word));
		KUNIT_ASSERT_TRUE(test,
				  shmgc_block_of(&dest->region, word)->starts & shmgc_bit_of(word));
		for (i = 0; i < object->words; i++)
			KUNIT_ASSERT_EQ(test, dest->region.mem[word++],
					shmgc_address_of(object->region, object->word + i));
	}

	for (region = heap->regions; region < heap->regions + REGIONS; region++) {
		if (region >= dest)
			KUNIT_ASSERT_EQ(test, region->fill, region == dest ? word : 0);
		KUNIT_ASSERT_EQ(test, region->kept, region->fill);
		for (i = 0; i < BLOCKS; i++)
			starts += hweight64(region->region.blocks[i].starts);
	}
	KUNIT_ASSERT_EQ(test, starts, heap->count);
}

static void marks_answer_across_blocks(struct kunit *test)
{
	struct shmgc_region *region = &((struct heap *)test->priv)->regions[0].region;

	KUNIT_EXPECT_EQ(test, shmgc_marks_end(region), 0);
	add(test, 0, 3, 4);
	add(test, 0, 63, 130);
	add(test, 0, 254, 2);
	KUNIT_EXPECT_EQ(test, region->live, 136);
	KUNIT_EXPECT_EQ(test, shmgc_marks_end(region), 256);

	KUNIT_EXPECT_EQ(test, shmgc_marks_start_before(region, 2, 0), -1);
	KUNIT_EXPECT_EQ(test, shmgc_marks_start_before(region, 3, 3), 3);
	KUNIT_EXPECT_EQ(test, shmgc_marks_start_before(region, 192, 0), 63);
	KUNIT_EXPECT_EQ(test, shmgc_marks_start_before(region, 62, 4), -1);
	KUNIT_EXPECT_EQ(test, shmgc_marks_start_before(region, 192, 64), -1);

	KUNIT_EXPECT_EQ(test, shmgc_marks_split(region, 0), 0);
	KUNIT_EXPECT_EQ(test, shmgc_marks_split(region, 3), 0);
	KUNIT_EXPECT_EQ(test, shmgc_marks_split(region, 133), 4);
	KUNIT_EXPECT_EQ(test, shmgc_marks_split(region, 135), 134);
	KUNIT_EXPECT_EQ(test, shmgc_marks_split(region, 136), 136);
}

static void overlaps_are_refused(struct kunit *test)
{
	struct shmgc_scratch *regions = ((struct heap *)test->priv)->regions;

	add(test, 0, 130, 10);
	KUNIT_EXPECT_FALSE(test, claim(&regions[0].region, 139, 2));
	add(test, 1, 130, 10);
	KUNIT_EXPECT_FALSE(test, claim(&regions[1].region, 1, 130));

	/* An object that has been reached, but not scanned. */
	regions[2].region.blocks[1].starts = 1;
	KUNIT_EXPECT_FALSE(test, claim(&regions[2].region, 60, 5));
}

static void a_packed_region_stays_and_takes_more(struct kunit *test)
{
	struct heap *heap = test->priv;
	struct shmgc_scratch *regions = heap->regions;

	add(test, 0, 0, 100);
	add(test, 1, 200, 100);
	plan(heap);
	KUNIT_EXPECT_FALSE(test, regions[0].moves);
	KUNIT_EXPECT_TRUE(test, regions[1].moves);
	KUNIT_EXPECT_EQ(test, regions[1].waits, 1);
	KUNIT_EXPECT_EQ(test, regions[1].fill, 0);
	move(test);
	check(test);
}

static void a_source_splits_between_two_destinations(struct kunit *test)
{
	struct heap *heap = test->priv;
	struct shmgc_scratch *regions = heap->regions;

	add(test, 0, 1, 150);
	add(test, 1, 7, 150);
	add(test, 2, 0, WORDS - 300);
	add(test, 2, WORDS - 300, 65);
	plan(heap);
	KUNIT_EXPECT_PTR_EQ(test, regions[2].dest[0], &regions[0].region);
	KUNIT_EXPECT_PTR_EQ(test, regions[2].dest[1], &regions[1].region);
	KUNIT_EXPECT_EQ(test, regions[2].split, WORDS - 300);
	KUNIT_EXPECT_EQ(test, regions[2].waits, 3);
	KUNIT_EXPECT_EQ(test, regions[0].fill, WORDS);
	move(test);
	check(test);
}

static void random_regions_are_packed(struct kunit *test)
{
	struct rnd_state random;
	u32 seed, region, word, words;

	for (seed = 0; seed < 200; seed++) {
		prandom_seed_state(&random, seed);
		clear_heap(test->priv);
		for (region = 0; region < REGIONS; region++) {
			u32 longest = (WORDS / 2) >> prandom_u32_state(&random) % 7;
			u32 alive = prandom_u32_state(&random) % 9;

			for (word = 0;; word += words) {
				words = 2 + prandom_u32_state(&random) % (longest - 1);
				if (word + words > WORDS)
					break;
				if (prandom_u32_state(&random) % 8 < alive)
					add(test, region, word, words);
			}
		}
		plan(test->priv);
		move(test);
		check(test);
	}
}

static struct kunit_case compact_cases[] = { KUNIT_CASE(marks_answer_across_blocks),
					     KUNIT_CASE(overlaps_are_refused),
					     KUNIT_CASE(a_packed_region_stays_and_takes_more),
					     KUNIT_CASE(a_source_splits_between_two_destinations),
					     KUNIT_CASE(random_regions_are_packed),
					     {} };

static struct kunit_suite compact_suite = {
	.name = "shmgc_compact",
	.init = compact_init,
	.test_cases = compact_cases,
};

kunit_test_suite(compact_suite);
