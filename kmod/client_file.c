// SPDX-License-Identifier: GPL-2.0
/* The client descriptor. */
#include <linux/module.h>

#include "channel.h"
#include "pin.h"
#include "root.h"
#include "ticket.h"

#define NEEDS_BOUND BIT(0)
#define NEEDS_LIVE (BIT(1) | NEEDS_BOUND)

static int admit(struct file *file, unsigned int needs)
{
	struct shmgc_client *client = file->private_data;

	if (needs && READ_ONCE(client->mm) != current->mm)
		return -ENOTCONN;
	return needs == NEEDS_LIVE && READ_ONCE(client->mutator.gone) ? -ENOTCONN : 0;
}

static int ioctl_layout(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_client_layout *layout = call->arg;

	*layout = client->heap->layout;
	layout->id = client->id;
	return 0;
}

/*
 * If the owner has opted in, evicts the client that holds up the full heap. Returns
 * true if another cycle is worth waiting for.
 */
static bool evict_culprit(struct shmgc_heap *heap)
{
	struct shmgc_gc *gc = &heap->gc;
	bool stands;
	u64 id = 0;

	mutex_lock(&gc->lock);
	stands = gc->stop.verdict_stands;
	if (gc->stop.culprit && (gc->config.policy & SHMGC_POLICY_EVICT))
		id = shmgc_client_of(gc->stop.culprit->mutator)->id;
	mutex_unlock(&gc->lock);

	if (id)
		shmgc_client_evict(heap, id);
	return id || !stands;
}

static int ioctl_alloc(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_ioc_alloc *arg = call->arg;
	struct shmgc_mutator_thread *thread = shmgc_thread_current(client, arg->slot);
	struct shmgc_heap *heap = client->heap;
	int err;

	if (!thread || (arg->flags & ~SHMGC_ALLOC_RESERVE))
		return -EINVAL;
	err = shmgc_gc_alloc(&heap->gc, thread, arg->header, arg->flags, &arg->object);
	if (err == -EBUSY && evict_culprit(heap))
		err = shmgc_gc_alloc(&heap->gc, thread, arg->header, arg->flags, &arg->object);
	return err;
}

static int ioctl_sync(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_ioc_sync *arg = call->arg;
	struct shmgc_mutator_thread *thread = shmgc_thread_current(client, arg->slot);

	if (!thread || (arg->flags & ~SHMGC_SYNC_NOWAIT))
		return -EINVAL;
	return shmgc_gc_sync(&client->heap->gc, thread, !(arg->flags & SHMGC_SYNC_NOWAIT));
}

static int ioctl_reserve(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_ioc_reserve *arg = call->arg;
	struct shmgc_mutator_thread *thread = shmgc_thread_current(client, arg->slot);
	int err;

	if (!thread || arg->reserved)
		return -EINVAL;
	if (READ_ONCE(thread->slot->state) & SHMGC_DEPTH_MASK)
		return -EDEADLK;
	/* Each round waits for an attempt, which a signal interrupts. */
	do {
		err = shmgc_gc_reserve(&client->heap->gc, thread, arg->bytes);
	} while (err == -EBUSY && evict_culprit(client->heap));
	return err;
}

static int ioctl_handles(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_ioc_handles *arg = call->arg;
	int err;

	if (arg->reserved)
		return -EINVAL;
	err = shmgc_handle_grow(client, arg->count);
	arg->count = READ_ONCE(client->mutator.handles.count);
	return err;
}

static int ioctl_clone(struct shmgc_call *call)
{
	int err = shmgc_check_flags(call->arg, 0);

	return err ?: shmgc_call_return(call, shmgc_client_clone(call->file->private_data));
}

static int ioctl_restrict(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_gc *gc = &client->heap->gc;
	int err = shmgc_check_flags(call->arg, 0);

	if (err)
		return err;

	mutex_lock(&client->lock);
	err = atomic_read(&client->writable_maps) ? -ETXTBSY : shmgc_gate_enter(gc);
	if (!err) {
		shmgc_mutator_restrict(gc, &client->mutator);
		shmgc_gate_leave(gc);
	}
	mutex_unlock(&client->lock);
	return err;
}

/* Those that a busy program makes come first. */
static const struct shmgc_command table[] = {
	{ SHMGC_IOC_ALLOC, NEEDS_LIVE, ioctl_alloc },
	{ SHMGC_IOC_SYNC, NEEDS_LIVE, ioctl_sync },
	{ SHMGC_IOC_SEND, NEEDS_LIVE, shmgc_ioctl_send },
	{ SHMGC_IOC_RECEIVE, NEEDS_LIVE, shmgc_ioctl_receive },
	{ SHMGC_IOC_LAYOUT, 0, ioctl_layout },
	{ SHMGC_IOC_THREAD_ADD, NEEDS_LIVE, shmgc_ioctl_thread_add },
	{ SHMGC_IOC_THREAD_REMOVE, NEEDS_BOUND, shmgc_ioctl_thread_remove },
	{ SHMGC_IOC_RESERVE, NEEDS_LIVE, ioctl_reserve },
	{ SHMGC_IOC_HANDLES, NEEDS_LIVE, ioctl_handles },
	{ SHMGC_IOC_CLONE, NEEDS_LIVE, ioctl_clone },
	{ SHMGC_IOC_RESTRICT, NEEDS_LIVE, ioctl_restrict },
	{ SHMGC_IOC_ROOT_OPEN, NEEDS_LIVE, shmgc_ioctl_root_open },
	{ SHMGC_IOC_ROOT_CLOSE, NEEDS_LIVE, shmgc_ioctl_root_close },
	{ SHMGC_IOC_ROOT_WAKE, NEEDS_LIVE, shmgc_ioctl_root_wake },
	{ SHMGC_IOC_ROOT_WATCH, NEEDS_LIVE, shmgc_ioctl_root_watch },
	{ SHMGC_IOC_PIN, NEEDS_LIVE, shmgc_ioctl_pin },
	{ SHMGC_IOC_PIN_SHARE, NEEDS_LIVE, shmgc_ioctl_pin_share },
	{ SHMGC_IOC_PIN_KEY, NEEDS_LIVE, shmgc_ioctl_pin_key },
	{ SHMGC_IOC_UNPIN, NEEDS_LIVE, shmgc_ioctl_unpin },
	{ SHMGC_IOC_TICKET_ISSUE, NEEDS_LIVE, shmgc_ioctl_ticket_issue },
	{ SHMGC_IOC_TICKET_REDEEM, NEEDS_LIVE, shmgc_ioctl_ticket_redeem },
	{ SHMGC_IOC_TICKET_REVOKE, NEEDS_LIVE, shmgc_ioctl_ticket_revoke },
	{ SHMGC_IOC_CHANNEL_OPEN, NEEDS_LIVE, shmgc_ioctl_channel_open },
	{ SHMGC_IOC_ENDPOINT, NEEDS_LIVE, shmgc_ioctl_endpoint },
	{ SHMGC_IOC_CHECK, NEEDS_LIVE, shmgc_ioctl_check },
};

static long client_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	static const struct shmgc_commands commands = { table, ARRAY_SIZE(table), admit };

	return shmgc_ioctl(&commands, file, number, arg);
}

static int client_release(struct inode *inode, struct file *file)
{
	shmgc_client_end(file->private_data);
	shmgc_client_free(file->private_data);
	return 0;
}

const struct file_operations shmgc_client_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = client_ioctl,
	.compat_ioctl = shmgc_ioctl_compat,
	.mmap = shmgc_mapping_mmap,
	.release = client_release,
};
