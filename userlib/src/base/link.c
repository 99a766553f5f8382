// SPDX-License-Identifier: MIT
/*
 * A process connects to the daemon's path once. That connection, the door, carries only the ends
 * of new socket pairs, which then serve for calls. So a process that drops its privileges, and the
 * children that inherit its door, stay in touch. Each call takes a connection from a pool, which
 * grows to the most calls that were ever under way at once.
 *
 * The program may close any descriptor, so each is kept with a part of its socket's cookie, and is
 * checked before use.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/libc.h"
#include "base/link.h"
#include "base/packet.h"
#include "base/standard.h"

#define BUSY 1
#define LINKS_PER_BLOCK 255

/* A descriptor in the upper half, and its cookie in the lower; 0 for none. */
typedef uint64_t kept_socket;

/* @owner is 0, or the token of the process that made @socket, with BUSY during a call. */
struct shmgc__link {
	uint64_t owner;
	kept_socket socket;
};

struct block {
	struct block *next;
	struct shmgc__link links[LINKS_PER_BLOCK];
};

static struct block pool;
static kept_socket door;

static enum {
	UNSETTLED,
	SETTLING,
	SETTLED
} choice;
/* Empty for the module. One byte more than fits, so that a longer path stays too long. */
static char settled_path[sizeof(((struct sockaddr_un *)0)->sun_path) + 1];

/* In a page that a fork wipes. */
static uint64_t *token_page;
static uint64_t last_thread;
static __thread SHMGC__TLS_MODEL struct {
	uint64_t token;
	uint64_t number;
	int32_t pid;
	int32_t tid;
} self;

const char *shmgc__link_path(void)
{
	const char *path = __atomic_load_n(&choice, __ATOMIC_ACQUIRE) == SETTLED ?
				   settled_path :
				   secure_getenv("SHMGC_SOCKET");

	return path && *path ? path : NULL;
}

void shmgc__link_settle(void)
{
	const char *path = shmgc__link_path() ?: "";
	typeof(choice) unsettled = UNSETTLED;

	if (!__atomic_compare_exchange_n(&choice, &unsettled, SETTLING, false, __ATOMIC_RELAXED,
					 __ATOMIC_RELAXED))
		return;
	memcpy(settled_path, path, strnlen(path, sizeof(settled_path) - 1));
	__atomic_store_n(&choice, SETTLED, __ATOMIC_RELEASE);
}

static bool exchange(uint64_t *place, uint64_t old, uint64_t new)
{
	return __atomic_compare_exchange_n(place, &old, new, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_ACQUIRE);
}

static kept_socket keep(int fd)
{
	socklen_t size = sizeof(uint64_t);
	uint64_t cookie;

	if (getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &size))
		return 0;
	return (uint64_t)fd << 32 | (uint32_t)cookie;
}

/* The descriptor, or -1 if that number is no longer this socket's. */
static int number_of(kept_socket kept)
{
	return kept && keep(kept >> 32) == kept ? (int)(kept >> 32) : -1;
}

static void discard(struct shmgc__link *link)
{
	shmgc__packet_close(number_of(link->socket));
	link->socket = 0;
	__atomic_store_n(&link->owner, 0, __ATOMIC_RELEASE);
}

