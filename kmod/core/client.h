/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A client: one address space attached to one heap. It joins its heap at once, is bound
 * by its control mapping, and leaves when that mapping goes, when it is evicted or, if it
 * was never bound, when its file is released. Its memory lasts until that release.
 * Leaving and freeing are chores, so during a pause they are put off until its end.
 */
#ifndef _SHMGC_CLIENT_H
#define _SHMGC_CLIENT_H

#include <linux/sched.h>

#include "core/heap.h"

/**
 * struct shmgc_client - lives as long as its file; heap.h has the lock order
 * @mutator: the collector's view
 * @heap: held
 * @id: never reused
 * @link: in the heap's list, until the client ends or is evicted
 * @account: of the task that attached
 * @pages: slots, dirty table and handles
 * @view: its mappings
 * @uid: who attached
 * @checking: it was attached with SHMGC_ATTACH_CHECK
 * @polling: it was attached with SHMGC_ATTACH_POLL
 * @lock: guards the next three, and giving up write access
 * @mm: the address space that it is bound to, or NULL; set once
 * @pid: that address space's process
 * @comm: and its name when it was bound
 * @control_maps: control mappings in @mm
 * @writable_maps: data mappings, anywhere, that are or can become writable
 * @ended: shmgc_client_end() has been called
 * @ending: makes it leave
 * @freeing: for its file, to free it after that
 * @states: the services' states
 */
struct shmgc_client {
	struct shmgc_mutator *mutator;
	struct shmgc_heap *heap;
	u64 id;
	struct list_head link;
	struct shmgc_account account;
	struct shmgc_pages pages;
	struct shmgc_view view;
	kuid_t uid;
	bool checking;
	bool polling;

	struct mutex lock; /* guards the binding */
	struct mm_struct *mm;
	struct pid *pid;
	char comm[TASK_COMM_LEN];
	atomic_t control_maps;
	atomic_t writable_maps;
	bool ended;
	struct shmgc_chore ending;
	struct shmgc_chore freeing;
	u64 states[];
};

static inline void *shmgc_client_state(struct shmgc_client *client,
				       const struct shmgc_service *service)
{
	return (void *)client->states + service->client_offset;
}

struct shmgc_client *shmgc_client_create(struct shmgc_heap *heap);
int shmgc_client_attach(struct shmgc_client *client, u32 flags, bool owner);
int shmgc_client_clone(struct shmgc_client *clone, struct shmgc_client *parent);
int shmgc_client_bind_locked(struct shmgc_client *client, struct mm_struct *mm);
int shmgc_client_restrict(struct shmgc_client *client);
void shmgc_client_end(struct shmgc_client *client);
int shmgc_client_evict(struct shmgc_heap *heap, u64 id);
void shmgc_client_evict_all(struct shmgc_heap *heap);
void shmgc_client_free(struct shmgc_client *client);

#endif /* _SHMGC_CLIENT_H */
