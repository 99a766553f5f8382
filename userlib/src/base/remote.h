/* SPDX-License-Identifier: MIT */
/* The calls of sys.h, as requests to shmgcd. Closing, unmapping and polling need none. */
#ifndef SHMGC_BASE_REMOTE_H
#define SHMGC_BASE_REMOTE_H

#include <sys/types.h>

int shmgc__remote_open_device(void);
int shmgc__remote_ioctl(int fd, unsigned long request, void *argument);
void *shmgc__remote_mmap(void *address, size_t size, int protection, int flags, int fd);
ssize_t shmgc__remote_read(int fd, void *buffer, size_t size);
/* Tells the daemon that a client in the checking mode is about to write at @address. */
int shmgc__remote_touch(int fd, const void *address);

#endif /* SHMGC_BASE_REMOTE_H */
