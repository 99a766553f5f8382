/* SPDX-License-Identifier: MIT */
/*
 * A program may close the library's descriptors, and their numbers then go to other files. So a
 * descriptor that outlasts the call that made it is kept as a struct shmgc__fd, and is checked
 * before each use. The functions here set errno but no message.
 */
#ifndef SHMGC_BASE_DESCRIPTOR_H
#define SHMGC_BASE_DESCRIPTOR_H

#include <shmgc.h>

/* All zeroes is no descriptor. */
struct shmgc__fd {
	int number;
	uint32_t serial;
} __attribute__((__aligned__(8)));

static inline bool shmgc__fd_is_set(const struct shmgc__fd *fd)
{
	return __atomic_load_n(&fd->serial, __ATOMIC_RELAXED);
}

/*
 * Takes over the new descriptor @number, on failure too, and closes the one that @fd had. If
 * @number is negative it fails, and keeps errno. Other threads may be using @fd meanwhile.
 */
int shmgc__fd_keep(struct shmgc__fd *fd, int number);
/* The number, or -1 with EBADF if that is no longer the library's descriptor. */
int shmgc__fd_number(const struct shmgc__fd *fd);
/* The same with no system call. It suits a number that the module will check is one of its own. */
int shmgc__fd_argument(const struct shmgc__fd *fd);
/* Closes the descriptor if it is still the library's, and leaves none. Keeps errno. */
void shmgc__fd_close(struct shmgc__fd *fd);

/* An ioctl that is repeated after EINTR, and one that is not. */
int shmgc__ioctl(const struct shmgc__fd *fd, unsigned long request, void *argument);
int shmgc__ioctl_once(const struct shmgc__fd *fd, unsigned long request, void *argument);

/* For a descriptor that the running call has made, or was given by its caller. */
int shmgc__ioctl_number(int number, unsigned long request, void *argument);
/* Closes such a descriptor, if it is not negative, and keeps errno. */
void shmgc__close_number(int number);

#endif /* SHMGC_BASE_DESCRIPTOR_H */
