// SPDX-License-Identifier: GPL-2.0
/*
 * The module evicts a client by unmapping its heap. The daemon can only keep it out of further
 * sections. That is enough unless it is in one, or has a pin: then it still has pointers to memory
 * that is about to be reused, and the only way to take those away is to kill it.
 */
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/sched/task.h>

#include "server/eviction.h"
#include "server/lease.h"
#include "services/pin.h"
#include "services/thread.h"

/* How long the open sections get to end. */
#define GRACE_MS 250

/* Whether evicting @client, which is the calling process's, is sure to kill the caller. */
bool eviction_would_kill(struct shmgc_client *client)
{
	return !shmgc_view_is_detached(&client->view) &&
	       (shmgc_thread_claims_section(client) || shmgc_pin_count(client));
}

static bool is_mapped(struct shmgc_client *client)
{
	return lease_is_held(&client->pages.memory);
}

/* Calls that would add a pin fail from now on, since the view is detached. */
static bool lets_go(struct shmgc_client *client)
{
	for (int waited = 0; shmgc_mutator_shut_out(client->mutator); waited++) {
		if (waited == GRACE_MS || !is_mapped(client))
			return false;
		usleep(USEC_PER_MSEC);
	}
	return !shmgc_pin_count(client);
}

/* The process itself may last much longer than its mappings, until a debugger has reaped it. */
static void kill_and_wait(struct shmgc_client *client)
{
	pid_t pid = client->mm->pid;
	int process = syscall(SYS_pidfd_open, pid, 0);

	/* While the mapping is there, the id cannot have gone to another process. */
	if (is_mapped(client)) {
		pr_err("killing process %d (%s): it was evicted from heap %llu with an open section or a pin\n",
		       pid, client->comm, client->heap->id);
		if (process < 0 || syscall(SYS_pidfd_send_signal, process, SIGKILL, NULL, 0))
			kill(pid, SIGKILL);
		lease_await_end(&client->pages.memory);
	}
	if (process >= 0)
		close(process);
}

void eviction_take_away(struct shmgc_view *view)
{
	struct shmgc_client *client = container_of(view, struct shmgc_client, view);

	if (is_mapped(client) && !lets_go(client))
		kill_and_wait(client);
}
