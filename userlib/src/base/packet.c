// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/libc.h"
#include "base/packet.h"
#include "base/tools.h"

union control {
	struct cmsghdr first;
	char bytes[CMSG_SPACE(sizeof(struct ucred)) +
		   CMSG_SPACE(SHMGC__WIRE_FDS_MAX * sizeof(int))];
};

static int fail(int error)
{
	errno = error == EPIPE || error == ECONNRESET ? ENOTCONN : error;
	return -1;
}

static void attach(struct msghdr *envelope, int type, const void *data, size_t size)
{
	struct cmsghdr *part = envelope->msg_control + envelope->msg_controllen;

	part->cmsg_len = CMSG_LEN(size);
	part->cmsg_level = SOL_SOCKET;
	part->cmsg_type = type;
	memcpy(CMSG_DATA(part), data, size);
	envelope->msg_controllen += CMSG_SPACE(size);
}

int shmgc__packet_send(int socket, struct shmgc__wire_request header, const void *payload,
		       size_t size, const int *fds, unsigned int nr_fds)
{
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)payload, size } };
	/* Left to itself, the kernel would give the real ids. */
	struct ucred sender = { getpid(), geteuid(), getegid() };
	union control control = { .bytes = {} };
	struct msghdr envelope = { .msg_iov = parts, .msg_iovlen = 2, .msg_control = &control };

	header.version = SHMGC__WIRE_VERSION;
	attach(&envelope, SCM_CREDENTIALS, &sender, sizeof(sender));
	if (nr_fds)
		attach(&envelope, SCM_RIGHTS, fds, nr_fds * sizeof(*fds));
	if (TEMP_FAILURE_RETRY(syscall(SYS_sendmsg, socket, &envelope, MSG_NOSIGNAL)) >= 0)
		return 0;
	return fail(errno == ETOOMANYREFS ? EMFILE : errno);
}

int shmgc__packet_receive(int socket, struct shmgc__wire_reply *header, void *payload, size_t room,
			  int *fd)
{
	struct iovec parts[] = { { header, sizeof(*header) }, { payload, room } };
	union control control = { .bytes = {} };
	struct msghdr envelope = {
		.msg_iov = parts,
		.msg_iovlen = 2,
		.msg_control = &control,
		.msg_controllen = fd ? CMSG_LEN(sizeof(*fd)) : 0,
	};
	long size = TEMP_FAILURE_RETRY(syscall(SYS_recvmsg, socket, &envelope, MSG_CMSG_CLOEXEC));
	int attached = -1;

	if (size <= 0)
		return fail(size ? errno : ENOTCONN);
	shmgc__has_filled(header, sizeof(*header));
	if (envelope.msg_controllen && control.first.cmsg_type == SCM_RIGHTS)
		memcpy(&attached, CMSG_DATA(&control.first), sizeof(attached));
	if (size < (long)sizeof(*header) || header->version != SHMGC__WIRE_VERSION ||
	    (envelope.msg_flags & MSG_TRUNC)) {
		shmgc__packet_close(attached);
		return fail(EPROTO);
	}
	if (envelope.msg_flags & MSG_CTRUNC)
		header->result = -EMFILE;
	if (fd)
		*fd = attached;
	return 0;
}

int shmgc__packet_receive_bytes(int socket, void *bytes, size_t size)
{
	long received =
		TEMP_FAILURE_RETRY(syscall(SYS_recvfrom, socket, bytes, size, 0, NULL, NULL));

	if (received <= 0)
		return fail(received ? errno : ENOTCONN);
	shmgc__has_filled(bytes, received);
	return 0;
}

void shmgc__packet_close(int fd)
{
	int saved = errno;

	if (fd >= 0)
		syscall(SYS_close, fd);
	errno = saved;
}
