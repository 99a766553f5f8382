/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One client's view of a heap. A daemon cannot take pages out of another process, so there is
 * little here. The collector revokes a view in order to run around a section that holds still, and
 * to pack large objects. The first never happens, since shmgc_task_observe() calls no thread still.
 * For the second it is enough that no section is open.
 */
#ifndef _SHMGC_VIEW_H
#define _SHMGC_VIEW_H

#include <linux/fs.h>

#include "uapi/shmgc.h"

#define SHMGC_CLIENT_FILE "shmgc-client"

/**
 * struct shmgc_view - a client's mappings
 * @detached: the client is leaving, and may not map or pin any more
 * @take_away: set once a process has the mappings. Returns when it can no longer use them.
 */
struct shmgc_view {
	bool detached;
	void (*take_away)(struct shmgc_view *view);
};

static inline void shmgc_view_init(struct shmgc_view *view,
				   const struct shmgc_client_layout *layout, u64 tables)
{
}

static inline struct file *shmgc_view_file(struct shmgc_view *view,
					   const struct file_operations *fops, void *private_data)
{
	return anon_inode_getfile(SHMGC_CLIENT_FILE, fops, private_data, O_RDWR);
}

static inline void shmgc_view_file_released(struct shmgc_view *view)
{
}

static inline void shmgc_view_detach(struct shmgc_view *view)
{
	/* Either this sees take_away, or whoever sets that sees detached afterwards. */
	smp_store_mb(view->detached, true);
	if (__atomic_load_n(&view->take_away, __ATOMIC_SEQ_CST))
		view->take_away(view);
}

static inline bool shmgc_view_is_detached(const struct shmgc_view *view)
{
	return __atomic_load_n(&view->detached, __ATOMIC_SEQ_CST);
}

static inline bool shmgc_view_revoke(struct shmgc_view *view)
{
	return true;
}

static inline u64 shmgc_view_mapped(const struct shmgc_view *view)
{
	return 0;
}

static inline void shmgc_view_unmap(struct shmgc_view *view, u64 address, u64 size)
{
}

/* In the checking mode, the library protects its own pages. */
static inline void shmgc_view_zap(struct shmgc_view *view, u64 address, u64 size)
{
}

static inline void shmgc_view_restore(struct shmgc_view *view)
{
}

#endif /* _SHMGC_VIEW_H */
