// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "wire.h"

#define FDS_MAX 16

bool on_daemon(void)
{
	const char *path = getenv("SHMGC_SOCKET");

	return path && *path;
}

int wire_dial(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", MUST(getenv("SHMGC_SOCKET")));
	if (!connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;
	close(fd);
	return -1;
}

int wire_connect(void)
{
	int fd = wire_dial();
	struct shmgc__wire_reply greeting;

	CHECK(fd >= 0);
	greeting = wire_receive(fd, NULL, 0);
	CHECK_EQ(greeting.kind, SHMGC__WIRE_DONE);
	CHECK_EQ(greeting.result, 0);
	return fd;
}

void wire_send(int socket, const struct shmgc__wire_request *header, const void *payload,
	       size_t size, const int *fds, unsigned int nr_fds)
{
	struct iovec parts[] = { { (void *)header, header ? sizeof(*header) : 0 },
				 { (void *)payload, size } };
	struct msghdr envelope = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(FDS_MAX * sizeof(int))];
	} control = { .bytes = {} };

	CHECK_OP(nr_fds, <=, FDS_MAX);
	if (nr_fds) {
		control.header.cmsg_len = CMSG_LEN(nr_fds * sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), fds, nr_fds * sizeof(int));
		envelope.msg_control = &control;
		envelope.msg_controllen = CMSG_SPACE(nr_fds * sizeof(int));
	}
	CHECK(TEMP_FAILURE_RETRY(sendmsg(socket, &envelope, MSG_NOSIGNAL)) >= 0);
}

struct shmgc__wire_reply wire_receive(int socket, void *payload, size_t room)
{
	struct shmgc__wire_reply header = {};
	struct iovec parts[] = { { &header, sizeof(header) }, { payload, room } };

	CHECK(TEMP_FAILURE_RETRY(readv(socket, parts, ARRAY_SIZE(parts))) >= 0 ||
	      errno == ECONNRESET);
	return header;
}

char *wire_attribute(const char *name, const char *value)
{
	char *text = MUST(calloc(1, SHMGC__WIRE_PAYLOAD_MAX + 1));
	int socket = wire_connect(), size = sprintf(text, "%s", name) + 1;
	struct shmgc__wire_reply reply;

	if (value)
		size += sprintf(text + size, "%s", value) + 1;
	wire_send(socket, REQUEST(ATTRIBUTE), text, size, NULL, 0);
	reply = wire_receive(socket, text, SHMGC__WIRE_PAYLOAD_MAX);
	if (reply.kind != SHMGC__WIRE_DONE || reply.result < 0)
		FAIL("shmgcd refuses %s: %s", name, strerror(-reply.result));
	text[reply.result] = 0;
	close(socket);
	return text;
}
