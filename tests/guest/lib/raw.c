// SPDX-License-Identifier: MIT
#include <sys/mman.h>
#include <unistd.h>

#include "raw.h"

static int map(struct raw_client *client, uint64_t address, uint64_t size, int protection)
{
	void *mapped = mmap((void *)address, size, protection, MAP_SHARED | MAP_FIXED_NOREPLACE,
			    client->fd, address - client->layout.data);

	return mapped == MAP_FAILED ? -1 : 0;
}

int raw_map_control(struct raw_client *client)
{
	return map(client, client->layout.control, client->layout.control_size,
		   PROT_READ | PROT_WRITE);
}

int raw_map_data(struct raw_client *client, int protection)
{
	return map(client, client->layout.data, client->layout.data_size, protection);
}

void raw_attach(struct raw_client *client, int heap_fd, uint32_t flags)
{
	struct shmgc_ioc_index thread = {};

	client->fd = CALL(heap_fd, ATTACH, shmgc_ioc_flags, .flags = flags);
	CHECK(client->fd >= 0 && !ioctl(client->fd, SHMGC_IOC_LAYOUT, &client->layout));
	CHECK(!raw_map_control(client));
	CHECK(!raw_map_data(client, PROT_READ | (flags & SHMGC_ATTACH_READ_ONLY ? 0 : PROT_WRITE)));
	CHECK(!ioctl(client->fd, SHMGC_IOC_THREAD_ADD, &thread));
	client->slot = (struct shmgc_slot *)client->layout.slots + thread.index;
}

void raw_detach(struct raw_client *client)
{
	CHECK(!munmap((void *)client->layout.data, client->layout.data_size));
	CHECK(!munmap((void *)client->layout.control, client->layout.control_size));
	CHECK(!close(client->fd));
}
