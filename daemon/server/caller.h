/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The thread at the other end of a call. caller.c supplies the kernel's functions that reach it:
 * its memory, its descriptors, its groups and its signals.
 */
#ifndef DAEMON_CALLER_H
#define DAEMON_CALLER_H

#include <linux/fs.h>

#include "server/descriptor.h"
#include "server/message.h"
#include "server/orphan.h"

/**
 * struct call - one request, and its reply as it takes shape
 * @socket: the connection
 * @bell: an eventfd that ends a sleep
 * @guard: keeps the call from taking effect after its caller's death
 * @request: the request
 * @files: the files of its descriptors, held, or NULL for those that are none of the daemon's
 * @interrupted: the caller has handled a signal
 * @lost: the caller has gone or has broken the protocol, so the connection ends
 * @argument_size: bytes at the request's address that @payload stands for
 * @reply: the reply's header
 * @reply_length: bytes of @payload that go with it
 * @reply_fd: a descriptor that goes with it, or -1
 * @reserved: the pair that @reply_fd belongs to, until it has a file
 * @payload: the request's and then the reply's, with room for a NUL
 */
struct call {
	int socket;
	int bell;
	struct orphan_guard guard;
	struct message request;
	struct file *files[SHMGC__WIRE_FDS_MAX];
	bool interrupted;
	bool lost;
	size_t argument_size;
	struct shmgc__wire_reply reply;
	size_t reply_length;
	int reply_fd;
	struct descriptor *reserved;
	char payload[SHMGC__WIRE_PAYLOAD_MAX + 1];
};

/* The call that this thread serves, or NULL. */
extern __thread struct call *current_call;

bool caller_is_asleep(pid_t tid);

#endif /* DAEMON_CALLER_H */
