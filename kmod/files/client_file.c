// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/module.h>

#include "files/claim_file.h"
#include "files/client_file.h"
#include "files/endpoint_file.h"
#include "files/mapping.h"
#include "files/watch.h"
#include "services/alloc.h"
#include "services/check.h"
#include "services/handle.h"
#include "services/lock.h"
#include "services/pin.h"
#include "services/registry.h"
#include "services/root.h"
#include "services/thread.h"
#include "services/ticket.h"

#define NEEDS_BOUND BIT(0)
#define NEEDS_LIVE (BIT(1) | NEEDS_BOUND)

static struct file *create_file(struct shmgc_heap *heap);

static int admit(struct file *file, unsigned int needs)
{
	struct shmgc_client *client = file->private_data;

	if (needs && READ_ONCE(client->mm) != current->mm)
		return -ENOTCONN;
	return needs == NEEDS_LIVE && shmgc_mutator_is_gone(client->mutator) ? -ENOTCONN : 0;
}

static int ioctl_layout(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_client_layout *layout = call->arg;

	*layout = client->heap->layout;
	layout->id = client->id;
	return 0;
}

static struct file *keep_unless(struct file *file, int err)
{
	if (!err)
		return file;
	fput(file);
	return ERR_PTR(err);
}

static struct file *clone_file(struct shmgc_client *parent)
{
	struct file *file = create_file(parent->heap);

	if (IS_ERR(file))
		return file;
	return keep_unless(file, shmgc_client_clone(file->private_data, parent));
}

static int ioctl_clone(struct shmgc_call *call)
{
	int err = shmgc_check_flags(call->arg, 0);

	return err ?: shmgc_call_return(call, clone_file(call->file->private_data));
}

static int ioctl_clone_for(struct shmgc_call *call)
{
	struct shmgc_client *parent = call->file->private_data;
	struct shmgc_ioc_index *arg = call->arg;
	struct file *file;

	if (arg->reserved || arg->index >= parent->heap->layout.max_slots)
		return -EINVAL;
	file = clone_file(parent);
	if (!IS_ERR(file))
		file = keep_unless(file, shmgc_thread_make_inert(file->private_data, arg->index));
	return shmgc_call_return(call, file);
}

static int ioctl_restrict(struct shmgc_call *call)
{
	return shmgc_check_flags(call->arg, 0) ?: shmgc_client_restrict(call->file->private_data);
}

