// SPDX-License-Identifier: MIT
/* The module stays while a heap exists, and a load that runs out of memory leaves nothing. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/inject.h"
#include "lib/loops.h"
#include "lib/raw.h"
#include "lib/system.h"

#define MANY 1000000

static void *image;
static size_t image_size;

static int unload(void)
{
	return syscall(SYS_delete_module, "shmgc", O_NONBLOCK);
}

static int load(void)
{
	return syscall(SYS_init_module, image, image_size, "");
}

static void read_image(void)
{
	int fd = open(MUST(getenv("SHMGC_MODULE")), O_RDONLY);

	image_size = lseek(fd, 0, SEEK_END);
	image = mmap(NULL, image_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	CHECK(image != MAP_FAILED && !close(fd));
}

static void load_for_good(void)
{
	struct loops *loops;

	CHECK(!load() && !chmod(SHMGC_DEVICE, 0666));
	loops = loops_open(new_heap(MIB));
	loops_verify(loops);
}

static void unloading_is_refused_while_a_heap_exists(void)
{
	shmgc_heap *heap = MUST(shmgc_open("loading", SHMGC_CREATE | SHMGC_NO_ATTACH, NULL));
	struct raw_client client;
	char path[32];
	int fd;

	read_image();
	/* In turn only a name, a descriptor, a mapping and a path keep the module. */
	shmgc_close(heap);
	CHECK_ERRNO(unload(), EWOULDBLOCK);

	heap = MUST(shmgc_open("loading", SHMGC_NO_ATTACH, NULL));
	fd = shmgc_export_fd(heap, 0);
	shmgc_close(heap);
	CHECK(!shmgc_unlink("loading"));
	CHECK_ERRNO(unload(), EWOULDBLOCK);

	raw_attach(&client, fd, 0);
	CHECK(!close(fd));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", client.fd);
	fd = open(path, O_PATH);
	CHECK(fd >= 0 && !close(client.fd));
	CHECK_ERRNO(unload(), EWOULDBLOCK);

	CHECK(!munmap((void *)client.layout.data, client.layout.data_size));
	CHECK(!munmap((void *)client.layout.control, client.layout.control_size));
	await_no_heaps();
	CHECK_ERRNO(unload(), EWOULDBLOCK);

	CHECK(!close(fd));
	WAIT_UNTIL(!unload());
	CHECK_ERRNO(!shmgc_open(NULL, SHMGC_CREATE, NULL), ENODEV);
	load_for_good();
}

static bool load_with_failure(unsigned int nth)
{
	int result;

	inject_arm(nth);
	result = load();
	inject_disarm();
	if (!result)
		CHECK(!unload());
	else if (errno != ENOMEM && errno != EFAULT)
		FAIL("failure %u gave an odd error", nth);
	CHECK_ERRNO(access("/sys/kernel/shmgc", F_OK), ENOENT);
	CHECK_ERRNO(access(SHMGC_DEVICE, F_OK), ENOENT);
	return result;
}

static void injected_failures_at_load(void)
{
	unsigned int chances, tried = 0, errors = 0;

	read_image();
	inject_allow_all();
	inject_init();
	WAIT_UNTIL(!unload());
	inject_arm(MANY);
	CHECK(!load());
	chances = MANY - inject_disarm();
	CHECK(!unload());

	/* The module's own come last, after the loader's. A short run samples those. */
	for (int nth = chances; nth > 0 && tried < scaled(16, MANY); nth -= scaled(7, 1), tried++)
		errors += load_with_failure(nth);
	note("%u of %u failures tried gave %u errors", tried, chances, errors);
	load_for_good();
	CHECK(errors);
}

static const struct test_case cases[] = {
	TEST(unloading_is_refused_while_a_heap_exists),
	TEST(injected_failures_at_load),
};

TEST_MAIN(cases)
