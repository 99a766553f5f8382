/* SPDX-License-Identifier: GPL-2.0 */
/* Sparse arrays of pointers. As in the kernel, each call is safe beside any other. */
#ifndef HOST_LINUX_XARRAY_H
#define HOST_LINUX_XARRAY_H

#include <pthread.h>

#include <linux/rbtree.h>

/* @lock is recursive. Every index below @first_free is taken. */
struct xarray {
	pthread_mutex_t lock;
	struct rb_root slots;
	unsigned long first_free;
};

struct xa_limit {
	u32 min;
	u32 max;
};

#define XA_FLAGS_ALLOC 0
#define XA_FLAGS_ACCOUNT 0
#define XA_PRESENT 0
#define XA_LIMIT(low, high) ((struct xa_limit){ low, high })
#define DEFINE_XARRAY(name) struct xarray name = { .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP }

#define xa_init_flags(array, flags) \
	(*(array) = (struct xarray){ .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP })
#define xa_lock(array) pthread_mutex_lock(&(array)->lock)
#define xa_unlock(array) pthread_mutex_unlock(&(array)->lock)
#define xa_mk_value(value) ((void *)((unsigned long)(value) << 1 | 1))

bool xa_empty(struct xarray *array);
void *xa_load(struct xarray *array, unsigned long index);
void *xa_find(struct xarray *array, unsigned long *index, unsigned long last, int filter);
void *xa_find_after(struct xarray *array, unsigned long *index, unsigned long last, int filter);
void *xa_store(struct xarray *array, unsigned long index, void *entry, int gfp);
int xa_insert(struct xarray *array, unsigned long index, void *entry, int gfp);
int xa_alloc(struct xarray *array, u32 *index, void *entry, struct xa_limit limit, int gfp);
int xa_reserve(struct xarray *array, unsigned long index, int gfp);
void xa_release(struct xarray *array, unsigned long index);
void *xa_erase(struct xarray *array, unsigned long index);
void xa_destroy(struct xarray *array);

#define xa_for_each_start(array, index, entry, start)                                      \
	for ((index) = (start), (entry) = xa_find(array, &(index), ULONG_MAX, XA_PRESENT); \
	     (entry); (entry) = xa_find_after(array, &(index), ULONG_MAX, XA_PRESENT))
#define xa_for_each(array, index, entry) xa_for_each_start(array, index, entry, 0)

#endif /* HOST_LINUX_XARRAY_H */
