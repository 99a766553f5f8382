// SPDX-License-Identifier: MIT
/* Sections, allocation, copying and handles. */
#include <pthread.h>

#include "api.h"

#define HANDLES 5000

struct table {
	long used;
	struct {
		long hits;
		struct node *node;
	} rows[];
};

struct refs {
	long unused;
	struct node *items[];
};

static void sections_nest(void)
{
	shmgc_heap *heap = new_heap(MIB);
	shmgc_thread *outer = MUST(shmgc_enter(heap));

	CHECK(shmgc_thread_heap(outer) == heap && !shmgc_should_leave(outer));
	{
		SHMGC_SCOPE(inner, heap);

		CHECK(inner == outer);
	}
	CHECK(shmgc_in_section(heap));
	CHECK_REFUSED(shmgc_collect(heap), EDEADLK, "*inside a section*");
	CHECK_ERRNO(shmgc_reserve(heap, 1), EDEADLK);
	CHECK_ERRNO(shmgc_make_read_only(heap), EDEADLK);
	shmgc_leave(outer);
	CHECK(!shmgc_in_section(heap) && !shmgc_collect(heap));
}

static void *collect_once(void *heap)
{
	CHECK(!shmgc_collect(heap));
	return NULL;
}

static void leave_keeps_the_error(void)
{
	shmgc_heap *heap = new_heap(MIB);
	shmgc_thread *t = MUST(shmgc_enter(heap));
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, collect_once, heap));
	while (!shmgc_should_leave(t))
		;
	CHECK(!shmgc_new(t, NULL));
	shmgc_leave(t);
	CHECK(errno == EINVAL && strstr(shmgc_error(), "type is NULL"));
	CHECK(!pthread_join(thread, NULL));
}

static void each_heap_has_its_own_section(void)
{
	for (int round = 0; round < 20; round++) {
		shmgc_heap *a = new_heap(MIB), *b = new_heap(MIB);
		shmgc_thread *in_a = MUST(shmgc_enter(a)), *in_b = MUST(shmgc_enter(b));

		CHECK(shmgc_thread_heap(in_a) == a && shmgc_thread_heap(in_b) == b);
		CHECK_REFUSED(!shmgc_new(in_a, node_type(b)), EINVAL, "*another heap's*");
		shmgc_leave(in_a);
		CHECK(!shmgc_in_section(a) && shmgc_in_section(b));
		shmgc_leave(in_b);
		shmgc_close(a);
		shmgc_close(b);
	}
}

static pthread_barrier_t step;

static void *enter_and_outlive(void *heap)
{
	shmgc_leave(MUST(shmgc_enter(heap)));
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	return NULL;
}

static void a_thread_may_outlive_its_heap(void)
{
	shmgc_heap *heap = new_heap(MIB);
	pthread_t thread;

	pthread_barrier_init(&step, NULL, 2);
	CHECK(!pthread_create(&thread, NULL, enter_and_outlive, heap));
	pthread_barrier_wait(&step);
	shmgc_close(heap);
	heap = new_heap(MIB);
	shmgc_leave(MUST(shmgc_enter(heap)));
	pthread_barrier_wait(&step);
	CHECK(!pthread_join(thread, NULL));
	CHECK_EQ(stats_of(heap).threads, 1);
}

static void arrays_have_the_kernels_sizes(void)
{
	shmgc_heap *heap = new_heap(16 * MIB);
	shmgc_type bytes = bytes_type(heap), node = node_type(heap);

	SHMGC_SCOPE(t, heap);

	for (size_t length = 0; length < 40; length++) {
		char *array = MUST(shmgc_new_array(t, bytes, length));

		CHECK_EQ(shmgc_length(array), length);
		CHECK(shmgc_locate(heap, array + (length ? length - 1 : 0)) == array);
		memset(array, 0xff, length);
	}
	CHECK(shmgc_is(shmgc_new_array(t, node, 0), node));
	CHECK_REFUSED(!shmgc_new_array(t, node, 1), EINVAL, "*no trailing array*");
	CHECK_ERRNO(!shmgc_new_array(t, NULL, 1), EINVAL);
	CHECK_ERRNO(!shmgc_new_array(t, bytes, SIZE_MAX), ENOMEM);
	CHECK_ERRNO(!shmgc_new_array(t, bytes, SHMGC_LENGTH_MAX + 1), ENOMEM);
	CHECK_REFUSED(!shmgc_new_array(t, bytes, GIB), ENOMEM, "*max_size*");
}

