/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One client's view of a heap, and taking pages out of it.
 *
 * A fault looks pages up and inserts them itself, all under fault_lock. Whoever
 * wants them gone first makes the lookup fail, then passes through that lock for
 * writing, and only then unmaps: no fault can put back what it saw earlier.
 */
#ifndef _SHMGC_VIEW_H
#define _SHMGC_VIEW_H

#include <linux/fs.h>
#include <linux/rwsem.h>
#include <linux/wait.h>

#include "uapi/shmgc.h"

#define SHMGC_VIEW_CHUNKS 8192

/**
 * struct shmgc_view - a client's mappings
 * @link: in its heap's struct shmgc_backing
 * @layout: where they lie
 * @tables: the address after the objects, where the shared tables begin
 * @mapping: the client's own, so that pages can be taken from it alone
 * @fault_lock: read-held while a fault maps pages; guards the next two
 * @revoked: faults wait
 * @detached: faults in the data mapping fail
 * @wait: woken when @revoked is cleared
 * @chunk_shift: the objects' addresses are cut into chunks of this size
 * @mapped: a bit for each chunk in which pages may be mapped
 */
struct shmgc_view {
	struct list_head link;
	const struct shmgc_client_layout *layout;
	u64 tables;
	struct address_space *mapping;
	struct rw_semaphore fault_lock;
	bool revoked;
	bool detached;
	wait_queue_head_t wait;
	unsigned int chunk_shift;
	DECLARE_BITMAP(mapped, SHMGC_VIEW_CHUNKS);
};

void shmgc_view_init(struct shmgc_view *view, const struct shmgc_client_layout *layout, u64 tables);
struct file *shmgc_view_file(struct shmgc_view *view, const struct file_operations *fops,
			     void *private_data);
void shmgc_view_file_released(struct shmgc_view *view);
void shmgc_view_note_mapped(struct shmgc_view *view, u64 address);
u64 shmgc_view_mapped(const struct shmgc_view *view);
void shmgc_view_unmap(struct shmgc_view *view, u64 address, u64 size);
void shmgc_view_zap(struct shmgc_view *view, u64 address, u64 size);
void shmgc_view_detach(struct shmgc_view *view);
bool shmgc_view_revoke(struct shmgc_view *view);
void shmgc_view_restore(struct shmgc_view *view);

#endif /* _SHMGC_VIEW_H */
