// SPDX-License-Identifier: MIT
/* The verifier finds what a program does wrong, and says where. */
#include "lib/list.h"

static struct list list;

/* Enters a heap with a list of old cells, and returns the first. */
static struct cell *enter_old_list(shmgc_thread **t)
{
	list = list_new(new_heap(8 * MIB));
	list_grow(&list, 100, 100);
	collect_verified(list.heap, 0);
	*t = MUST(shmgc_enter(list.heap));
	return shmgc_handle_get(*t, list.head);
}

static void expect_damage(unsigned int flags, uint32_t cause, const void *address, uint64_t value)
{
	struct shmgc_damage damage;

	CHECK_ERRNO(shmgc_collect_with(list.heap, flags, NULL), EUCLEAN);
	damage = stats_of(list.heap).damage;
	CHECK_EQ(damage.cause, cause);
	CHECK_EQ(damage.address, address);
	CHECK_EQ(damage.value, value);
	CHECK_EQ(sysfs_read("heaps/%lu/damage", shmgc_heap_id(list.heap)), cause);
}

static void a_store_with_the_barrier_keeps_a_young_object(void)
{
	shmgc_thread *t;
	struct cell *old = enter_old_list(&t), *young;

	CHECK(shmgc_new(t, list.type));
	young = MUST(shmgc_new(t, list.type));
	young->number = 77;
	shmgc_store(t, &old->next, young);
	shmgc_leave(t);

	collect_verified(list.heap, SHMGC_COLLECT_YOUNG);
	CHECK_EQ(stats_of(list.heap).young_cycles, 1);
	t = MUST(shmgc_enter(list.heap));
	old = shmgc_handle_get(t, list.head);
	CHECK(old->next != young);
	CHECK_EQ(old->next->number, 77);
}

static void store_without_the_barrier(unsigned int flags)
{
	shmgc_thread *t;
	struct cell *old = enter_old_list(&t), *young = MUST(shmgc_new(t, list.type));

	old->next = young;
	shmgc_leave(t);
	expect_damage(SHMGC_COLLECT_YOUNG | flags, SHMGC_DAMAGE_CARD, &old->next, (uint64_t)young);
}

static void a_store_without_the_barrier_is_caught(void)
{
	store_without_the_barrier(SHMGC_COLLECT_VERIFY);
}

static void the_parameter_verifies_every_cycle(void)
{
	set_parameter("verify", 1);
	store_without_the_barrier(0);
}

static void an_interior_pointer_is_caught(void)
{
	shmgc_thread *t;
	struct cell *cell = enter_old_list(&t);
	void *interior = &cell->next->data[2];

	shmgc_store(t, &cell->next, interior);
	shmgc_leave(t);
	expect_damage(SHMGC_COLLECT_VERIFY, SHMGC_DAMAGE_REFERENCE, &cell->next,
		      (uint64_t)interior);
}

static void an_overwritten_header_is_caught(void)
{
	shmgc_thread *t;
	uint64_t *header = (uint64_t *)enter_old_list(&t)->next - 1;

	*header = 0x7777;
	shmgc_leave(t);
	expect_damage(SHMGC_COLLECT_VERIFY, SHMGC_DAMAGE_HEADER, header, 0x7777);
}

static const struct test_case cases[] = {
	TEST(a_store_with_the_barrier_keeps_a_young_object),
	TEST(a_store_without_the_barrier_is_caught),
	TEST(the_parameter_verifies_every_cycle),
	TEST(an_interior_pointer_is_caught),
	TEST(an_overwritten_header_is_caught),
};

TEST_MAIN(cases)