static void a_full_heap_says_so(void)
{
	shmgc_heap *heap = new_heap(2 * MIB);
	shmgc_type bytes = bytes_type(heap);
	shmgc_thread *t = MUST(shmgc_enter(heap));
	void *object;

	while ((object = new_retrying(t, bytes, 4000)))
		CHECK(shmgc_hold(t, object));
	CHECK(errno == ENOMEM && strstr(shmgc_error(), "the heap is full"));
	shmgc_leave(t);
	CHECK_REFUSED(shmgc_reserve(heap, MIB), ENOMEM, "*the heap is full*");
	CHECK(!shmgc_set_options(heap, SHMGC_SET_MAX_SIZE, &SHMGC_OPTIONS(.max_size = 4 * MIB)));
	CHECK(!shmgc_reserve(heap, MIB));
	t = MUST(shmgc_enter(heap));
	for (int i = 0; i < 1024; i++)
		CHECK(shmgc_new_array(t, bytes, 1016));
	shmgc_leave(t);
}

static void stores_and_swaps(void)
{
	shmgc_heap *heap = new_heap(MIB);

	SHMGC_SCOPE(t, heap);
	struct node *a = new_node(t, node_type(heap), 1), *b = new_node(t, node_type(heap), 2);
	struct node *both[] = { a, b }, **next = both;

	shmgc_store(t, &(*next++)->next, b);
	CHECK(next == both + 1 && shmgc_load(&a->next) == b);
	CHECK(!shmgc_cas(t, &a->next, a, NULL) && a->next == b);
	CHECK(shmgc_cas(t, &a->next, b, NULL) && !a->next);
}

static void a_clone_shares_its_references(void)
{
	shmgc_heap *heap = new_heap(16 * MIB);
	shmgc_type node = node_type(heap);
	shmgc_type type =
		shmgc_define(heap, SHMGC_ARRAY_TYPE(struct table, rows, SHMGC_REF(rows[0].node)));
	shmgc_thread *t = MUST(shmgc_enter(heap));
	struct table *table = MUST(shmgc_new_array(t, type, 100)), *copy;
	char *text = MUST(shmgc_new_array(t, bytes_type(heap), 6));

	for (int i = 0; i < 100; i++) {
		table->rows[i].hits = 2 * i;
		shmgc_store(t, &table->rows[i].node, new_node(t, node, i));
	}
	copy = MUST(shmgc_clone(t, table));
	CHECK(copy != table && shmgc_is(copy, type) && shmgc_length(copy) == 100);
	CHECK(!memcmp(copy, table, sizeof(*table) + 100 * sizeof(table->rows[0])));
	CHECK(!strcmp(shmgc_clone(t, strcpy(text, "hello")), "hello"));
	CHECK_ERRNO(!shmgc_clone(t, (void *)1), EINVAL);
	shmgc_leave(t);
}

static void copied_references_survive_a_young_cycle(void)
{
	shmgc_heap *heap = new_heap(16 * MIB);
	shmgc_type type = shmgc_define(heap,
				       SHMGC_ARRAY_TYPE(struct refs, items, SHMGC_REF(items[0])));
	shmgc_thread *t = MUST(shmgc_enter(heap));
	shmgc_handle old = MUST(shmgc_hold(t, MUST(shmgc_new_array(t, type, 5))));
	struct node *young[4], **items;

	shmgc_leave(t);
	collect_verified(heap, 0);
	t = MUST(shmgc_enter(heap));
	items = ((struct refs *)shmgc_handle_get(t, old))->items;
	for (int i = 0; i < 4; i++)
		young[i] = new_node(t, node_type(heap), i);
	shmgc_copy_refs(t, items, young, 4);
	shmgc_copy_refs(t, items + 1, items, 4); /* 0 0 1 2 3 */
	shmgc_copy_refs(t, items, items + 2, 3);
	shmgc_leave(t);

	collect_verified(heap, SHMGC_COLLECT_YOUNG | SHMGC_COLLECT_SHUFFLE);
	t = MUST(shmgc_enter(heap));
	items = ((struct refs *)shmgc_handle_get(t, old))->items;
	for (int i = 0; i < 5; i++)
		CHECK_EQ(items[i]->value, "12323"[i] - '0');
	shmgc_leave(t);
}

