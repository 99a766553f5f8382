/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_VALUES_VALUE_H
#define SHMGC_VALUES_VALUE_H

/* Fails with ELOOP. */
int shmgc__too_deep(void);

/*
 * As shmgc_handle_value(), but an empty handle is EINVAL. The caller of a lookup would take ENOENT
 * to mean that the key is absent.
 */
shmgc_value shmgc__handle_value(shmgc_thread *t, shmgc_handle handle);

/* The bytes that an object takes, with its header. */
uint64_t shmgc__object_size(shmgc_thread *t, const void *object);

/* Adds all of a value's bytes to *@total, but may stop once that is above @limit. */
int shmgc__measure(shmgc_thread *t, shmgc_value value, uint64_t limit, uint64_t *total);

#endif /* SHMGC_VALUES_VALUE_H */
