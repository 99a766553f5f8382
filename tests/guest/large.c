// SPDX-License-Identifier: MIT
/* Objects that take whole regions. */
#include <signal.h>
#include <sys/wait.h>

#include "lib/test.h"

#define STRIDE 509 /* words: at least one on every page */

/* Each stride of an array starts with a reference to the array, and then a tagged number. */
struct array {
	uint64_t seed;
	void *refs[];
};

static shmgc_heap *heap;
static shmgc_type array_type;
static struct shmgc_heap_info info;

static void open_heap(uint64_t size)
{
	heap = new_heap(size);
	array_type =
		MUST(shmgc_define(heap, SHMGC_ARRAY_TYPE(struct array, refs, SHMGC_REF(refs[0]))));
	CHECK(!shmgc_get_info(heap, &info));
}

static void *tagged(const struct array *array, size_t index)
{
	return (void *)(mix64(array->seed + index) | 1);
}

/* An array of @bytes with its header. */
static shmgc_handle hold_array(uint64_t bytes)
{
	SHMGC_SCOPE(t, heap);
	size_t length = (bytes - SHMGC_HEADER_SIZE - sizeof(struct array)) / sizeof(void *);
	struct array *array = MUST(new_retrying(MUST(t), array_type, length));
	static uint64_t seed;

	array->seed = mix64(++seed);
	for (size_t i = 0; i + 2 < length; i += STRIDE) {
		CHECK(!array->refs[i] && !array->refs[i + 1]);
		shmgc_store(t, &array->refs[i], array);
		shmgc_store(t, &array->refs[i + 1], tagged(array, i));
	}
	CHECK(!array->refs[length - 1]);
	shmgc_store(t, &array->refs[length - 1], array);
	return MUST(shmgc_hold(t, array));
}

/* Returns the array's address. */
static uintptr_t check_array(shmgc_handle handle)
{
	SHMGC_SCOPE(t, heap);
	struct array *array = MUST(shmgc_cast(shmgc_handle_get(MUST(t), handle), array_type));
	size_t length = shmgc_length(array);

	for (size_t i = 0; i + 2 < length; i += STRIDE) {
		CHECK_EQ(array->refs[i], array);
		CHECK_EQ(array->refs[i + 1], tagged(array, i));
	}
	CHECK_EQ(array->refs[length - 1], array);
	return (uintptr_t)array;
}

static void sizes_around_the_edges_of_regions(void)
{
	shmgc_handle handles[5 * 3];
	uint64_t total = 0;

	open_heap(16 * MIB);
	for (size_t i = 0; i < ARRAY_SIZE(handles); i++) {
		uint64_t bytes = (i / 3 + 1) * info.region_size / 2 + i % 3 * 8 - 8;

		handles[i] = hold_array(bytes);
		total += bytes;
	}
	collect_verified(heap, SHMGC_COLLECT_YOUNG);
	collect_verified(heap, SHMGC_COLLECT_SHUFFLE);
	CHECK_EQ(stats_of(heap).live_bytes, total);
	for (size_t i = 0; i < ARRAY_SIZE(handles); i++) {
		check_array(handles[i]);
		CHECK(!shmgc_drop(heap, handles[i]));
	}
	collect_verified(heap, 0);
	CHECK_EQ(stats_of(heap).used_bytes, 0);
}

/* Large and small garbage take turns in the same memory, which has to come zeroed. */
static void memory_is_reused(void)
{
	struct rng rng = rng_stream(0);
	shmgc_handle kept[3] = {};

	open_heap(8 * MIB);
	for (unsigned int i = 0; i < repeats(60, 5000); i++) {
		shmgc_handle *handle = &kept[rng_below(&rng, ARRAY_SIZE(kept))];

		if (*handle)
			check_array(*handle);
		CHECK(!shmgc_drop(heap, *handle));
		*handle = hold_array(32 * KIB + rng_below(&rng, 2 * MIB));
		make_garbage(heap, rng_below(&rng, MIB), 512);
		CHECK_OP(stats_of(heap).committed_bytes, <=, 8 * MIB);
	}
	collect_verified(heap, 0);
}

static void too_large_is_refused(void)
{
	const size_t lengths[] = { 4 * MIB / 8, 1ULL << 32, SHMGC_LENGTH_MAX, SIZE_MAX };
	shmgc_handle most;
	shmgc_thread *t;

	open_heap(4 * MIB);
	most = hold_array(4 * MIB - info.region_size);
	t = MUST(shmgc_enter(heap));
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		CHECK_ERRNO(!shmgc_new_array(t, array_type, lengths[i]), ENOMEM);
	CHECK_ERRNO(!new_retrying(t, array_type, info.region_size / 8), ENOMEM);
	shmgc_leave(t);
	check_array(most);
}

static shmgc_handle posts[11];

static void check_posts_twice(void *unused __attribute__((unused)))
{
	for (size_t i = 0; i < ARRAY_SIZE(posts); i++)
		check_array(posts[i]);
	raise(SIGSTOP);
	for (size_t i = 0; i < ARRAY_SIZE(posts); i++)
		check_array(posts[i]);
}

static shmgc_handle hold_filler(uint64_t bytes)
{
	SHMGC_SCOPE(t, heap);
	void *filler = MUST(new_retrying(MUST(t), bytes_type(heap), bytes - SHMGC_HEADER_SIZE));

	return MUST(shmgc_hold(t, filler));
}

static void drop_all(shmgc_handle *handles, size_t count)
{
	while (count--)
		CHECK(!shmgc_drop(heap, handles[count]));
	CHECK(!shmgc_collect(heap));
}

/*
 * With the limit raised to half of the slice, a few posts can leave no run for
 * an object that fits. In parts of 2048 of the slice, the gaps are ten of 99,
 * one of 600 and one of 348. A second process has the posts mapped meanwhile.
 */
static void a_fragmented_slice_is_packed(void)
{
	shmgc_handle fillers[10], wanted;
	uint64_t part, last_post;
	pid_t reader;

	open_heap(64 * MIB);
	part = info.span / 2048;
	CHECK_EQ(part, info.region_size);
	CHECK(!shmgc_set_options(heap, SHMGC_SET_MAX_SIZE,
				 &SHMGC_OPTIONS(.max_size = info.size_ceiling)));

	for (size_t i = 0; i < ARRAY_SIZE(fillers); i++) {
		fillers[i] = hold_filler(99 * part);
		posts[i] = hold_array(part);
	}
	drop_all(fillers, ARRAY_SIZE(fillers));
	fillers[0] = hold_filler(600 * part);
	posts[10] = hold_array(100 * part);
	drop_all(fillers, 1);
	last_post = check_array(posts[10]);
	CHECK_EQ((last_post - info.base) / part, 348);

	reader = spawn(check_posts_twice, NULL);
	CHECK_EQ(waitpid(reader, NULL, WUNTRACED), reader);
	wanted = hold_filler(601 * part);
	CHECK_OP(check_array(posts[10]), >, last_post);
	CHECK(!kill(reader, SIGCONT));
	join(reader);

	for (size_t i = 0; i < ARRAY_SIZE(posts); i++)
		check_array(posts[i]);
	CHECK(!shmgc_drop(heap, wanted));
	collect_verified(heap, 0);
}

static const struct test_case cases[] = {
	TEST(sizes_around_the_edges_of_regions),
	TEST(memory_is_reused),
	TEST(too_large_is_refused),
	TEST_WITHIN(a_fragmented_slice_is_packed, 120),
};

TEST_MAIN(cases)
