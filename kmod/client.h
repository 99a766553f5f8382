/* SPDX-License-Identifier: GPL-2.0 */
/* A client: one address space attached to one heap. heap.h has the lock order. */
#ifndef _SHMGC_CLIENT_H
#define _SHMGC_CLIENT_H

#include <linux/rwsem.h>

#include "heap.h"

/**
 * struct shmgc_client - lives as long as its file
 * @mutator: the collector's view
 * @heap: held
 * @id: never reused
 * @link: in the heap's list, until the client ends or is evicted
 * @account: of the task that attached
 * @payer: the same, for pins, tickets and messages
 * @pages: slots, dirty table and handles
 * @mapping: its own, so that its pages can be taken from it alone
 * @uid: who attached
 * @lock: guards the fields from here to @threads, and the growth of the handles
 * @mm: the address space that it is bound to, or NULL; set once
 * @pid: that address space's process
 * @comm: and its name when it was bound
 * @threads: struct shmgc_client_thread by slot, or a value for an inert slot
 * @control_maps: control mappings in @mm
 * @writable_maps: data mappings, anywhere, that are or can become writable
 * @open_roots: this and the next three are guarded by the heap's lock
 * @pins: struct shmgc_pin by id
 * @tickets: those that it has issued and still keeps
 * @nr_tickets: how many
 * @copies: pages that the checking mode has copied; guarded by the collector's lock
 * @nr_copies: how many
 * @fault_lock: read-held while a fault maps pages; guards the next two
 * @revoked: faults wait
 * @detached: faults in the data mapping fail
 * @wait: woken when @revoked is cleared
 */
struct shmgc_client {
	struct shmgc_mutator mutator;
	struct shmgc_heap *heap;
	u64 id;
	struct list_head link;
	struct shmgc_account account;
	struct shmgc_payer *payer;
	struct shmgc_pages pages;
	struct address_space *mapping;
	kuid_t uid;

	struct mutex lock; /* see above */
	struct mm_struct *mm;
	struct pid *pid;
	char comm[TASK_COMM_LEN];
	struct xarray threads;
	atomic_t control_maps;
	atomic_t writable_maps;

	DECLARE_BITMAP(open_roots, SHMGC_ROOTS_MAX);
	struct xarray pins;
	struct list_head tickets;
	u32 nr_tickets;

	struct list_head copies;
	unsigned int nr_copies;

	struct rw_semaphore fault_lock;
	bool revoked;
	bool detached;
	wait_queue_head_t wait;
};

struct shmgc_client_thread {
	struct shmgc_mutator_thread thread;
	struct task_struct *task;
};

static inline struct shmgc_client *shmgc_client_of(struct shmgc_mutator *mutator)
{
	return container_of(mutator, struct shmgc_client, mutator);
}

static inline struct task_struct *shmgc_task_of(struct shmgc_mutator_thread *thread)
{
	return container_of(thread, struct shmgc_client_thread, thread)->task;
}

/* client.c */
struct file *shmgc_client_attach(struct shmgc_heap *heap, u32 flags);
struct file *shmgc_client_clone(struct shmgc_client *parent);
void shmgc_client_end(struct shmgc_client *client);
int shmgc_client_evict(struct shmgc_heap *heap, u64 id);
void shmgc_client_evict_all(struct shmgc_heap *heap);
void shmgc_client_free(struct shmgc_client *client);

/* client_file.c */
extern const struct file_operations shmgc_client_fops;

/* mapping.c */
int shmgc_mapping_mmap(struct file *file, struct vm_area_struct *vma);
void shmgc_mapping_zap(struct shmgc_client *client, u64 address, u64 size);
void shmgc_mapping_detach(struct shmgc_client *client);
bool shmgc_mapping_revoke(struct shmgc_mutator *mutator);
void shmgc_mapping_unmap(struct shmgc_mutator *mutator, u64 address, u64 size);
void shmgc_mapping_restore(struct shmgc_mutator *mutator);

/* thread.c */
enum shmgc_task_state shmgc_thread_observe(struct shmgc_mutator_thread *thread, u64 *switches);
struct shmgc_mutator_thread *shmgc_thread_current(struct shmgc_client *client, u32 index);
bool shmgc_thread_in_section(struct shmgc_client *client);
int shmgc_thread_clone_inert(struct shmgc_client *clone, struct shmgc_client *parent);
void shmgc_thread_finish_all(struct shmgc_client *client);
void shmgc_thread_free_all(struct shmgc_client *client);
int shmgc_ioctl_thread_add(struct shmgc_call *call);
int shmgc_ioctl_thread_remove(struct shmgc_call *call);

/* check.c */
vm_fault_t shmgc_check_fault(struct shmgc_client *client, struct vm_fault *vmf);
int shmgc_ioctl_check(struct shmgc_call *call);
void shmgc_check_free_all(struct shmgc_client *client);

/* handle.c */
int shmgc_handle_grow(struct shmgc_client *client, u32 count);
int shmgc_handle_clone_all(struct shmgc_client *clone, struct shmgc_client *parent);
u32 shmgc_handle_count(struct shmgc_client *client);
void shmgc_handle_free_all(struct shmgc_client *client);

#endif /* _SHMGC_CLIENT_H */
