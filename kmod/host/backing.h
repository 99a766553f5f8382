/* SPDX-License-Identifier: GPL-2.0 */
/* The pages behind a heap's regions, and the views that may have them mapped. */
#ifndef _SHMGC_BACKING_H
#define _SHMGC_BACKING_H

#include <linux/mutex.h>

#include "gc/gc.h"
#include "host/pages.h"
#include "host/view.h"

/**
 * struct shmgc_backing - one heap's
 * @account: pays for the pages
 * @lock: guards @views
 * @views: the struct shmgc_view of each attached client
 */
struct shmgc_backing {
	struct shmgc_account *account;
	struct mutex lock; /* guards views */
	struct list_head views;
};

void shmgc_backing_init(struct shmgc_backing *backing, struct shmgc_pages *tables);
void shmgc_backing_add_view(struct shmgc_backing *backing, struct shmgc_view *view);
void shmgc_backing_remove_view(struct shmgc_backing *backing, struct shmgc_view *view);
void *shmgc_backing_commit(struct shmgc_backing *backing, u64 address, size_t size);
void *shmgc_backing_narrow(const struct shmgc_extent *part);
void shmgc_backing_decommit(struct shmgc_backing *backing, const struct shmgc_extent *extent,
			    size_t keep);
struct page *shmgc_backing_page(const struct shmgc_extent *extent, u64 address);
bool shmgc_backing_is_under_io(const struct shmgc_extent *extent, u64 address);

/* Pages can be mapped at any address, so two regions change places without a copy. */
#define SHMGC_BACKING_IS_LINEAR false

static inline void shmgc_backing_exchange(struct shmgc_backing *backing, struct shmgc_extent *a,
					  struct shmgc_extent *b)
{
}

#endif /* _SHMGC_BACKING_H */