static void handles_follow_their_objects(void)
{
	static shmgc_handle handles[HANDLES];
	shmgc_heap *heap = new_heap(16 * MIB);
	shmgc_type type = node_type(heap);
	shmgc_thread *t = MUST(shmgc_enter(heap));

	for (int i = 0; i < HANDLES; i++)
		handles[i] = MUST(shmgc_hold(t, i % 2 ? new_node(t, type, i) : NULL));
	shmgc_leave(t);
	collect_verified(heap, SHMGC_COLLECT_SHUFFLE);

	t = MUST(shmgc_enter(heap));
	for (int i = 0; i < HANDLES; i += 2)
		CHECK(!shmgc_handle_set(t, handles[i], new_node(t, type, i)));
	shmgc_leave(t);
	collect_verified(heap, SHMGC_COLLECT_YOUNG | SHMGC_COLLECT_SHUFFLE);
	/* A freed object would still read the same. */
	CHECK_EQ(stats_of(heap).live_bytes, HANDLES * type->bytes);

	t = MUST(shmgc_enter(heap));
	for (int i = 0; i < HANDLES; i++)
		CHECK_EQ(((struct node *)shmgc_handle_get(t, handles[i]))->value, i);
	shmgc_leave(t);
	CHECK_EQ(shmgc_list_held(heap, NULL, 0), HANDLES);

	for (int i = 0; i < HANDLES; i++)
		CHECK(!shmgc_drop(heap, handles[i]));
	collect_verified(heap, 0);
	CHECK_EQ(stats_of(heap).live_bytes, 0);
}

static void stale_handles_are_refused(void)
{
	shmgc_heap *heap = new_heap(MIB), *other = new_heap(MIB);

	SHMGC_SCOPE(t, heap);
	SHMGC_SCOPE(elsewhere, other);
	shmgc_handle first = MUST(shmgc_hold(t, (void *)3)), second;

	CHECK_ERRNO(!shmgc_handle_get(t, MUST(shmgc_hold(elsewhere, (void *)7))), ESTALE);
	CHECK(!shmgc_drop(heap, first));
	second = MUST(shmgc_hold(t, (void *)5));
	CHECK_REFUSED(!shmgc_handle_get(t, first), ESTALE, "stale handle*");
	CHECK_ERRNO(shmgc_handle_set(t, first, NULL), ESTALE);
	CHECK_ERRNO(shmgc_drop(heap, first), ESTALE);
	CHECK_ERRNO(shmgc_drop(heap, UINT64_MAX), ESTALE);
	CHECK_EQ(shmgc_handle_get(t, second), 5);
	CHECK_ERRNO(!shmgc_handle_get(t, 0) && !shmgc_drop(heap, 0), 0);
}

static void *trade_handles(void *heap)
{
	static shmgc_handle traded;

	for (uintptr_t i = 1; i < 40000; i += 2) {
		SHMGC_SCOPE(t, heap);
		shmgc_handle mine = MUST(shmgc_hold(t, (void *)i));

		CHECK_EQ(shmgc_handle_get(t, mine), i);
		CHECK(!shmgc_drop(heap, __atomic_exchange_n(&traded, mine, __ATOMIC_ACQ_REL)));
	}
	return NULL;
}

static void any_thread_drops_a_handle(void)
{
	shmgc_heap *heap = new_heap(MIB);
	pthread_t threads[3];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK(!pthread_create(&threads[i], NULL, trade_handles, heap));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK(!pthread_join(threads[i], NULL));
}

static const struct test_case cases[] = {
	TEST(sections_nest),
	TEST(leave_keeps_the_error),
	TEST(each_heap_has_its_own_section),
	TEST(a_thread_may_outlive_its_heap),
	TEST(arrays_have_the_kernels_sizes),
	TEST(a_full_heap_says_so),
	TEST(stores_and_swaps),
	TEST(a_clone_shares_its_references),
	TEST(copied_references_survive_a_young_cycle),
	TEST(handles_follow_their_objects),
	TEST(stale_handles_are_refused),
	TEST(any_thread_drops_a_handle),
};

TEST_MAIN(cases)
