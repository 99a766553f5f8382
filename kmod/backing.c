// SPDX-License-Identifier: GPL-2.0
/* What the collector gets from the kernel: memory for regions, and a view of the clients. */
#include <linux/vmalloc.h>

#include "client.h"

#define REGION_PAGES_MAX DIV_ROUND_UP(1U << SHMGC_REGION_SHIFT_MAX, PAGE_SIZE)

/* The page at a user address within the region. */
struct page *shmgc_backing_page(const struct shmgc_region *region, u64 address)
{
	void *kernel = (void *)region->mem + (address - region->address);

	return is_vmalloc_addr(kernel) ? vmalloc_to_page(kernel) : virt_to_page(kernel);
}

static void *alloc_metadata(struct shmgc_gc *gc, size_t size)
{
	return shmgc_account_alloc(&shmgc_heap_of(gc)->account, size);
}

static void free_metadata(struct shmgc_gc *gc, void *memory, size_t size)
{
	shmgc_account_free(&shmgc_heap_of(gc)->account, memory, size);
}

static unsigned int region_pages(const struct shmgc_gc *gc)
{
	return shmgc_region_size(gc) >> PAGE_SHIFT;
}

static void put_pages(struct shmgc_gc *gc, struct page **pages)
{
	unsigned int i;

	for (i = 0; i < region_pages(gc); i++)
		shmgc_account_put_page(&shmgc_heap_of(gc)->account, pages[i]);
}

/* Contiguous pages are reached through the kernel's linear map, and its large TLB entries. */
static int commit(struct shmgc_gc *gc, struct shmgc_region *region)
{
	struct page *pages[REGION_PAGES_MAX];
	unsigned int count = region_pages(gc), i;
	int err;

	err = shmgc_account_get_pages(&shmgc_heap_of(gc)->account, pages, ilog2(count));
	if (err)
		return err;

	for (i = 1; i < count && page_to_pfn(pages[i]) == page_to_pfn(pages[0]) + i; i++)
		;
	region->mem = i == count ? page_address(pages[0]) : vmap(pages, count, VM_MAP, PAGE_KERNEL);
	if (region->mem)
		return 0;
	put_pages(gc, pages);
	return -ENOMEM;
}

static void decommit(struct shmgc_gc *gc, struct shmgc_region *region)
{
	struct shmgc_heap *heap = shmgc_heap_of(gc);
	struct page *pages[REGION_PAGES_MAX];
	struct shmgc_client *client;
	unsigned int i;

	mutex_lock(&heap->clients_lock);
	list_for_each_entry(client, &heap->clients, link)
		shmgc_mapping_zap(client, region->address, shmgc_region_size(gc));
	mutex_unlock(&heap->clients_lock);

	for (i = 0; i < region_pages(gc); i++)
		pages[i] = shmgc_backing_page(region, region->address + i * PAGE_SIZE);
	if (is_vmalloc_addr(region->mem))
		vunmap(region->mem);
	put_pages(gc, pages);
}

static u8 *card_page(struct shmgc_gc *gc, u64 address)
{
	struct shmgc_heap *heap = shmgc_heap_of(gc);

	return shmgc_pages_at(&heap->pages,
			      heap->cards +
				      shmgc_table_index(&gc->card_pages, address) * PAGE_SIZE);
}

static void stirred(struct shmgc_gc *gc)
{
	struct shmgc_heap *heap = shmgc_heap_of(gc);

	if (!delayed_work_pending(&heap->tick) && refcount_read(&heap->refs))
		queue_delayed_work(shmgc_workqueue, &heap->tick, HZ);
}

const struct shmgc_gc_ops shmgc_backing_ops = {
	.alloc = alloc_metadata,
	.free = free_metadata,
	.commit = commit,
	.decommit = decommit,
	.card_page = card_page,
	.observe = shmgc_thread_observe,
	.revoke = shmgc_mapping_revoke,
	.unmap = shmgc_mapping_unmap,
	.restore = shmgc_mapping_restore,
	.stirred = stirred,
};
