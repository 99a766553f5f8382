// SPDX-License-Identifier: MIT
/*
 * A dead client's pin lasts while the kernel holds its pages for I/O. A buffer that is
 * registered with io_uring is pinned for DMA, until its ring lets go. Linux 6.1
 * refuses to register a device's pages. A pipe holds plain references after
 * vmsplice(), as some direct reads do.
 */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <string.h>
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

static void dma_keeps_a_pin(void)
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

static void dma_does_not_keep_the_heap(void)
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

static int pipe_fds[2];

static void splice_and_die(void *arg)
{
	struct iovec *bytes = arg;
	shmgc_pin *pin = MUST(shmgc_pin_new(heap, bytes->iov_len, 4096));
	struct iovec last = { (char *)shmgc_pin_address(pin) + bytes->iov_len - 4096, 4096 };

	bytes->iov_base = shmgc_pin_address(pin);
	fill_bytes(bytes->iov_base, bytes->iov_len, 1);
	CHECK_EQ(vmsplice(pipe_fds[1], &last, 1, 0), 4096);
	raise(SIGKILL);
}

static void references_keep_a_pin(void)
{
	struct iovec *bytes = shared_memory(sizeof(*bytes));
	char page[4096];

	heap = new_heap(64 * MIB);
	CHECK(!pipe(pipe_fds));
	for (bytes->iov_len = 4096; bytes->iov_len <= MIB; bytes->iov_len *= 256) {
		join_killed(spawn(splice_and_die, bytes), SIGKILL);
		churn(heap);
		CHECK_EQ(stats_of(heap).pins, 1);
		/* This also maps the pages here, which must not count as I/O. */
		check_bytes(bytes->iov_base, bytes->iov_len, 1);
		CHECK_EQ(read(pipe_fds[0], page, sizeof(page)), sizeof(page));
		CHECK(!memcmp(page, (char *)bytes->iov_base + bytes->iov_len - 4096, sizeof(page)));
		WAIT_UNTIL(!stats_of(heap).pins);
		CHECK_EQ(live_bytes(heap), 0);
	}
}

static const struct test_case cases[] = {
	TEST(dma_keeps_a_pin),
	TEST(dma_does_not_keep_the_heap),
	TEST(references_keep_a_pin),
};

TEST_MAIN(cases)
