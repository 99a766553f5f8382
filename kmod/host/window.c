// SPDX-License-Identifier: GPL-2.0
/* The caller's pages are pinned, and written through the kernel's linear map. */
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "host/window.h"

#define CHUNK_PAGES (SZ_2M >> PAGE_SHIFT)

struct chunk {
	unsigned long count;
	struct page **pages;
};

/**
 * struct shmgc_window - an open window
 * @offset: where the buffer starts in its first page
 * @count: the chunks that have been begun
 * @chunks: each but the last has CHUNK_PAGES pinned pages
 */
struct shmgc_window {
	size_t offset;
	size_t count;
	struct chunk chunks[];
};

static int pin_chunk(struct chunk *chunk, struct shmgc_account *account, unsigned long address,
		     unsigned long count)
{
	if (fatal_signal_pending(current))
		return -EINTR;
	/* A fault that finds no memory would call the OOM killer, perhaps on the heap's users. */
	if (!shmgc_account_has_room(account, count << PAGE_SHIFT))
		return -ENOMEM;
	chunk->pages = kmalloc_array(count, sizeof(*chunk->pages), SHMGC_GFP);
	if (!chunk->pages)
		return -ENOMEM;
	while (chunk->count < count) {
		int pinned = pin_user_pages_fast(address + (chunk->count << PAGE_SHIFT),
						 count - chunk->count, FOLL_WRITE | FOLL_LONGTERM,
						 chunk->pages + chunk->count);

		if (pinned <= 0)
			return pinned == -ENOMEM || pinned == -EINTR ? pinned : -EFAULT;
		chunk->count += pinned;
	}
	return 0;
}

struct shmgc_window *shmgc_window_open(struct shmgc_account *account, u64 address, size_t size)
{
	unsigned long pages = size ? DIV_ROUND_UP(offset_in_page(address) + size, PAGE_SIZE) : 0;
	struct shmgc_window *window;
	unsigned long done;
	int err = 0;

	window = kvzalloc(struct_size(window, chunks, DIV_ROUND_UP(pages, CHUNK_PAGES)), SHMGC_GFP);
	if (!window)
		return ERR_PTR(-ENOMEM);
	window->offset = offset_in_page(address);
	for (done = 0; !err && done < pages; done += CHUNK_PAGES) {
		err = pin_chunk(&window->chunks[window->count++], account,
				(address & PAGE_MASK) + (done << PAGE_SHIFT),
				min_t(unsigned long, pages - done, CHUNK_PAGES));
		cond_resched();
	}
	if (!err)
		return window;
	shmgc_window_close(window, 0);
	return ERR_PTR(err);
}

void shmgc_window_write(struct shmgc_window *window, size_t offset, const void *from, size_t size)
{
	size_t piece, page;

	for (offset += window->offset; size; offset += piece, from += piece, size -= piece) {
		page = offset >> PAGE_SHIFT;
		piece = min_t(size_t, size, PAGE_SIZE - offset_in_page(offset));
		memcpy_to_page(window->chunks[page / CHUNK_PAGES].pages[page % CHUNK_PAGES],
			       offset_in_page(offset), from, piece);
	}
}

int shmgc_window_close(struct shmgc_window *window, size_t size)
{
	struct chunk *chunk;

	if (IS_ERR_OR_NULL(window))
		return 0;
	for (chunk = window->chunks; chunk < window->chunks + window->count; chunk++) {
		unpin_user_pages_dirty_lock(chunk->pages, chunk->count, true);
		kfree(chunk->pages);
		cond_resched();
	}
	kvfree(window);
	return 0;
}
