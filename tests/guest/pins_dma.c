// SPDX-License-Identifier: MIT
/*
 * A dead client's pin lasts while its pages are pinned for DMA. A buffer that is
 * registered with io_uring is pinned in that way, until its ring lets go. Linux
 * 6.1 refuses to register a device's pages.
 */
#include <linux/io_uring.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/parcel.h"

static shmgc_heap *heap;
static int ring;

/* Only the last page is registered. Two pins of one object make one orphan. */
static void register_and_die(void *arg)
{
	struct iovec *bytes = arg;
	shmgc_pin *pin = MUST(shmgc_pin_new(heap, bytes->iov_len, 4096));
	struct iovec last = { (char *)shmgc_pin_address(pin) + bytes->iov_len - 4096, 4096 };

	bytes->iov_base = shmgc_pin_address(pin);
	fill_bytes(bytes->iov_base, bytes->iov_len, 1);
	CHECK(shmgc_pin_share(pin));
	CHECK(!syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &last, 1));
	raise(SIGKILL);
}

static void make_orphan(struct iovec *bytes)
{
	heap = new_heap(64 * MIB);
	ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){});
	CHECK(ring >= 0);
	join_killed(spawn(register_and_die, bytes), SIGKILL);
	WAIT_UNTIL(stats_of(heap).clients == 1 && stats_of(heap).pins <= 1);
}

static void unregister(void)
{
	CHECK(!syscall(SYS_io_uring_register, ring, IORING_UNREGISTER_BUFFERS, NULL, 0));
}

static void last_as_long_as_dma(void)
{
	struct iovec *bytes = shared_memory(sizeof(*bytes));

	for (bytes->iov_len = 4096; bytes->iov_len <= MIB; bytes->iov_len *= 256) {
		make_orphan(bytes);
		sleep_ms(300);
		churn(heap);
		CHECK_EQ(stats_of(heap).pins, 1);
		check_bytes(bytes->iov_base, bytes->iov_len, 1);
		unregister();
		WAIT_UNTIL(!stats_of(heap).pins);
		CHECK_EQ(live_bytes(heap), 0);
	}
}

static void do_not_keep_the_heap(void)
{
	struct iovec *bytes = shared_memory(sizeof(*bytes));
	uint64_t id;

	bytes->iov_len = 4096;
	make_orphan(bytes);
	id = shmgc_heap_id(heap);
	shmgc_close(heap);
	CHECK_ERRNO(!shmgc_open_id(id, SHMGC_NO_ATTACH), ENOENT);
	unregister();
}

static const struct test_case cases[] = { TEST(last_as_long_as_dma), TEST(do_not_keep_the_heap) };

TEST_MAIN(cases)