/* Zeroed memory that *@place keeps for good, or NULL. malloc() is not safe in a signal handler. */
static void *map_once(void **place, size_t size, int advice)
{
	void *memory = __atomic_load_n(place, __ATOMIC_ACQUIRE), *other = NULL;

	if (memory)
		return memory;
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return NULL;
	if (!madvise(memory, size, advice) &&
	    __atomic_compare_exchange_n(place, &other, memory, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return memory;
	munmap(memory, size);
	return other;
}

/* A child must not keep its parent's connections open, or the parent's death would be missed. */
static void discard_inherited(uint64_t token)
{
	for (struct block *block = &pool; block;
	     block = __atomic_load_n(&block->next, __ATOMIC_ACQUIRE)) {
		for (int i = 0; i < LINKS_PER_BLOCK; i++) {
			struct shmgc__link *link = &block->links[i];
			uint64_t owner = __atomic_load_n(&link->owner, __ATOMIC_ACQUIRE);

			if (owner && (owner & ~BUSY) != token &&
			    exchange(&link->owner, owner, token | BUSY))
				discard(link);
		}
	}
}

/* An even number that no earlier address space of this process or of its parents had, or 0. */
static uint64_t process_token(void)
{
	uint64_t *token = map_once((void **)&token_page, sizeof(*token), MADV_WIPEONFORK), fresh;
	struct timespec now;

	if (!token)
		return 0;
	if (!__atomic_load_n(token, __ATOMIC_ACQUIRE)) {
		clock_gettime(CLOCK_MONOTONIC_RAW, &now);
		fresh = (now.tv_sec * 1000000000ULL + now.tv_nsec) << 1;
		if (exchange(token, 0, fresh))
			discard_inherited(fresh);
	}
	return __atomic_load_n(token, __ATOMIC_ACQUIRE);
}

/* Returns @fd if the daemon greets it, and otherwise closes it. */
static int await_greeting(int fd)
{
	struct shmgc__wire_reply greeting;

	if (!shmgc__packet_receive(fd, &greeting, NULL, 0, NULL)) {
		if (!greeting.result)
			return fd;
		errno = -greeting.result;
	}
	shmgc__packet_close(fd);
	return -1;
}

static int connect_to_path(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = shmgc__link_path() ?: "";
	socklen_t size = sizeof(struct ucred);
	struct ucred daemon;
	int fd;

	if (strlen(path) >= sizeof(address.sun_path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	strcpy(address.sun_path, path);
	fd = shmgc__avoid_standard_fds(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
	if (fd < 0)
		return -1;
	if (!TEMP_FAILURE_RETRY(syscall(SYS_connect, fd, &address, sizeof(address))) &&
	    !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &daemon, &size)) {
		if (daemon.uid == geteuid())
			return await_greeting(fd);
		errno = EACCES;
	}
	/* Nothing listens there, or something else does. */
	if (errno == ENOENT || errno == ENOTDIR || errno == ECONNREFUSED || errno == EPROTOTYPE)
		errno = ENOTCONN;
	shmgc__packet_close(fd);
	return -1;
}

/* Sends @end through the door. A door that is closed, or whose daemon has ended, is replaced. */
static int introduce(int end)
{
	static const struct shmgc__wire_request request = { .kind = SHMGC__WIRE_CONNECT };

	for (;;) {
		kept_socket old = __atomic_load_n(&door, __ATOMIC_ACQUIRE);
		int fd = number_of(old), result;

		if (fd >= 0 && !shmgc__packet_send(fd, request, NULL, 0, &end, 1))
			return 0;
		if (fd >= 0 && errno != ENOTCONN)
			return -1;
		if (old && exchange(&door, old, 0))
			shmgc__packet_close(fd);
		if (old)
			continue;

		fd = connect_to_path();
		if (fd < 0)
			return -1;
		result = shmgc__packet_send(fd, request, NULL, 0, &end, 1);
		if (result || !exchange(&door, 0, keep(fd)))
			shmgc__packet_close(fd);
		return result;
	}
}

static int open_connection(struct shmgc__link *link)
{
	int ends[2], fd, failed;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -1;
	fd = shmgc__avoid_standard_fds(ends[0]);
	link->socket = keep(fd);
	failed = fd < 0 || introduce(ends[1]);
	shmgc__packet_close(ends[1]);
	return failed ? -1 : await_greeting(fd);
}

/* Claims the first link that this process has idle, or that nobody has. */
static struct shmgc__link *claim(uint64_t token)
{
	for (struct block *block = &pool; block;
	     block = map_once((void **)&block->next, sizeof(*block), MADV_NORMAL)) {
		for (int i = 0; i < LINKS_PER_BLOCK; i++) {
			struct shmgc__link *link = &block->links[i];
			uint64_t owner = __atomic_load_n(&link->owner, __ATOMIC_RELAXED);

			if ((!owner || owner == token) &&
			    exchange(&link->owner, owner, token | BUSY))
				return link;
		}
	}
	return NULL;
}

struct shmgc__link *shmgc__link_take(struct shmgc__wire_request *request, int *socket)
{
	uint64_t token = process_token();
	struct shmgc__link *link = token ? claim(token) : NULL;

	if (!link)
		return NULL;
	*socket = number_of(link->socket);
	if (*socket < 0)
		*socket = open_connection(link);
	if (*socket < 0) {
		shmgc__link_give(link, true);
		return NULL;
	}

	if (self.token != token) {
		self.number = __atomic_add_fetch(&last_thread, 1, __ATOMIC_RELAXED);
		self.pid = getpid();
		self.tid = gettid();
		__atomic_store_n(&self.token, token, __ATOMIC_RELEASE);
	}
	request->process = token;
	request->thread = self.number;
	request->pid = self.pid;
	request->tid = self.tid;
	return link;
}

/* Keeps errno. */
void shmgc__link_give(struct shmgc__link *link, bool is_broken)
{
	int saved = errno;

	if (is_broken)
		discard(link);
	else
		__atomic_fetch_and(&link->owner, ~BUSY, __ATOMIC_RELEASE);
	errno = saved;
}
