// SPDX-License-Identifier: GPL-2.0
/* Sparse memfds. They are sealed against resizing, so that no client can make the daemon fault. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/cgroup.h"
#include "host/memory.h"

int shmgc_memory_create(struct shmgc_memory *memory, u64 address, u64 size)
{
	int fd = memfd_create("shmgc", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	void *view = MAP_FAILED;

	if (fd < 0)
		return errno == EMFILE ? -ENFILE : -errno;
	if (!ftruncate(fd, size) &&
	    !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		view = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (view == MAP_FAILED) {
		pr_err("cannot make a mapping of %llu MiB: %m; check 'ulimit -v' and 'ulimit -f'\n",
		       size >> 20);
		close(fd);
		return -ENOMEM;
	}
	/* A core dump would fill every hole. */
	madvise(view, size, MADV_DONTDUMP);
	*memory = (struct shmgc_memory){ address, size, view, fd };
	return 0;
}

void shmgc_memory_destroy(struct shmgc_memory *memory)
{
	munmap(memory->view, memory->size);
	close(memory->fd);
}

int shmgc_memory_commit(struct shmgc_memory *memory, u64 address, size_t size)
{
	if (!shmgc_cgroup_has_room(size))
		return -ENOMEM;
	if (!madvise(shmgc_memory_at(memory, address), size, MADV_POPULATE_WRITE))
		return 0;
	/* Linux before 5.14 lacks that advice, and maps the pages as they are touched. */
	if (errno == EINVAL && !fallocate(memory->fd, 0, address - memory->address, size))
		return 0;
	shmgc_memory_decommit(memory, address, size);
	return -ENOMEM;
}

/* The hole reads as zeroes in every process. */
void shmgc_memory_decommit(struct shmgc_memory *memory, u64 address, size_t size)
{
	WARN_ON_ONCE(
		TEMP_FAILURE_RETRY(fallocate(memory->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
					     address - memory->address, size)));
}
