// SPDX-License-Identifier: MIT
/* Pins. The case that needs io_uring is in pins_dma.c. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/parcel.h"

static shmgc_heap *heap;

static shmgc_pin *pin_parcel(size_t size, uint64_t seed)
{
	shmgc_handle handle = new_parcel(heap, size, seed);

	SHMGC_SCOPE(t, heap);
	void *object = shmgc_handle_get(MUST(t), handle);
	shmgc_pin *pin = MUST(shmgc_pin_open(t, object, object, size));

	CHECK_EQ(shmgc_pin_address(pin), object);
	CHECK(!shmgc_drop(heap, handle));
	return pin;
}

static void check_pin(shmgc_pin *pin, uint64_t seed)
{
	check_bytes(shmgc_pin_address(pin), shmgc_pin_length(pin), seed);
}

static void stay_across_cycles(void)
{
	static const size_t sizes[] = { 1, 100, 20000, MIB };

	heap = new_heap(64 * MIB);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		shmgc_pin *pin = pin_parcel(sizes[i], i);
		shmgc_handle handle;
		shmgc_thread *t;

		churn(heap);
		churn(heap);
		check_pin(pin, i);
		CHECK_EQ(stats_of(heap).pins, 1);
		CHECK_OP(live_bytes(heap), >=, sizes[i]);

		t = MUST(shmgc_enter(heap));
		handle = MUST(shmgc_hold(t, shmgc_pin_object(pin)));
		shmgc_leave(t);
		CHECK_EQ(check_parcel(heap, handle, sizes[i], i), shmgc_pin_address(pin));
		CHECK(!shmgc_drop(heap, handle));
		shmgc_pin_close(pin);
		CHECK_EQ(live_bytes(heap), 0);
	}
}

/* Shows that it is the pin that keeps an object in place in the other cases. */
static void only_while_pinned(void)
{
	shmgc_handle handle;
	shmgc_thread *t;
	shmgc_pin *pin;
	void *object;

	heap = new_heap(16 * MIB);
	handle = new_parcel(heap, 100, 1);
	t = MUST(shmgc_enter(heap));
	object = shmgc_handle_get(t, handle);
	pin = MUST(shmgc_pin_open(t, NULL, (char *)object + 99, 1));
	shmgc_leave(t);
	CHECK_EQ(shmgc_pin_object(pin), object);
	churn(heap);
	CHECK_EQ(check_parcel(heap, handle, 100, 1), object);
	shmgc_pin_close(pin);
	collect_verified(heap, SHMGC_COLLECT_SHUFFLE);
	CHECK(check_parcel(heap, handle, 100, 1) != object);
}

static int ready[2];

static void outlast_parent_pin(void *pin)
{
	char byte;

	CHECK_EQ(read(ready[0], &byte, 1), 1);
	churn(heap);
	check_pin(pin, 7);
	/* The parent's key is not the child's, and has ended. */
	shmgc_pin_close(MUST(shmgc_pin_open_key(heap, MUST(shmgc_pin_share(pin)))));
	shmgc_pin_close(pin);
	CHECK_EQ(stats_of(heap).pins, 0);
}

static void cross_fork(void)
{
	shmgc_pin *gap, *pin;
	pid_t child;

	heap = new_heap(16 * MIB);
	gap = pin_parcel(8, 0);
	pin = pin_parcel(5000, 7);
	shmgc_pin_close(gap);
	CHECK(shmgc_pin_share(pin) && !pipe(ready));
	child = spawn(outlast_parent_pin, pin);
	shmgc_pin_close(pin);
	CHECK_EQ(write(ready[1], "", 1), 1);
	join(child);
	CHECK_EQ(live_bytes(heap), 0);
}

static void read_pipe(void *pin)
{
	CHECK_EQ(read(ready[0], shmgc_pin_address(pin), 3000), 3000);
}

static void take_a_blocked_read(void)
{
	char bytes[3000];
	shmgc_pin *pin;
	pid_t reader;

	heap = new_heap(16 * MIB);
	pin = pin_parcel(sizeof(bytes), 1);
	CHECK(!pipe(ready));
	reader = spawn(read_pipe, pin);
	churn(heap);
	fill_bytes(bytes, sizeof(bytes), 2);
	CHECK_EQ(write(ready[1], bytes, sizeof(bytes)), sizeof(bytes));
	join(reader);
	check_pin(pin, 2);
}

