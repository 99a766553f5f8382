/* SPDX-License-Identifier: GPL-2.0 */
/* Messages on a connection's socket. Everything that arrives is hostile. */
#ifndef DAEMON_MESSAGE_H
#define DAEMON_MESSAGE_H

#include <sys/socket.h>

#include <linux/kernel.h>

#include "userlib/src/wire.h"

/**
 * struct message - one from the library
 * @header: its header
 * @length: bytes of payload
 * @fds: the attached descriptors, which the receiver closes
 * @nr_fds: how many
 * @sender: who sent it, as the kernel has checked
 */
struct message {
	struct shmgc__wire_request header;
	size_t length;
	int fds[SHMGC__WIRE_FDS_MAX];
	unsigned int nr_fds;
	struct ucred sender;
};

int message_receive(int socket, struct message *message, void *payload, size_t room);
void message_close_fds(struct message *message);
int message_send(int socket, struct shmgc__wire_reply header, const void *payload, size_t length,
		 int fd);

#endif /* DAEMON_MESSAGE_H */
