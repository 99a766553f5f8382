/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_BASE_DESCRIPTOR_H
#define SHMGC_BASE_DESCRIPTOR_H

#include <shmgc.h>

/* An ioctl that is repeated after EINTR. Sets errno but no message. */
int shmgc__ioctl(int fd, unsigned long request, void *argument);
/* Closes a descriptor, if it is not negative, and keeps errno. */
void shmgc__close_fd(int fd);

#endif /* SHMGC_BASE_DESCRIPTOR_H */
