// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "server/lease.h"

#define WHOLE_FILE (&(struct flock){ .l_type = F_WRLCK, .l_whence = SEEK_SET })

/* A new description of the memfd, or a negative errno. */
int lease_reopen(const struct shmgc_memory *memory, bool writable)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", memory->fd);
	fd = open(path, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC);
	if (fd < 0)
		return errno == EMFILE ? -ENFILE : -errno;
	return fd;
}

/* The descriptor to hand over, or a negative errno. */
int lease_grant(const struct shmgc_memory *control)
{
	int err, fd = lease_reopen(control, true);

	if (fd < 0 || !fcntl(fd, F_OFD_SETLK, WHOLE_FILE))
		return fd;
	err = errno == EAGAIN ? -EBUSY : -errno;
	close(fd);
	return err;
}

bool lease_is_held(const struct shmgc_memory *control)
{
	struct flock *lock = WHOLE_FILE;

	return fcntl(control->fd, F_OFD_GETLK, lock) || lock->l_type != F_UNLCK;
}

void lease_await_end(const struct shmgc_memory *control)
{
	/* The kernel may have no memory for the request. */
	while (fcntl(control->fd, F_OFD_SETLKW, WHOLE_FILE))
		usleep(1000);
}
