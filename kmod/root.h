/* SPDX-License-Identifier: GPL-2.0 */
/* The names of roots, who has them open, and who watches them. */
#ifndef _SHMGC_ROOT_H
#define _SHMGC_ROOT_H

#include "client.h"

/**
 * struct shmgc_root - guarded by the heap's lock
 * @entry: its place in the shared table; hostile
 * @index: and that place's number
 * @users: clients that have it open, watches, and one for a linked name
 * @watchers: watches
 * @linked: its name leads here
 * @wait: woken when its version has changed
 * @name: fixed
 */
struct shmgc_root {
	struct shmgc_root_entry *entry;
	u32 index;
	unsigned long users;
	u32 watchers;
	bool linked;
	wait_queue_head_t wait;
	char name[];
};

/* root.c */
struct shmgc_root *shmgc_root_find_locked(struct shmgc_client *client, u32 index);
void shmgc_root_put_locked(struct shmgc_heap *heap, struct shmgc_root *root);
void shmgc_root_clone_all(struct shmgc_client *clone, struct shmgc_client *parent);
void shmgc_root_close_all(struct shmgc_client *client);
void shmgc_root_finish(struct shmgc_client *client, struct shmgc_slot *slot);
void shmgc_root_announce_all(struct shmgc_heap *heap);
void shmgc_root_destroy_all(struct shmgc_heap *heap);
int shmgc_ioctl_root_next(struct shmgc_call *call);
int shmgc_ioctl_root_unlink(struct shmgc_call *call);
int shmgc_ioctl_root_open(struct shmgc_call *call);
int shmgc_ioctl_root_close(struct shmgc_call *call);
int shmgc_ioctl_root_wake(struct shmgc_call *call);

/* watch.c */
int shmgc_ioctl_root_watch(struct shmgc_call *call);

#endif /* _SHMGC_ROOT_H */
