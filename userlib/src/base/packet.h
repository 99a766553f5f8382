/* SPDX-License-Identifier: MIT */
/*
 * Single messages to and from shmgcd. Each function returns 0, or -1 with errno, which is ENOTCONN
 * if the daemon has ended. None is a cancellation point, and none is interrupted by a signal.
 */
#ifndef SHMGC_BASE_PACKET_H
#define SHMGC_BASE_PACKET_H

#include <stddef.h>

#include "wire.h"

int shmgc__packet_send(int socket, struct shmgc__wire_request header, const void *payload,
		       size_t size, const int *fds, unsigned int nr_fds);
/* Sets *@fd to the attached descriptor, or to -1. Without room for it, the result is EMFILE. */
int shmgc__packet_receive(int socket, struct shmgc__wire_reply *header, void *payload, size_t room,
			  int *fd);
/* For the message without a header that follows a STORE. */
int shmgc__packet_receive_bytes(int socket, void *bytes, size_t size);
/* Does nothing for a negative number, and keeps errno. */
void shmgc__packet_close(int fd);

#endif /* SHMGC_BASE_PACKET_H */