static void take_direct_io(void)
{
	shmgc_pin *from, *to;
	int disk;

	if (access("/dev/ram0", F_OK))
		CHECK(!system("insmod \"$SHMGC_KERNEL_MODULES/brd.ko\""));
	disk = open("/dev/ram0", O_RDWR | O_DIRECT);
	CHECK(disk >= 0);
	heap = new_heap(64 * MIB);
	for (size_t size = 4096; size <= MIB; size *= 16) {
		from = MUST(shmgc_pin_new(heap, size, 4096));
		to = MUST(shmgc_pin_new(heap, size, 4096));
		fill_bytes(shmgc_pin_address(from), size, size);
		churn(heap);
		CHECK_EQ(pwrite(disk, shmgc_pin_address(from), size, 0), size);
		CHECK_EQ(pread(disk, shmgc_pin_address(to), size, 0), size);
		churn(heap);
		check_pin(to, size);
	}
}

static void are_aligned(void)
{
	static const char zeroes[100];

	heap = new_heap(8 * MIB);
	for (size_t alignment = 1; alignment <= SHMGC_PIN_ALIGNMENT_MAX; alignment *= 2) {
		shmgc_pin *pin = MUST(shmgc_pin_new(heap, sizeof(zeroes), alignment));

		CHECK_EQ((uintptr_t)shmgc_pin_address(pin) % alignment, 0);
		CHECK_EQ(shmgc_pin_length(pin), sizeof(zeroes));
		CHECK(!memcmp(shmgc_pin_address(pin), zeroes, sizeof(zeroes)));
		memset(shmgc_pin_address(pin), 0xff, sizeof(zeroes));
		shmgc_pin_close(pin);
	}
	shmgc_pin_close(MUST(shmgc_pin_new(heap, 0, 8)));
	CHECK_ERRNO(!shmgc_pin_new(heap, 8, 0), EINVAL);
	CHECK_ERRNO(!shmgc_pin_new(heap, 8, 24), EINVAL);
	CHECK_ERRNO(!shmgc_pin_new(heap, 8, 2 * SHMGC_PIN_ALIGNMENT_MAX), EINVAL);
	CHECK_ERRNO(!shmgc_pin_new(heap, SIZE_MAX - 100, 4096), ENOMEM);
	CHECK_EQ(live_bytes(heap), 0);
}

static void ranges_stay_inside(void)
{
	static const size_t bad[][2] = {
		{ 0, 101 }, { 100, 1 }, { 101, 0 }, { 1, SIZE_MAX }, { SIZE_MAX, 2 }, { -8UL, 8 },
	};
	shmgc_pin *whole, *pin, *inner;
	shmgc_thread *t;
	char *object;

	heap = new_heap(16 * MIB);
	whole = pin_parcel(100, 1);
	object = shmgc_pin_object(whole);
	t = MUST(shmgc_enter(heap));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		void *address = (void *)((uintptr_t)object + bad[i][0]);

		CHECK_ERRNO(!shmgc_pin_open_range(whole, bad[i][0], bad[i][1]), ERANGE);
		CHECK_ERRNO(!shmgc_pin_open(t, object, address, bad[i][1]), ERANGE);
	}
	CHECK_ERRNO(!shmgc_pin_open(t, NULL, &t, 1), EFAULT);
	CHECK_ERRNO(!shmgc_pin_open(t, object + 8, object + 8, 1), EFAULT);
	CHECK_ERRNO(!shmgc_pin_open(t, SHMGC_TRUE, SHMGC_TRUE, 0), EFAULT);
	shmgc_leave(t);
	CHECK_EQ(stats_of(heap).pins, 1);

	pin = whole;
	for (int depth = 1; depth <= SHMGC_PIN_DEPTH_MAX; depth++) {
		inner = MUST(shmgc_pin_open_range(pin, 1, 100 - 2 * depth));
		CHECK_EQ(shmgc_pin_address(inner), object + depth);
		CHECK_ERRNO(!shmgc_pin_open_range(inner, 1, 100 - 2 * depth), ERANGE);
		shmgc_pin_close(pin);
		pin = inner;
	}
	CHECK_ERRNO(!shmgc_pin_open_range(pin, 0, 0), ELOOP);
	churn(heap);
	check_bytes(object, 100, 1);
	shmgc_pin_close(pin);
	CHECK_EQ(live_bytes(heap), 0);
}

