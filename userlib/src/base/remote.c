// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/shmgc.h>

#include "base/link.h"
#include "base/packet.h"
#include "base/range.h"
#include "base/remote.h"
#include "base/tools.h"

/**
 * struct call - one request and its reply
 * @request: the header
 * @bytes: the memory at the request's address
 * @size_in: how much of it goes with the request
 * @size_out: how much the reply may write
 * @fds: the descriptors that go with the request
 * @nr_fds: how many
 * @interruptible: a signal that is handled meanwhile is reported to the daemon
 * @has_fault: the daemon's bytes could not be stored
 * @reply: the latest message from the daemon
 * @result_fd: the descriptor that came with it, or -1
 */
struct call {
	struct shmgc__wire_request request;
	void *bytes;
	size_t size_in;
	size_t size_out;
	int fds[SHMGC__WIRE_FDS_MAX];
	unsigned int nr_fds;
	bool interruptible;
	bool has_fault;
	struct shmgc__wire_reply reply;
	int result_fd;
};

static int say(int socket, enum shmgc__wire_kind kind, bool failed, const void *bytes, size_t size)
{
	struct shmgc__wire_request header = { .kind = kind, .command = failed };

	return shmgc__packet_send(socket, header, bytes, size, NULL, 0);
}

/* Unlike a receive, a poll is never restarted after a handler. Nor are the module's waits. */
static int await_message(int socket, struct call *call)
{
	struct pollfd source = { .fd = socket, .events = POLLIN };

	if (call->interruptible && syscall(SYS_ppoll, &source, 1, NULL, NULL, 0) < 0 &&
	    errno == EINTR) {
		call->interruptible = false;
		if (say(socket, SHMGC__WIRE_INTERRUPT, false, NULL, 0))
			return -1;
	}
	return shmgc__packet_receive(socket, &call->reply, call->bytes, call->size_out,
				     &call->result_fd);
}

/* Does what the daemon asks in the middle of a call. */
static int oblige(int socket, struct call *call)
{
	void *address = (void *)call->reply.address;

	switch (call->reply.kind) {
	case SHMGC__WIRE_PROBE:
		return say(socket, SHMGC__WIRE_ANSWER, false, NULL, 0);
	case SHMGC__WIRE_FETCH:
		if (!say(socket, SHMGC__WIRE_ANSWER, false, address, call->reply.size))
			return 0;
		return errno == EFAULT ? say(socket, SHMGC__WIRE_ANSWER, true, NULL, 0) : -1;
	case SHMGC__WIRE_STORE:
		if (!shmgc__packet_receive_bytes(socket, address, call->reply.size))
			return 0;
		call->has_fault = true;
		return errno == EFAULT ? 0 : -1;
	default:
		errno = EPROTO;
		return -1;
	}
}

static int converse(int socket, struct call *call)
{
	while (!await_message(socket, call)) {
		if (call->reply.kind == SHMGC__WIRE_DONE)
			return 0;
		if (oblige(socket, call))
			break;
	}
	return -1;
}

/* Returns the link that carries the request, or NULL. */
static struct shmgc__link *send_request(struct call *call, int *socket)
{
	struct shmgc__link *link;

	/* A connection whose daemon has ended is dropped, since another daemon may have started. */
	while ((link = shmgc__link_take(&call->request, socket))) {
		if (!shmgc__packet_send(*socket, call->request, call->bytes, call->size_in,
					call->fds, call->nr_fds))
			break;
		shmgc__link_give(link, errno == ENOTCONN);
		if (errno != ENOTCONN)
			return NULL;
	}
	return link;
}

/* Returns the descriptor that came back, or else the daemon's result, or -1 with errno. */
static long perform(struct call *call)
{
	int saved = errno, socket, failed;
	struct shmgc__link *link = send_request(call, &socket);

	if (!link)
		return -1;
	failed = converse(socket, call);
	shmgc__link_give(link, failed);
	if (failed)
		return -1;
	if (call->reply.result < 0 || call->has_fault) {
		shmgc__packet_close(call->result_fd);
		errno = call->has_fault ? EFAULT : -call->reply.result;
		return -1;
	}
	errno = saved;
	return call->result_fd >= 0 ? call->result_fd : call->reply.result;
}

