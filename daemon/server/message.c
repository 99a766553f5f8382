// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <unistd.h>

#include "server/message.h"

/* Returns false if there were too many descriptors. */
static bool read_control(struct msghdr *envelope, struct message *message)
{
	bool fits = true;

	for (struct cmsghdr *part = CMSG_FIRSTHDR(envelope); part;
	     part = CMSG_NXTHDR(envelope, part)) {
		const int *fds = (int *)CMSG_DATA(part);
		size_t count = (part->cmsg_len - CMSG_LEN(0)) / sizeof(*fds);

		if (part->cmsg_type == SCM_CREDENTIALS)
			memcpy(&message->sender, CMSG_DATA(part), sizeof(message->sender));
		for (size_t i = 0; part->cmsg_type == SCM_RIGHTS && i < count; i++) {
			fits = message->nr_fds < SHMGC__WIRE_FDS_MAX;
			if (fits)
				message->fds[message->nr_fds++] = fds[i];
			else
				close(fds[i]);
		}
	}
	return fits;
}

/* A client has made two connections of one socket pair, which would answer each other for ever. */
static bool is_own_reply(const struct message *message, ssize_t received)
{
	struct shmgc__wire_reply reply;

	static_assert(sizeof(reply) < sizeof(message->header));
	memcpy(&reply, &message->header, sizeof(reply));
	return received == sizeof(reply) && reply.kind == SHMGC__WIRE_DONE &&
	       message->sender.pid == getpid();
}

static int check(const struct message *message, ssize_t received, int flags)
{
	if (is_own_reply(message, received))
		return -ENOTCONN;
	/* The sender is outside the daemon's PID namespace, so it could not be evicted. */
	if (!message->sender.pid)
		return -ESRCH;
	if (received < sizeof(message->header) || message->header.version != SHMGC__WIRE_VERSION)
		return -EPROTO;
	if (flags & MSG_TRUNC)
		return -EMSGSIZE;
	/* There was room for one too many, so it is the daemon that has no descriptors left. */
	return flags & MSG_CTRUNC ? -ENFILE : 0;
}

/*
 * Waits for a message. Returns 0, or -ENOTCONN at the connection's end. Any other error is the
 * answer to a message that has been received and dropped.
 */
int message_receive(int socket, struct message *message, void *payload, size_t room)
{
	struct iovec parts[] = { { &message->header, sizeof(message->header) }, { payload, room } };
	union {
		struct cmsghdr alignment;
		char bytes[CMSG_SPACE(sizeof(struct ucred)) +
			   CMSG_SPACE((SHMGC__WIRE_FDS_MAX + 1) * sizeof(int))];
	} control;
	struct msghdr envelope = {
		.msg_iov = parts,
		.msg_iovlen = ARRAY_SIZE(parts),
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t received;
	int err;

	*message = (struct message){};
	received = TEMP_FAILURE_RETRY(recvmsg(socket, &envelope, MSG_CMSG_CLOEXEC));
	/* Even an empty message comes with credentials, and the end does not. */
	if (received < 0 || !envelope.msg_controllen)
		return -ENOTCONN;

	err = read_control(&envelope, message) ? check(message, received, envelope.msg_flags) :
						 -EMSGSIZE;
	if (err)
		message_close_fds(message);
	else
		message->length = received - sizeof(message->header);
	return err;
}

void message_close_fds(struct message *message)
{
	while (message->nr_fds)
		close(message->fds[--message->nr_fds]);
}

/* Attaches @fd unless it is negative. Returns 0 or a negative errno. */
int message_send(int socket, struct shmgc__wire_reply header, const void *payload, size_t length,
		 int fd)
{
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)payload, length } };
	struct msghdr envelope = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} control = { .bytes = {} };

	header.version = SHMGC__WIRE_VERSION;
	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		envelope.msg_control = &control;
		envelope.msg_controllen = sizeof(control);
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}
