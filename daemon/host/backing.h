/* SPDX-License-Identifier: GPL-2.0 */
/* The memory behind a heap's regions, which lies in the same memfd as the heap's tables. */
#ifndef _SHMGC_BACKING_H
#define _SHMGC_BACKING_H

#include <linux/mutex.h>

#include "gc/gc.h"
#include "host/pages.h"
#include "host/view.h"

struct shmgc_backing {
	struct shmgc_pages *tables;
};

void shmgc_backing_init(struct shmgc_backing *backing, struct shmgc_pages *tables);
void *shmgc_backing_commit(struct shmgc_backing *backing, u64 address, size_t size);
void shmgc_backing_decommit(struct shmgc_backing *backing, const struct shmgc_extent *extent,
			    size_t keep);

/* Memory is tied to its offset in the memfd, so two regions change places by a copy. */
#define SHMGC_BACKING_IS_LINEAR true

void shmgc_backing_exchange(struct shmgc_backing *backing, struct shmgc_extent *a,
			    struct shmgc_extent *b);

static inline void *shmgc_backing_narrow(const struct shmgc_extent *part)
{
	return part->memory;
}

/* A hole takes effect in every view by itself, so they need not be listed. */
static inline void shmgc_backing_add_view(struct shmgc_backing *backing, struct shmgc_view *view)
{
}

static inline void shmgc_backing_remove_view(struct shmgc_backing *backing, struct shmgc_view *view)
{
}

/* Only a kernel can tell, so a pin ends with its client. */
static inline bool shmgc_backing_is_under_io(const struct shmgc_extent *extent, u64 address)
{
	return false;
}

#endif /* _SHMGC_BACKING_H */
