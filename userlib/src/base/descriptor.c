// SPDX-License-Identifier: MIT
/* System calls on descriptors, as the rest of the library wants them. */
#include <errno.h>

#include "base/descriptor.h"
#include "sys.h"

int shmgc__ioctl(int fd, unsigned long request, void *argument)
{
	int saved = errno, result;

	while ((result = shmgc__sys_ioctl(fd, request, argument)) < 0 && errno == EINTR)
		errno = saved;
	return result;
}

void shmgc__close_fd(int fd)
{
	int saved = errno;

	if (fd >= 0)
		shmgc__sys_close(fd);
	errno = saved;
}
