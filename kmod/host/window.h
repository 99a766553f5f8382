/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A buffer in the caller's memory that another thread fills. Writing to it takes no fault,
 * allocates nothing and never waits for the caller.
 */
#ifndef _SHMGC_WINDOW_H
#define _SHMGC_WINDOW_H

#include "host/account.h"

struct shmgc_window;

/* Returns an ERR_PTR() rather than take the last of the memory of @account, the caller's own. */
struct shmgc_window *shmgc_window_open(struct shmgc_account *account, u64 address, size_t size);
void shmgc_window_write(struct shmgc_window *window, size_t offset, const void *from, size_t size);
/* For the caller, to whom the first @size bytes are visible afterwards. Ignores an ERR_PTR(). */
int shmgc_window_close(struct shmgc_window *window, size_t size);

#endif /* _SHMGC_WINDOW_H */
