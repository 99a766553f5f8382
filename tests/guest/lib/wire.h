/* SPDX-License-Identifier: MIT */
/* Speaking to shmgcd without the library. */
#ifndef TEST_WIRE_H
#define TEST_WIRE_H

#include "../../../userlib/src/wire.h"
#include "test.h"

#define REQUEST(what, ...)              \
	(&(struct shmgc__wire_request){ \
		.version = SHMGC__WIRE_VERSION, .kind = SHMGC__WIRE_##what, __VA_ARGS__ })

/* A socket that is connected to SHMGC_SOCKET and has not been greeted yet, or -1. */
int wire_dial(void);
/* One that has. */
int wire_connect(void);
void wire_send(int socket, const struct shmgc__wire_request *header, const void *payload,
	       size_t size, const int *fds, unsigned int nr_fds);
/* The next message's header, which is all zero at the connection's end. Drops any descriptor. */
struct shmgc__wire_reply wire_receive(int socket, void *payload, size_t room);
/* Reads a file of the module's, or sets "parameters/NAME" to @value. The caller frees the text. */
char *wire_attribute(const char *name, const char *value);

#endif /* TEST_WIRE_H */
