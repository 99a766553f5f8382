/* SPDX-License-Identifier: GPL-2.0 */
/* The memory behind one mapping of a client's. The daemon's is a memfd; the rig has its own. */
#ifndef DAEMON_MEMORY_H
#define DAEMON_MEMORY_H

#include <linux/kernel.h>

/**
 * struct shmgc_memory - a sparse range, which costs memory only where it is committed
 * @address: where clients see it
 * @size: in bytes
 * @view: where this process does
 * @fd: what clients map
 */
struct shmgc_memory {
	u64 address;
	u64 size;
	void *view;
	int fd;
};

int shmgc_memory_create(struct shmgc_memory *memory, u64 address, u64 size);
void shmgc_memory_destroy(struct shmgc_memory *memory);
int shmgc_memory_commit(struct shmgc_memory *memory, u64 address, size_t size);
void shmgc_memory_decommit(struct shmgc_memory *memory, u64 address, size_t size);

static inline void *shmgc_memory_at(const struct shmgc_memory *memory, u64 address)
{
	return memory->view + (address - memory->address);
}

#endif /* DAEMON_MEMORY_H */
