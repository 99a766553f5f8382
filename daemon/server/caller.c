// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <linux/cred.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "server/caller.h"

__thread struct call *current_call;

/*
 * A call does not count as running in a killable sleep, or while it waits for its caller. This ends
 * either, given the result of orphan_guard_leave(). Returns false if the caller has died meanwhile.
 */
static bool resume(struct call *call, bool was_running)
{
	if (!was_running || orphan_guard_enter(&call->guard))
		return true;
	call->lost = true;
	return false;
}

static bool tell(struct call *call, enum shmgc__wire_kind kind, u64 address, u64 size)
{
	struct shmgc__wire_reply header = { .kind = kind, .address = address, .size = size };

	call->lost = call->lost || message_send(call->socket, header, NULL, 0, -1);
	return !call->lost;
}

/* A child of a dead caller can keep the connection open, so this watches the process too. */
static bool await_message(struct call *call)
{
	struct pollfd sources[] = { { call->socket, POLLIN }, { current->mm->pidfd, POLLIN } };

	poll(sources, ARRAY_SIZE(sources), -1);
	return !sources[1].revents;
}

/* Waits for one message in the middle of a call. Returns whether it is an answer. */
static bool hear(struct call *call, struct message *message, void *payload, size_t room)
{
	int err = await_message(call) ? message_receive(call->socket, message, payload, room) :
					-ENOTCONN;

	if (!err)
		message_close_fds(message);
	if (!err && message->header.kind == SHMGC__WIRE_ANSWER)
		return true;
	if (!err && message->header.kind == SHMGC__WIRE_INTERRUPT)
		call->interrupted = true;
	else
		call->lost = true;
	return false;
}

/* Returns whether the caller has answered with @size bytes. */
static bool ask(struct call *call, enum shmgc__wire_kind kind, u64 address, void *to, size_t size)
{
	bool was_running = orphan_guard_leave(&call->guard);
	struct message answer = {};

	tell(call, kind, address, size);
	while (!call->lost && !hear(call, &answer, to, size))
		;
	resume(call, was_running);
	return !call->lost && !answer.header.command && answer.length == size;
}

/* Where the payload has a range of the caller's memory, or NULL if it has not all of it. */
static char *in_payload(struct call *call, const void __user *user, size_t size)
{
	u64 offset = (uintptr_t)user - call->request.header.address;

	if (offset > call->argument_size || size > call->argument_size - offset)
		return NULL;
	return call->payload + offset;
}

unsigned long copy_from_user(void *to, const void __user *from, unsigned long size)
{
	const char *copy = in_payload(current_call, from, size);

	if (copy) {
		memcpy(to, copy, size);
		return 0;
	}
	for (size_t done = 0; done < size; done += SHMGC__WIRE_COPY_MAX) {
		if (!ask(current_call, SHMGC__WIRE_FETCH, (uintptr_t)from + done, to + done,
			 min(size - done, SHMGC__WIRE_COPY_MAX))) {
			memset(to + done, 0, size - done);
			return size - done;
		}
	}
	return 0;
}

/* It does not wait for the caller, which fails the call itself if it cannot store the bytes. */
unsigned long copy_to_user(void __user *to, const void *from, unsigned long size)
{
	struct call *call = current_call;
	char *copy = in_payload(call, to, size);

	if (copy) {
		memcpy(copy, from, size);
		call->reply_length = max(call->reply_length, copy + size - call->payload);
		return 0;
	}
	for (size_t done = 0; done < size; done += SHMGC__WIRE_COPY_MAX) {
		size_t part = min(size - done, SHMGC__WIRE_COPY_MAX);
		bool was_running = orphan_guard_leave(&call->guard);

		call->lost =
			!tell(call, SHMGC__WIRE_STORE, (uintptr_t)to + done, part) ||
			TEMP_FAILURE_RETRY(send(call->socket, from + done, part, MSG_NOSIGNAL)) < 0;
		resume(call, was_running);
		if (call->lost)
			return size - done;
	}
	return 0;
}

/* No ioctl names more than one descriptor, and the library has attached that. */
struct file *fget(unsigned int fd)
{
	return current_call->files[1] ? get_file(current_call->files[1]) : NULL;
}

/* The number is the library's to choose. Success is all that it needs to hear. */
int get_unused_fd_flags(unsigned int flags)
{
	current_call->reserved = descriptor_create(&current_call->reply_fd);
	return PTR_ERR_OR_ZERO(current_call->reserved);
}

