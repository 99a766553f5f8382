/* SPDX-License-Identifier: MIT */
/*
 * The native rig: what the module puts around kmod/gc, cut down to one process
 * that trusts itself. Functions return 0 or a negative errno, as in the kernel.
 */
#ifndef HOST_RIG_H
#define HOST_RIG_H

#include <linux/bitops.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/wait.h>

#include "gc/gc.h"

#define RIG_SLOTS 1024
#define RIG_HANDLES (1U << 24)

/* A range of addresses, which costs memory only where it is touched. */
struct rig_range {
	void *start;
	size_t size;
};

struct rig_root {
	char *name;
	bool open;
};

/* @lock guards the types and the roots. The table of descriptors guards the name and @users. */
struct rig_heap {
	struct shmgc_gc *gc;
	struct shmgc_gc_params params;
	struct list_head link;
	char name[SHMGC_NAME_SIZE];
	bool linked;
	unsigned int users;
	struct rig_range range;
	struct shmgc_root_entry *entries;
	u32 nr_entries;
	u64 metadata_bytes;
	pthread_t ticker;
	wait_queue_head_t ticker_wait;
	bool closing;

	struct mutex lock;
	struct rig_type **types;
	u32 nr_types;
	struct rig_root roots[SHMGC_ROOTS_MAX];
};

struct rig_client {
	struct shmgc_mutator *mutator;
	struct rig_heap *heap;
	struct rig_range range;
	struct shmgc_client_layout layout;
	struct shmgc_mutator_thread *threads[RIG_SLOTS];
};

/* crew.c */
void rig_crew(struct shmgc_gc_params *params);
int rig_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* heap.c */
int rig_range_reserve(struct rig_range *range, size_t size);
void rig_range_release(struct rig_range *range);
struct rig_heap *rig_heap_create(struct shmgc_config config);
void rig_heap_destroy(struct rig_heap *heap);
int rig_heap_ioctl(struct rig_heap *heap, bool writable, unsigned long request, void *argument);

/* client.c */
struct rig_client *rig_client_create(struct rig_heap *heap, bool read_only);
void rig_client_destroy(struct rig_client *client);
int rig_client_ioctl(struct rig_client *client, unsigned long request, void *argument);

/* names.c */
int rig_names_ioctl(struct rig_heap *heap, bool writable, unsigned long request, void *argument);
void rig_roots_close_all(struct rig_heap *heap);
void rig_names_free(struct rig_heap *heap);

#endif /* HOST_RIG_H */
