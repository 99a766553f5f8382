// SPDX-License-Identifier: GPL-2.0
#include <linux/vmalloc.h>

#include "host/backing.h"

#define REGION_PAGES_MAX DIV_ROUND_UP(1U << SHMGC_REGION_SHIFT_MAX, PAGE_SIZE)

/* The objects lie in the same mapping as @tables, and the same account pays for them. */
void shmgc_backing_init(struct shmgc_backing *backing, struct shmgc_pages *tables)
{
	backing->account = tables->account;
	mutex_init(&backing->lock);
	INIT_LIST_HEAD(&backing->views);
}

void shmgc_backing_add_view(struct shmgc_backing *backing, struct shmgc_view *view)
{
	mutex_lock(&backing->lock);
	list_add_tail(&view->link, &backing->views);
	mutex_unlock(&backing->lock);
}

/* The view has been detached. */
void shmgc_backing_remove_view(struct shmgc_backing *backing, struct shmgc_view *view)
{
	mutex_lock(&backing->lock);
	list_del(&view->link);
	mutex_unlock(&backing->lock);
}

/* The page at a user address within the extent. */
struct page *shmgc_backing_page(const struct shmgc_extent *extent, u64 address)
{
	void *kernel = extent->memory + (address - extent->address);

	return is_vmalloc_addr(kernel) ? vmalloc_to_page(kernel) : virt_to_page(kernel);
}

/* The pages are never compound. The kernel's own accessors differ, and not all are exported. */
static int mappings_of(struct page *page)
{
	return atomic_read_acquire(&page->_mapcount) + 1;
}

/*
 * Whether I/O may be using that page. The heap has one reference to it, and each mapping one.
 * Any other is taken for I/O, because a plain reference does not say what it is for.
 *
 * A mapping is counted only while it has its reference. The count is read on both sides, so that
 * a mapping that comes or goes in between cannot stand for the reference of some I/O.
 */
bool shmgc_backing_is_under_io(const struct shmgc_extent *extent, u64 address)
{
	struct page *page = shmgc_backing_page(extent, address);
	int mappings, references;

	preempt_disable();
	mappings = mappings_of(page);
	references = page_ref_count(page);
	smp_rmb(); /* The second count of mappings comes last. */
	mappings = min(mappings, mappings_of(page));
	preempt_enable();
	return references > 1 + mappings;
}

static void put_pages(struct shmgc_backing *backing, struct page **pages, unsigned int count)
{
	while (count)
		shmgc_account_put_page(backing->account, pages[--count]);
}

/*
 * Zeroed memory for a region, or an ERR_PTR(). Contiguous pages are reached through the
 * kernel's linear map, and its large TLB entries.
 */
void *shmgc_backing_commit(struct shmgc_backing *backing, u64 address, size_t size)
{
	unsigned int count = size >> PAGE_SHIFT, i;
	struct page *pages[REGION_PAGES_MAX];
	void *memory;
	int err;

	err = shmgc_account_get_pages(backing->account, pages, ilog2(count));
	if (err)
		return ERR_PTR(err);

	for (i = 1; i < count && page_to_pfn(pages[i]) == page_to_pfn(pages[0]) + i; i++)
		;
	memory = i == count ? page_address(pages[0]) : vmap(pages, count, VM_MAP, PAGE_KERNEL);
	if (memory)
		return memory;
	put_pages(backing, pages, count);
	return ERR_PTR(-ENOMEM);
}

/* Fills @pages with those of the extent from byte @from on. Returns how many. */
static unsigned int list_pages(const struct shmgc_extent *extent, size_t from, struct page **pages)
{
	unsigned int count = 0;

	for (; from < extent->size; from += PAGE_SIZE)
		pages[count++] = shmgc_backing_page(extent, extent->address + from);
	return count;
}

/* A view of @part alone, or an ERR_PTR(). Part of a vmap() cannot be unmapped. */
void *shmgc_backing_narrow(const struct shmgc_extent *part)
{
	struct page *pages[REGION_PAGES_MAX];

	if (!is_vmalloc_addr(part->memory))
		return part->memory;
	return vmap(pages, list_pages(part, 0, pages), VM_MAP, PAGE_KERNEL) ?: ERR_PTR(-ENOMEM);
}

/* Ends the kernel's view of the extent, and frees all but its first @keep bytes. */
void shmgc_backing_decommit(struct shmgc_backing *backing, const struct shmgc_extent *extent,
			    size_t keep)
{
	struct page *pages[REGION_PAGES_MAX];
	unsigned int count = list_pages(extent, keep, pages);
	struct shmgc_view *view;

	/* This also waits for the faults that have found the old view. */
	mutex_lock(&backing->lock);
	list_for_each_entry(view, &backing->views, link) {
		if (count)
			shmgc_view_zap(view, extent->address + keep, extent->size - keep);
	}
	mutex_unlock(&backing->lock);

	if (is_vmalloc_addr(extent->memory))
		vunmap(extent->memory);
	put_pages(backing, pages, count);
}