void fd_install(unsigned int fd, struct file *file)
{
	descriptor_install(current_call->reserved, file, current_call->reply_fd);
}

/* The further groups are those that the caller had when it connected, if it is still that user. */
bool in_egroup_p(kgid_t gid)
{
	socklen_t size = sizeof(struct ucred);
	int socket = current_call->socket;
	bool found = gid == current_egid();
	struct ucred then;
	gid_t *groups;

	if (found || getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &then, &size) ||
	    then.uid != current_euid())
		return found;
	size = NGROUPS_MAX * sizeof(*groups);
	groups = malloc(size);
	if (groups && !getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size)) {
		for (size_t i = 0; i < size / sizeof(*groups); i++)
			found |= groups[i] == gid;
	}
	free(groups);
	return found;
}

bool fatal_signal_pending(struct task_struct *task)
{
	return current_call && current_call->lost;
}

/* A caller that is stopped keeps this waiting, as it would have left a system call. */
bool signal_pending(struct task_struct *task)
{
	struct call *call = current_call;

	if (call && !call->interrupted)
		ask(call, SHMGC__WIRE_PROBE, 0, NULL, 0);
	return call && (call->interrupted || call->lost);
}

/* A call that waits for something that may never come. */
struct sleeper {
	struct host_listener listener;
	struct list_head link;
	pid_t tid;
	int bell;
};

static DEFINE_MUTEX(sleepers_lock);
static LIST_HEAD(sleepers);

/* From outside, every call looks like a wait. This tells the ones that are, as /proc would. */
bool caller_is_asleep(pid_t tid)
{
	struct sleeper *sleeper;
	bool found = false;

	mutex_lock(&sleepers_lock);
	list_for_each_entry(sleeper, &sleepers, link)
		found |= sleeper->tid == tid;
	mutex_unlock(&sleepers_lock);
	return found;
}

static void ring(struct host_listener *listener)
{
	eventfd_write(container_of(listener, struct sleeper, listener)->bell, 1);
}

/* Returns false if the deadline came before a wake-up or a message. */
static bool await_bell_or_caller(struct call *call, u64 deadline)
{
	struct pollfd sources[] = { { call->socket, POLLIN },
				    { call->bell, POLLIN },
				    { current->mm->pidfd, POLLIN } };
	u64 now = ktime_get_ns(), left = deadline > now ? deadline - now : 0;
	struct timespec timeout = { left / NSEC_PER_SEC, left % NSEC_PER_SEC };
	struct message message;
	eventfd_t rings;

	if (!ppoll(sources, ARRAY_SIZE(sources), deadline == U64_MAX ? NULL : &timeout, NULL))
		return false;
	if (sources[1].revents)
		eventfd_read(call->bell, &rings);
	if ((sources[0].revents || sources[2].revents) && hear(call, &message, NULL, 0))
		call->lost = true;
	return true;
}

static int sleep_interruptibly(struct call *call, wait_queue_head_t *queue, u32 wakes, u64 deadline)
{
	struct sleeper sleeper = { .listener.wake = ring };
	bool woken = true;

	if (call->interrupted || call->lost)
		return -ERESTARTSYS;

	descriptors_announce();
	sleeper.bell = call->bell;
	sleeper.tid = current->tid;
	mutex_lock(&sleepers_lock);
	list_add(&sleeper.link, &sleepers);
	mutex_unlock(&sleepers_lock);

	host_listen(&sleeper.listener, queue);
	if (host_wakes(queue) == wakes)
		woken = await_bell_or_caller(call, deadline);
	host_stop_listening(&sleeper.listener);

	mutex_lock(&sleepers_lock);
	list_del(&sleeper.link);
	mutex_unlock(&sleepers_lock);
	return woken;
}

/*
 * The caller's death is noticed when a killable sleep ends, and does not end it. That keeps an
 * orphaned capture from waiting, as a running call, for its work to be cancelled.
 */
int host_sleep(wait_queue_head_t *queue, u32 wakes, u64 deadline, enum host_sleep_kind kind)
{
	struct call *call = current_call;
	bool was_running;
	int woken;

	if (!call || kind == HOST_SLEEP_UNINTERRUPTIBLE)
		return host_sleep_soundly(queue, wakes, deadline);

	was_running = orphan_guard_leave(&call->guard);
	woken = kind == HOST_SLEEP_KILLABLE ? host_sleep_soundly(queue, wakes, deadline) :
					      sleep_interruptibly(call, queue, wakes, deadline);
	return resume(call, was_running) ? woken : -ERESTARTSYS;
}
