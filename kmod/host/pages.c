// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "host/pages.h"

/* The pages will lie in the mapping of @size bytes at @address. A kernel need not know that. */
int shmgc_pages_init(struct shmgc_pages *set, struct shmgc_account *account, u64 address, u64 size)
{
	xa_init_flags(&set->pages, XA_FLAGS_ACCOUNT);
	set->account = account;
	return 0;
}

void shmgc_pages_destroy(struct shmgc_pages *set)
{
	unsigned long index;
	struct page *page;

	xa_for_each(&set->pages, index, page) {
		shmgc_account_put_page(set->account, page);
		cond_resched();
	}
	xa_destroy(&set->pages);
}

static struct page *populate(struct shmgc_pages *set, u64 address)
{
	struct page *page = shmgc_pages_find(set, address), *other;
	int err;

	if (page)
		return page;
	err = shmgc_account_get_pages(set->account, &page, 0);
	if (err)
		return ERR_PTR(err);

	other = xa_cmpxchg(&set->pages, address >> PAGE_SHIFT, NULL, page, SHMGC_GFP);
	if (!other)
		return page;
	shmgc_account_put_page(set->account, page);
	return xa_is_err(other) ? ERR_PTR(xa_err(other)) : other;
}

/* The kernel's address for @address, good to the end of its page, or an ERR_PTR(). */
void *shmgc_pages_at(struct shmgc_pages *set, u64 address)
{
	struct page *page = populate(set, address);

	return IS_ERR(page) ? ERR_CAST(page) : page_address(page) + offset_in_page(address);
}

/* A contiguous view of @size bytes from the page-aligned @address, or an ERR_PTR(). */
void *shmgc_pages_map(struct shmgc_pages *set, u64 address, size_t size)
{
	size_t count = DIV_ROUND_UP(size, PAGE_SIZE), i;
	struct page **pages;
	void *mapping = NULL;

	pages = shmgc_account_alloc(set->account, count * sizeof(*pages));
	if (IS_ERR(pages))
		return pages;

	for (i = 0; i < count && !mapping; i++) {
		pages[i] = populate(set, address + i * PAGE_SIZE);
		if (IS_ERR(pages[i]))
			mapping = pages[i];
		cond_resched();
	}
	mapping = mapping ?: vmap(pages, count, VM_MAP, PAGE_KERNEL);
	shmgc_account_free(set->account, pages, count * sizeof(*pages));
	return mapping ?: ERR_PTR(-ENOMEM);
}

/* Does nothing for NULL or an ERR_PTR(). */
void shmgc_pages_unmap(const void *mapping)
{
	if (!IS_ERR_OR_NULL(mapping))
		vunmap(mapping);
}