struct table {
	long count;
	void *owner;
	struct {
		long before;
		void *key;
		long after;
	} rows[];
};

static void never_cover_references(void)
{
	size_t size = sizeof(struct table) + 3 * sizeof(((struct table *)0)->rows[0]);
	shmgc_thread *t;
	shmgc_type type;
	char *table;

	heap = new_heap(16 * MIB);
	type = MUST(shmgc_define(heap, SHMGC_ARRAY_TYPE(struct table, rows, SHMGC_REF(owner),
							SHMGC_REF(rows[0].key))));
	t = MUST(shmgc_enter(heap));
	table = MUST(new_retrying(t, type, 3));
	for (size_t start = 0; start < size; start += 3) {
		bool plain = true;

		for (size_t last = start; last < size; last++) {
			shmgc_pin *pin = shmgc_pin_open(t, table, table + start, last + 1 - start);

			plain &= last < 16 ? last < 8 : (last - 16) % 24 / 8 != 1;
			CHECK(plain ? !!pin : !pin && errno == ERANGE);
			shmgc_pin_close(pin);
		}
	}
	shmgc_leave(t);
}

struct sharing {
	uint64_t key;
	void *address;
};

static void share_and_wait(void *arg)
{
	struct sharing *sharing = arg;
	shmgc_pin *range = MUST(shmgc_pin_open_range(pin_parcel(100, 3), 10, 20));

	CHECK(!shmgc_make_read_only(heap));
	sharing->address = shmgc_pin_address(range);
	__atomic_store_n(&sharing->key, MUST(shmgc_pin_share(range)), __ATOMIC_RELEASE);
	pause();
}

static void are_shared_by_key(void)
{
	struct sharing *sharing = shared_memory(sizeof(*sharing));
	shmgc_heap *other = new_heap(MIB);
	shmgc_pin *pin;
	uint64_t key;
	pid_t owner;

	heap = new_heap(16 * MIB);
	owner = spawn(share_and_wait, sharing);
	WAIT_UNTIL(__atomic_load_n(&sharing->key, __ATOMIC_ACQUIRE));
	CHECK_ERRNO(!shmgc_pin_open_key(other, sharing->key), ENOENT);
	CHECK_ERRNO(!shmgc_pin_open_key(heap, 0), ENOENT);
	pin = MUST(shmgc_pin_open_key(heap, sharing->key));
	CHECK_EQ(shmgc_pin_address(pin), sharing->address);
	CHECK_EQ(shmgc_pin_length(pin), 20);

	kill_and_join(owner);
	WAIT_UNTIL(stats_of(heap).pins == 1);
	CHECK_ERRNO(!shmgc_pin_open_key(heap, sharing->key), ENOENT);
	churn(heap);
	check_bytes(shmgc_pin_object(pin), 100, 3);

	key = MUST(shmgc_pin_share(pin));
	CHECK_EQ(shmgc_pin_share(pin), key);
	shmgc_pin_close(pin);
	CHECK_ERRNO(!shmgc_pin_open_key(heap, key), ENOENT);
	CHECK_EQ(live_bytes(heap), 0);
}

static void end_with_eviction(void)
{
	shmgc_heap *admin;
	shmgc_pin *pin;

	heap = new_heap(16 * MIB);
	admin = MUST(shmgc_open_id(shmgc_heap_id(heap), SHMGC_NO_ATTACH));
	pin = pin_parcel(100, 1);
	CHECK(!shmgc_evict(admin, shmgc_client_id(heap)));
	CHECK_EQ(stats_of(admin).pins, 0);
	CHECK_ERRNO(!shmgc_pin_share(pin), ENOTCONN);
	shmgc_pin_close(pin);
	CHECK_EQ(live_bytes(admin), 0);
}

static const struct test_case cases[] = {
	TEST(stay_across_cycles),
	TEST(only_while_pinned),
	TEST(cross_fork),
	TEST(take_a_blocked_read),
	MODULE_TEST(take_direct_io, "a block device"),
	TEST(are_aligned),
	TEST(ranges_stay_inside),
	TEST(never_cover_references),
	TEST(are_shared_by_key),
	MODULE_TEST(end_with_eviction, "to survive eviction with a pin"),
};

TEST_MAIN(cases)
