/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A heap: a collector, with memory, a name, tables and clients around it.
 *
 * Lock order:
 *
 *   heap->admin_lock
 *   gc.grow_lock, or mmap_lock
 *   heap->clients_lock
 *   client->lock
 *   heap->lock
 *   client->fault_lock, or the registry's lock, or gc.lock and the gate
 *
 * User memory is never touched under any of them. A cycle takes only gc.lock,
 * and tries for fault_lock, so it is safe to wait for the gate under the others.
 * A cgroup over memory.high makes a long run of allocations sleep, so what a client
 * pays for in bulk is allocated under none of them.
 */
#ifndef _SHMGC_HEAP_H
#define _SHMGC_HEAP_H

#include <linux/hashtable.h>
#include <linux/kobject.h>
#include <linux/refcount.h>
#include <linux/timerqueue.h>
#include <linux/workqueue.h>

#include "gc/gc.h"
#include "ioctl.h"
#include "pages.h"

/* A stop looks at every client and thread in one step, during which other heaps wait. */
#define SHMGC_CLIENTS_MAX SZ_16K
#define SHMGC_THREADS_MAX SZ_64K

#define SHMGC_SLOTS_MAX 4096
#define SHMGC_HANDLES_MAX SZ_16M

/**
 * struct shmgc_heap - a heap
 * @gc: its collector
 * @refs: descriptors, clients, one for a linked name and one for a pending @expiry
 * @account: the creator's
 * @client_bytes: charged to the accounts of its clients
 * @layout: where its parts lie in every client; fixed, and without an id
 * @cards: the user address of the card table
 * @summary: and of the summary table
 * @summary_view: the kernel's
 * @pages: cards, summary and roots
 * @tick: tidies up after activity
 * @kobj: its directory in sysfs, and what frees this struct
 * @user_ns: where capabilities over it count
 * @name: fixed; empty for an unnamed heap
 * @scope: where @name leads here, or NULL; this and the next four are the registry's
 * @named: in that scope's list
 * @uid: the owner
 * @gid: the group
 * @mode: permission bits
 * @admin_lock: serializes settings, resets and attaching
 * @clients_lock: guards @clients
 * @clients: those that have not ended or been evicted, by id
 * @writers_joined: how many ever have; changed under the gate too
 * @lock: guards the rest
 * @types: struct shmgc_type by name
 * @roots: struct shmgc_root by index
 * @nr_roots: those that have a name
 * @pin_keys: struct shmgc_pin by key
 * @orphans: the pins that have outlasted their clients
 * @orphan_poll: pending while there are any
 * @tickets: struct shmgc_stub by digest
 * @expiring: those that no issuer keeps any more
 * @expiry: pending while there are any
 * @channels: struct shmgc_channel by index
 */
struct shmgc_heap {
	struct shmgc_gc gc;
	refcount_t refs;
	struct shmgc_account account;
	atomic_long_t client_bytes;
	struct shmgc_client_layout layout;
	u64 cards;
	u64 summary;
	u8 *summary_view;
	struct shmgc_pages pages;
	struct delayed_work tick;
	struct kobject kobj;
	struct user_namespace *user_ns;
	char name[SHMGC_NAME_SIZE];

	struct shmgc_scope *scope;
	struct list_head named;
	kuid_t uid;
	kgid_t gid;
	umode_t mode;

	struct mutex admin_lock; /* see above */
	struct mutex clients_lock; /* see above */
	struct list_head clients;
	u64 writers_joined;

	struct mutex lock; /* see above */
	DECLARE_HASHTABLE(types, 7);
	struct xarray roots;
	u32 nr_roots;
	struct xarray pin_keys;
	struct rb_root orphans;
	struct delayed_work orphan_poll;
	struct rb_root tickets;
	struct timerqueue_head expiring;
	struct delayed_work expiry;
	struct xarray channels;
};

/* For work that may wait for a cycle. */
extern struct workqueue_struct *shmgc_workqueue;

static inline struct shmgc_heap *shmgc_heap_of(struct shmgc_gc *gc)
{
	return container_of(gc, struct shmgc_heap, gc);
}

static inline struct shmgc_heap *shmgc_heap_get(struct shmgc_heap *heap)
{
	refcount_inc(&heap->refs);
	return heap;
}

/* heap.c */
struct shmgc_heap *shmgc_heap_create(const char *name, struct shmgc_config *config,
				     struct user_namespace *user_ns);
void shmgc_heap_put(struct shmgc_heap *heap);

/* heap_file.c */
struct file *shmgc_heap_file(struct shmgc_heap *heap, bool writable);

/* backing.c */
extern const struct shmgc_gc_ops shmgc_backing_ops;
struct page *shmgc_backing_page(const struct shmgc_region *region, u64 address);

/* census.c */
int shmgc_ioctl_held(struct shmgc_call *call);

/* inspect.c */
void shmgc_inspect_counters(struct shmgc_heap *heap, struct shmgc_heap_stats *stats);
int shmgc_ioctl_stats(struct shmgc_call *call);
int shmgc_ioctl_pauses(struct shmgc_call *call);
int shmgc_ioctl_client_next(struct shmgc_call *call);
int shmgc_ioctl_locate(struct shmgc_call *call);

/* type.c */
int shmgc_ioctl_type_define(struct shmgc_call *call);
int shmgc_ioctl_type_get(struct shmgc_call *call);
void shmgc_type_destroy_all(struct shmgc_heap *heap);

#endif /* _SHMGC_HEAP_H */
