/* SPDX-License-Identifier: MIT */
/*
 * What the library and shmgcd say to each other. This is no stable interface: both ends must have
 * the same SHMGC__WIRE_VERSION, which leads every header.
 *
 * A connection is a SOCK_SEQPACKET socket, on which the daemon first sends a greeting: a reply of
 * the kind DONE. The library then makes one call at a time. It sends a request, with its effective
 * ids as SCM_CREDENTIALS and the descriptors that the call is about as SCM_RIGHTS. It deals with
 * each FETCH, STORE and PROBE that comes back, until DONE ends the call.
 *
 * Each of the module's open files is one more pair of sockets, of which the program has one end.
 * Nothing is said on those. They give a file its identity, its lifetime and its readiness.
 */
#ifndef SHMGC_SRC_WIRE_H
#define SHMGC_SRC_WIRE_H

#include <stdint.h>

#define SHMGC__WIRE_VERSION 0x73680001
#define SHMGC__WIRE_PAYLOAD_MAX 4096 /* bytes after a header */
#define SHMGC__WIRE_FDS_MAX 2
#define SHMGC__WIRE_COPY_MAX 32768 /* bytes in one FETCH or STORE */

enum shmgc__wire_kind {
	/* Serve the attached socket as another connection. Only the greeting there answers. */
	SHMGC__WIRE_CONNECT = 1,
	/* Open the device, and attach it to the reply. */
	SHMGC__WIRE_OPEN,
	/*
	 * An ioctl. Its struct lies at @address, and is the payload if it goes in. It is the
	 * reply's payload if it has been written. A descriptor that the struct names is attached
	 * second. A descriptor that results is attached to the reply.
	 */
	SHMGC__WIRE_IOCTL,
	/* A read of @size bytes to @address, which are the reply's payload. */
	SHMGC__WIRE_READ,
	/*
	 * A client's mapping of @size bytes at @address; @command is its PROT_* bits. The reply has
	 * a memfd, to be mapped from its start, kept from forks, and closed.
	 */
	SHMGC__WIRE_MAP,
	/* A client in the checking mode is about to write to the page at @address. */
	SHMGC__WIRE_TOUCH,
	/*
	 * The payload is a path under /sys/kernel/shmgc, or "parameters/NAME", and a NUL. The reply's
	 * is that file's text. If a second string follows, it is stored in the parameter instead.
	 * "parameters/" lists the names, and "asleep/TID" says whether that thread's call
	 * is waiting.
	 */
	SHMGC__WIRE_ATTRIBUTE,
	/* The caller has handled a signal. It may cross the reply, and then means nothing. */
	SHMGC__WIRE_INTERRUPT,
	/* To a FETCH or a PROBE. @command is 0, or 1 if the memory could not be read. */
	SHMGC__WIRE_ANSWER,

	/* From the daemon */

	/* The end of a call. */
	SHMGC__WIRE_DONE,
	/* Send an ANSWER, with the @size bytes at @address as its payload. */
	SHMGC__WIRE_FETCH,
	/* The next message has no header, and is to be put at @address. */
	SHMGC__WIRE_STORE,
	/* Send an ANSWER. A thread that is stopped cannot, and so takes no message. */
	SHMGC__WIRE_PROBE,
};

/**
 * struct shmgc__wire_request - the header of each message to the daemon
 * @version: SHMGC__WIRE_VERSION
 * @kind: an enum shmgc__wire_kind, which says what the last three mean
 * @process: a number that no earlier address space of that process had
 * @thread: a number that no other thread there has had
 * @pid: the caller's process id, as it sees that
 * @tid: and its thread id
 * @command: an ioctl's number
 * @address: in the caller
 * @size: in bytes
 */
struct shmgc__wire_request {
	uint32_t version;
	uint32_t kind;
	uint64_t process;
	uint64_t thread;
	int32_t pid;
	int32_t tid;
	uint64_t command;
	uint64_t address;
	uint64_t size;
};

/* The header of each message from the daemon. @result is a count, or a negative errno. */
struct shmgc__wire_reply {
	uint32_t version;
	uint32_t kind;
	int64_t result;
	uint64_t address;
	uint64_t size;
};

#endif /* SHMGC_SRC_WIRE_H */
