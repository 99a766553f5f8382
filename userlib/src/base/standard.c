// SPDX-License-Identifier: MIT
/*
 * Descriptors 0 to 2 are the program's even while they are closed. It may write to them, or
 * replace them with dup2(), at any time.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/standard.h"

int shmgc__avoid_standard_fds(int fd)
{
	int moved;

	if (fd < 0 || fd > STDERR_FILENO)
		return fd;
	moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	syscall(SYS_close, fd);
	if (moved < 0)
		errno = EMFILE; /* EINVAL also means that the limit is too low */
	return moved;
}