/* Those that a busy program makes come first. */
static const struct shmgc_command table[] = {
	{ SHMGC_IOC_ALLOC, NEEDS_LIVE, .on_client = shmgc_ioctl_alloc },
	{ SHMGC_IOC_SYNC, NEEDS_LIVE, .on_client = shmgc_ioctl_sync },
	{ SHMGC_IOC_SEND, NEEDS_LIVE, .on_file = shmgc_ioctl_send },
	{ SHMGC_IOC_RECEIVE, NEEDS_LIVE, .on_file = shmgc_ioctl_receive },
	{ SHMGC_IOC_TAKE, NEEDS_LIVE, .on_file = shmgc_ioctl_take },
	{ SHMGC_IOC_SETTLE, NEEDS_LIVE, .on_file = shmgc_ioctl_settle },
	{ SHMGC_IOC_CLAIM, NEEDS_LIVE, .on_client = shmgc_ioctl_claim },
	{ SHMGC_IOC_CLAIM_WAIT, NEEDS_LIVE, .on_client = shmgc_ioctl_claim_wait },
	{ SHMGC_IOC_CLAIM_END, NEEDS_LIVE, .on_client = shmgc_ioctl_claim_end },
	{ SHMGC_IOC_LAYOUT, 0, .on_file = ioctl_layout },
	{ SHMGC_IOC_THREAD_ADD, NEEDS_LIVE, .on_client = shmgc_ioctl_thread_add },
	{ SHMGC_IOC_THREAD_REMOVE, NEEDS_BOUND, .on_client = shmgc_ioctl_thread_remove },
	{ SHMGC_IOC_RESERVE, NEEDS_LIVE, .on_client = shmgc_ioctl_reserve },
	{ SHMGC_IOC_HANDLES, NEEDS_LIVE, .on_client = shmgc_ioctl_handles },
	{ SHMGC_IOC_CLONE, NEEDS_LIVE, .on_file = ioctl_clone },
	{ SHMGC_IOC_CLONE_FOR, NEEDS_LIVE, .on_file = ioctl_clone_for },
	{ SHMGC_IOC_RESTRICT, NEEDS_LIVE, .on_file = ioctl_restrict },
	{ SHMGC_IOC_ROOT_OPEN, NEEDS_LIVE, .on_client = shmgc_ioctl_root_open },
	{ SHMGC_IOC_ROOT_CLOSE, NEEDS_LIVE, .on_client = shmgc_ioctl_root_close },
	{ SHMGC_IOC_ROOT_WAKE, NEEDS_LIVE, .on_client = shmgc_ioctl_root_wake },
	{ SHMGC_IOC_ROOT_WATCH, NEEDS_LIVE, .on_file = shmgc_ioctl_root_watch },
	{ SHMGC_IOC_PIN, NEEDS_LIVE, .on_client = shmgc_ioctl_pin },
	{ SHMGC_IOC_PIN_SHARE, NEEDS_LIVE, .on_client = shmgc_ioctl_pin_share },
	{ SHMGC_IOC_PIN_KEY, NEEDS_LIVE, .on_client = shmgc_ioctl_pin_key },
	{ SHMGC_IOC_UNPIN, NEEDS_LIVE, .on_client = shmgc_ioctl_unpin },
	{ SHMGC_IOC_TICKET_ISSUE, NEEDS_LIVE, .on_client = shmgc_ioctl_ticket_issue },
	{ SHMGC_IOC_TICKET_REDEEM, NEEDS_LIVE, .on_client = shmgc_ioctl_ticket_redeem },
	{ SHMGC_IOC_TICKET_REVOKE, NEEDS_LIVE, .on_client = shmgc_ioctl_ticket_revoke },
	{ SHMGC_IOC_TICKET_JOIN, NEEDS_LIVE, .on_client = shmgc_ioctl_ticket_join },
	{ SHMGC_IOC_TICKET_BIND, NEEDS_LIVE, .on_client = shmgc_ioctl_ticket_bind },
	{ SHMGC_IOC_TICKET_END_CARRIER, NEEDS_LIVE, .on_client = shmgc_ioctl_ticket_end_carrier },
	{ SHMGC_IOC_CHANNEL_OPEN, NEEDS_LIVE, .on_file = shmgc_ioctl_channel_open },
	{ SHMGC_IOC_ENDPOINT, NEEDS_LIVE, .on_file = shmgc_ioctl_endpoint },
	{ SHMGC_IOC_LENGTH, NEEDS_LIVE, .on_file = shmgc_ioctl_length },
	{ SHMGC_IOC_UNRECEIVE, NEEDS_LIVE, .on_file = shmgc_ioctl_unreceive },
	{ SHMGC_IOC_REQUEUE, NEEDS_LIVE, .on_file = shmgc_ioctl_requeue },
	{ SHMGC_IOC_CLAIM_WATCH, NEEDS_LIVE, .on_file = shmgc_ioctl_claim_watch },
	{ SHMGC_IOC_CHECK, NEEDS_LIVE, .on_client = shmgc_ioctl_check },
};

static long client_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	static const struct shmgc_commands commands = { table, ARRAY_SIZE(table), admit };

	return shmgc_ioctl(&commands, file, number, arg);
}

static void free_client(struct shmgc_chore *chore)
{
	struct shmgc_client *client = container_of(chore, struct shmgc_client, freeing);

	shmgc_view_file_released(&client->view);
	shmgc_client_free(client);
}

static int client_release(struct inode *inode, struct file *file)
{
	struct shmgc_client *client = file->private_data;

	shmgc_client_end(client);
	shmgc_heap_clean_up(client->heap, &client->freeing, free_client);
	return 0;
}

static const struct file_operations client_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = client_ioctl,
	.compat_ioctl = shmgc_ioctl_compat,
	.mmap = shmgc_mapping_mmap,
	.release = client_release,
};

/* The file of a new client that has not joined its heap. */
static struct file *create_file(struct shmgc_heap *heap)
{
	struct shmgc_client *client = shmgc_client_create(heap);
	struct file *file;

	if (IS_ERR(client))
		return ERR_CAST(client);
	file = shmgc_view_file(&client->view, &client_fops, client);
	if (IS_ERR(file))
		shmgc_client_free(client);
	return file;
}

/* Attaches a new client, with SHMGC_ATTACH_*. Returns its file or an ERR_PTR(). */
struct file *shmgc_client_file(struct shmgc_heap *heap, u32 flags)
{
	bool owner = shmgc_registry_is_owner(heap);
	struct file *file = create_file(heap);

	if (IS_ERR(file))
		return file;
	return keep_unless(file, shmgc_client_attach(file->private_data, flags, owner));
}
