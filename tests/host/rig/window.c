// SPDX-License-Identifier: MIT
/* As in the module, the caller's pages are faulted in first, and then written in place. */
#include <string.h>
#include <sys/mman.h>

#include <linux/mm.h>

#include "host/window.h"

struct shmgc_window *shmgc_window_open(struct shmgc_account *account, u64 address, size_t size)
{
	madvise((void *)(address & PAGE_MASK), size + address % PAGE_SIZE, MADV_POPULATE_WRITE);
	return (struct shmgc_window *)address;
}

void shmgc_window_write(struct shmgc_window *window, size_t offset, const void *from, size_t size)
{
	memcpy((char *)window + offset, from, size);
}

int shmgc_window_close(struct shmgc_window *window, size_t size)
{
	return 0;
}
