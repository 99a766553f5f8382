// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "page.h"

/* Changes the root until it is killed, since it cannot tell when the watch is open. */
static void publish(shmgc_heap *heap, shmgc_root *root)
{
	for (;;) {
		shmgc_thread *t = shmgc_enter(heap);

		shmgc_root_publish(t, root, SHMGC_TRUE);
		shmgc_leave(t);
		usleep(10000);
	}
}

static void try_watches(shmgc_heap *heap, shmgc_root *root)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);
	pid_t publisher = fork();
	shmgc_thread *t;
	shmgc_value routes;

	assert(publisher >= 0);
	if (!publisher)
		publish(heap, root);
#include "sharing-watches-1.inc"
	shmgc_leave(t);
	kill(publisher, SIGKILL);
	waitpid(publisher, NULL, 0);
	assert(watch && routes == SHMGC_TRUE);
}

static void try_pins(shmgc_heap *heap, shmgc_root *root)
{
	int fd = open("/proc/self/exe", O_RDONLY);
	shmgc_thread *t;
	char *object;

#include "sharing-pins-1.inc"
	t = shmgc_enter(heap);
	object = shmgc_root_get(t, root);
	assert(shmgc_is_object(object));
	assert(!memcmp(object + (-(uintptr_t)object & 4095), "\177ELF", 4));
	shmgc_leave(t);
}

static void try_tickets(shmgc_heap *issuer)
{
	shmgc_handle handle, sent = from_json(issuer, "[1]");
	shmgc_thread *t = shmgc_enter(issuer);
	void *object = shmgc_handle_get(t, sent);
	char text[SHMGC_TICKET_TEXT_SIZE];
	struct shmgc_ticket ticket;

#include "sharing-tickets-1.inc"
	shmgc_leave(t);
	assert(heap == issuer && is_json(heap, handle, "[1]"));
}

static void try_channels(shmgc_heap *heap)
{
	shmgc_handle job = from_json(heap, "[2]");

#include "sharing-channels-1.inc"
	assert(status.tag == 7 && is_json(heap, next, "[2]"));
}

static int64_t total;

static int run_job(shmgc_handle job)
{
	total += !!job;
	return 0;
}

static void try_jobs(shmgc_heap *heap)
{
	shmgc_channel *jobs = shmgc_channel_open(heap, "jobs", 0, 0), *failed = jobs;
	struct shmgc_status status;
	shmgc_handle job = from_json(heap, "[3]");
	uint32_t taken;

	shmgc_send(jobs, job, 0, 0, 0);
#include "sharing-jobs-1.inc"
	assert(total == 1 && !shmgc_channel_length(jobs, &taken) && !taken);
}

static void repair_index(void)
{
	abort();
}

static void update_index(void)
{
	total++;
}

static void try_locks(shmgc_heap *heap)
{
#include "sharing-locks-1.inc"
	assert(claim && total == 2 && shmgc_lock_acquire(heap, "index", 0, 0));
}

int main(void)
{
	shmgc_heap *heap = new_heap();
	shmgc_root *root = shmgc_root_open(heap, "root", SHMGC_CREATE);

	try_watches(heap, root);
	try_pins(heap, root);
	try_tickets(heap);
	try_channels(heap);
	try_jobs(heap);
	try_locks(heap);
	return 0;
}
