// SPDX-License-Identifier: GPL-2.0
/* The daemon cannot reach its caller's memory, so it fills its own and sends that at the end. */
#include <sys/mman.h>

#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "host/cgroup.h"
#include "host/window.h"

#define PIECE_SIZE (2 * SZ_1M)

struct shmgc_window {
	u64 address;
	size_t size;
	char *memory;
};

/* A piece at a time, since others may be taking memory too. */
static bool populate(struct shmgc_window *window)
{
	size_t done, piece;

	madvise(window->memory, window->size, MADV_HUGEPAGE);
	for (done = 0; done < window->size; done += piece) {
		size_t left = window->size - done;

		piece = min_t(size_t, left, 8 * PIECE_SIZE);
		if (!shmgc_cgroup_has_room(left) || !shmgc_system_has_room(left) ||
		    (madvise(window->memory + done, piece, MADV_POPULATE_WRITE) && errno == ENOMEM))
			return false;
	}
	return true;
}

struct shmgc_window *shmgc_window_open(struct shmgc_account *account, u64 address, size_t size)
{
	struct shmgc_window *window = kzalloc(sizeof(*window), SHMGC_GFP);

	if (!window)
		return ERR_PTR(-ENOMEM);
	*window = (struct shmgc_window){ address, size ?: 1 };
	window->memory = mmap(NULL, window->size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (window->memory != MAP_FAILED && populate(window))
		return window;
	if (window->memory != MAP_FAILED)
		munmap(window->memory, window->size);
	kfree(window);
	return ERR_PTR(-ENOMEM);
}

void shmgc_window_write(struct shmgc_window *window, size_t offset, const void *from, size_t size)
{
	memcpy(window->memory + offset, from, size);
}

/* Each piece is given back once it has been sent, so there is never a second whole copy. */
int shmgc_window_close(struct shmgc_window *window, size_t size)
{
	size_t done, piece;
	int err = 0;

	if (IS_ERR_OR_NULL(window))
		return 0;
	for (done = 0; !err && done < size; done += piece) {
		piece = min_t(size_t, size - done, PIECE_SIZE);
		if (copy_to_user(u64_to_user_ptr(window->address + done), window->memory + done,
				 piece))
			err = -EFAULT;
		madvise(window->memory + done, piece, MADV_DONTNEED);
	}
	munmap(window->memory, window->size);
	kfree(window);
	return err;
}
