// SPDX-License-Identifier: MIT
/*
 * A stash is a pair of sockets, with the files in flight between them. The C library's sendmsg()
 * and recvmsg() are cancellation points, so these go around it.
 */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/standard.h"
#include "base/stash.h"

/* A message of one byte and one descriptor. */
struct parcel {
	struct msghdr header;
	struct iovec data;
	char byte;
	char control[CMSG_SPACE(sizeof(int))] __attribute__((__aligned__(8)));
};

static void parcel_init(struct parcel *parcel)
{
	memset(parcel, 0, sizeof(*parcel));
	parcel->data = (struct iovec){ &parcel->byte, 1 };
	parcel->header.msg_iov = &parcel->data;
	parcel->header.msg_iovlen = 1;
	parcel->header.msg_control = parcel->control;
	parcel->header.msg_controllen = sizeof(parcel->control);
}

int shmgc__stash_open(struct shmgc__stash *stash)
{
	int ends[2], room = INT_MAX, failed;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends))
		return -1;
	/* The kernel cuts this down to the most that it allows. */
	setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &room, sizeof(room));
	failed = shmgc__fd_keep(&stash->in, shmgc__avoid_standard_fds(ends[0]));
	failed |= shmgc__fd_keep(&stash->out, shmgc__avoid_standard_fds(ends[1]));
	if (failed)
		shmgc__stash_close(stash);
	return failed;
}

void shmgc__stash_close(struct shmgc__stash *stash)
{
	shmgc__fd_close(&stash->in);
	shmgc__fd_close(&stash->out);
}

int shmgc__stash_put(struct shmgc__stash *stash, int number)
{
	int end = shmgc__fd_number(&stash->in);
	struct cmsghdr *rights;
	struct parcel parcel;

	parcel_init(&parcel);
	rights = CMSG_FIRSTHDR(&parcel.header);
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	rights->cmsg_len = CMSG_LEN(sizeof(number));
	memcpy(CMSG_DATA(rights), &number, sizeof(number));
	return end < 0 || syscall(SYS_sendmsg, end, &parcel.header, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int shmgc__stash_take(struct shmgc__stash *stash)
{
	int end = shmgc__fd_number(&stash->out), number;
	struct cmsghdr *rights;
	struct parcel parcel;

	parcel_init(&parcel);
	if (end < 0 || syscall(SYS_recvmsg, end, &parcel.header, MSG_CMSG_CLOEXEC) < 0)
		return -1;
	rights = CMSG_FIRSTHDR(&parcel.header);
	if (!rights) {
		errno = EMFILE; /* the kernel drops a file for which it has no number */
		return -1;
	}
	memcpy(&number, CMSG_DATA(rights), sizeof(number));
	return shmgc__avoid_standard_fds(number);
}
