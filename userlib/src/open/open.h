/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_OPEN_OPEN_H
#define SHMGC_OPEN_OPEN_H

#include <shmgc.h>

/* For shmgc__adopt(): an attachment that exists will do, whatever its rights. */
#define SHMGC__ANY_RIGHTS (1U << 31)
/* As shmgc_open_fd(), but takes @fd over, on failure too. */
shmgc_heap *shmgc__adopt(int fd, unsigned int flags);
/* As shmgc_open(). @flags go to the module, but for SHMGC_NO_ATTACH. */
shmgc_heap *shmgc__open_heap(struct shmgc_ioc_open *request, unsigned int flags);

#endif /* SHMGC_OPEN_OPEN_H */
