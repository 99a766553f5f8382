/* SPDX-License-Identifier: MIT */
/*
 * Making a large mapping out of one page. After mlockall(MCL_FUTURE), mmap() checks the whole size
 * against RLIMIT_MEMLOCK and locks it. mremap() does neither to a mapping that is not locked.
 */
#ifndef SHMGC_BASE_RANGE_H
#define SHMGC_BASE_RANGE_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Moves the mapping of one @page to @address, and makes it @size long. Unless @replace, that range
 * must be free. Returns @address, or unmaps the page and returns MAP_FAILED with errno.
 */
void *shmgc__range_grow(void *page, void *address, size_t size, bool replace);

/* Whether something is mapped in the range. This goes around a sanitizer's mmap(). */
bool shmgc__range_is_taken(void *address, size_t size);

#endif /* SHMGC_BASE_RANGE_H */
