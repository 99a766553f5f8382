// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

#include "host/view.h"

/* The client's file sets view->mapping afterwards. */
void shmgc_view_init(struct shmgc_view *view, const struct shmgc_client_layout *layout, u64 tables)
{
	view->layout = layout;
	view->tables = tables;
	init_rwsem(&view->fault_lock);
	init_waitqueue_head(&view->wait);
}

/* For a view that has been revoked, so that no fault can race with it. */
void shmgc_view_unmap(struct shmgc_view *view, u64 address, u64 size)
{
	unmap_mapping_range(view->mapping, address - view->layout->data, size, 1);
}

/* Unmaps pages that a new fault can no longer look up. */
void shmgc_view_zap(struct shmgc_view *view, u64 address, u64 size)
{
	down_write(&view->fault_lock);
	up_write(&view->fault_lock);
	shmgc_view_unmap(view, address, size);
}

/* Takes the heap away for good. The control pages stay, so that the client can be told. */
void shmgc_view_detach(struct shmgc_view *view)
{
	WRITE_ONCE(view->detached, true);
	shmgc_view_zap(view, view->layout->data, view->layout->data_size);
}

/*
 * Holds back faults, and unmaps all but the objects. Returns false if a fault has the
 * lock: it may be in reclaim, and a collector must not wait for that.
 */
bool shmgc_view_revoke(struct shmgc_view *view)
{
	u64 end = view->layout->control + view->layout->control_size;

	if (!down_write_trylock(&view->fault_lock))
		return false;
	WRITE_ONCE(view->revoked, true);
	up_write(&view->fault_lock);
	shmgc_view_unmap(view, view->tables, end - view->tables);
	return true;
}

void shmgc_view_restore(struct shmgc_view *view)
{
	/* Pairs with the acquire in fault(), after which the client sees what the cycle did. */
	smp_store_release(&view->revoked, false);
	wake_up_all(&view->wait);
}