static struct call call_on(int fd, enum shmgc__wire_kind kind, const void *address)
{
	return (struct call){
		.request = { .kind = kind, .address = (uintptr_t)address },
		.fds = { fd },
		.nr_fds = 1,
	};
}

int shmgc__remote_open_device(void)
{
	return perform(&(struct call){ .request.kind = SHMGC__WIRE_OPEN });
}

/* Whether the request's struct begins with an endpoint's descriptor. */
static bool names_endpoint(unsigned long request)
{
	return request == SHMGC_IOC_SEND || request == SHMGC_IOC_RECEIVE ||
	       request == SHMGC_IOC_TAKE || request == SHMGC_IOC_SETTLE ||
	       request == SHMGC_IOC_ENDPOINT || request == SHMGC_IOC_LENGTH ||
	       request == SHMGC_IOC_UNRECEIVE || request == SHMGC_IOC_REQUEUE;
}

int shmgc__remote_ioctl(int fd, unsigned long request, void *argument)
{
	struct call call = call_on(fd, SHMGC__WIRE_IOCTL, argument);

	call.request.command = request;
	call.bytes = argument;
	call.size_in = request & IOC_IN ? _IOC_SIZE(request) : 0;
	call.size_out = request & IOC_OUT ? _IOC_SIZE(request) : 0;
	/* The commonest call is spared a system call, since no signal ends it. */
	call.interruptible = request != SHMGC_IOC_ALLOC;
	if (names_endpoint(request))
		call.fds[call.nr_fds++] = *(const int32_t *)argument;
	return perform(&call);
}

ssize_t shmgc__remote_read(int fd, void *buffer, size_t size)
{
	struct call call = call_on(fd, SHMGC__WIRE_READ, buffer);

	call.request.size = size;
	call.bytes = buffer;
	call.size_out = size;
	return perform(&call);
}

int shmgc__remote_touch(int fd, const void *address)
{
	struct call call = call_on(fd, SHMGC__WIRE_TOUCH, address);

	return perform(&call);
}

static bool keep_to_process(void *mapping, size_t size)
{
	return !madvise(mapping, size, MADV_DONTFORK) && !madvise(mapping, size, MADV_DONTDUMP);
}

/*
 * One page of the memfd, with the properties that the whole mapping needs. After
 * mlockall(MCL_FUTURE), mapping it all at once would fill every hole with memory.
 */
static void *map_first_page(int memfd, int protection)
{
	size_t size = getpagesize();
	void *page = mmap(NULL, size, PROT_NONE, MAP_SHARED, memfd, 0);

	if (page == MAP_FAILED)
		return MAP_FAILED;
	/* Sanitizers make the C library's munlock() do nothing. A sandbox may forbid it. */
	syscall(SYS_munlock, page, size);
	if (keep_to_process(page, size) && !mprotect(page, size, protection))
		return page;
	munmap(page, size);
	return MAP_FAILED;
}

static void *map_by_growing(void *address, size_t size, int protection, int flags, int memfd)
{
	void *page = map_first_page(memfd, protection);

	return page == MAP_FAILED ? MAP_FAILED :
				    shmgc__range_grow(page, address, size, flags & MAP_FIXED);
}

/* Valgrind takes the new part of a mapping that has moved and grown for inaccessible. */
static void *map_at_once(void *address, size_t size, int protection, int flags, int memfd)
{
	void *mapping = mmap(address, size, protection, flags, memfd, 0);

	if (mapping == MAP_FAILED || keep_to_process(mapping, size))
		return mapping;
	munmap(mapping, size);
	return MAP_FAILED;
}

/* Each of the two mappings is a whole memfd, so there is no offset. */
void *shmgc__remote_mmap(void *address, size_t size, int protection, int flags, int fd)
{
	struct call call = call_on(fd, SHMGC__WIRE_MAP, address);
	void *mapping;
	int memfd;

	call.request.command = protection;
	call.request.size = size;
	memfd = perform(&call);
	if (memfd < 0)
		return MAP_FAILED;
	mapping = shmgc__under_valgrind() ? map_at_once(address, size, protection, flags, memfd) :
					    map_by_growing(address, size, protection, flags, memfd);
	shmgc__packet_close(memfd);
	return mapping;
}
