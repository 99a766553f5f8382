/* SPDX-License-Identifier: MIT */
/*
 * Every system call on a shmgc descriptor. The native rig replaces sys.c.
 *
 * Each returns what its namesake does, with errno, and retries nothing. Only
 * shmgc__sys_poll() is a cancellation point. New descriptors are above 2.
 */
#ifndef SHMGC_SRC_SYS_H
#define SHMGC_SRC_SYS_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The socket of the shmgcd that these calls go to, or NULL if they go to the module. */
const char *shmgc__sys_daemon(void);
int shmgc__sys_open_device(void);
int shmgc__sys_ioctl(int fd, unsigned long request, void *argument);
void *shmgc__sys_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset);
int shmgc__sys_munmap(void *address, size_t size);
int shmgc__sys_close(int fd);
ssize_t shmgc__sys_read(int fd, void *buffer, size_t size);
/* Waits for one of @events. Returns those that came, 0 at the deadline, or -1. */
int shmgc__sys_poll(int fd, short events, uint64_t deadline);

#endif /* SHMGC_SRC_SYS_H */
