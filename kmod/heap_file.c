// SPDX-License-Identifier: GPL-2.0
/* The heap descriptor. Its open mode is the access right. */
#include <linux/anon_inodes.h>
#include <linux/module.h>

#include "channel.h"
#include "client.h"
#include "registry.h"
#include "root.h"
#include "ticket.h"

#define NEEDS_WRITE BIT(0)
#define NEEDS_OWNER (BIT(1) | NEEDS_WRITE)

#define SET_ACCESS (SHMGC_SET_MODE | SHMGC_SET_UID | SHMGC_SET_GID)
#define SET_ALL (2 * SHMGC_SET_GID - 1)

static bool is_writable(const struct file *file)
{
	return file->f_mode & FMODE_WRITE;
}

static int admit(struct file *file, unsigned int needs)
{
	if (needs && !is_writable(file))
		return -EROFS;
	return needs == NEEDS_OWNER && !shmgc_registry_is_owner(file->private_data) ? -EPERM : 0;
}

static int ioctl_info(struct shmgc_call *call)
{
	struct shmgc_heap_info *info = call->arg;

	shmgc_registry_describe(call->file->private_data, info);
	if (is_writable(call->file))
		info->flags |= SHMGC_HEAP_WRITABLE;
	return 0;
}

static int ioctl_reopen(struct shmgc_call *call)
{
	struct shmgc_ioc_flags *arg = call->arg;
	bool writable = !(arg->flags & SHMGC_OPEN_READ_ONLY);
	int err = shmgc_check_flags(arg, SHMGC_OPEN_READ_ONLY);

	err = err ?: admit(call->file, writable ? NEEDS_WRITE : 0);
	return err ?: shmgc_call_return(call, shmgc_heap_file(call->file->private_data, writable));
}

static int ioctl_attach(struct shmgc_call *call)
{
	struct shmgc_ioc_flags *arg = call->arg;
	int err = shmgc_check_flags(arg, SHMGC_ATTACH_READ_ONLY | SHMGC_ATTACH_CHECK);

	err = err ?: admit(call->file, arg->flags & SHMGC_ATTACH_READ_ONLY ? 0 : NEEDS_WRITE);
	return err   ?:
		       shmgc_call_return(call,
					 shmgc_client_attach(call->file->private_data, arg->flags));
}

static void merge(struct shmgc_config *config, const struct shmgc_ioc_set *arg)
{
	if (arg->mask & SHMGC_SET_MAX_SIZE)
		config->max_size = arg->config.max_size;
	if (arg->mask & SHMGC_SET_MIN_SIZE)
		config->min_size = arg->config.min_size;
	if (arg->mask & SHMGC_SET_STALL_SIZE)
		config->stall_size = arg->config.stall_size;
	if (arg->mask & SHMGC_SET_PAUSE_GOAL)
		config->pause_goal_us = arg->config.pause_goal_us;
	if (arg->mask & SHMGC_SET_PATIENCE)
		config->patience_ms = arg->config.patience_ms;
	if (arg->mask & SHMGC_SET_POLICY)
		config->policy = arg->config.policy;
}

static int ioctl_set(struct shmgc_call *call)
{
	struct shmgc_heap *heap = call->file->private_data;
	struct shmgc_ioc_set *arg = call->arg;
	struct shmgc_config config;
	int err;

	if ((arg->mask & ~SET_ALL) || arg->reserved)
		return -EINVAL;
	if (mutex_lock_killable(&heap->admin_lock))
		return -EINTR;

	config = heap->gc.config;
	merge(&config, arg);
	err = shmgc_registry_set_access(heap, arg->mask, &arg->config, false);
	if (!err && (arg->mask & ~SET_ACCESS))
		err = shmgc_gc_configure(&heap->gc, &config);
	err = err ?: shmgc_registry_set_access(heap, arg->mask, &arg->config, true);
	mutex_unlock(&heap->admin_lock);
	return err;
}

static int ioctl_collect(struct shmgc_call *call)
{
	struct shmgc_heap *heap = call->file->private_data;
	struct shmgc_ioc_collect *arg = call->arg;

	if ((arg->flags & ~(SHMGC_COLLECT_YOUNG | SHMGC_COLLECT_VERIFY | SHMGC_COLLECT_SHUFFLE)) ||
	    arg->reserved)
		return -EINVAL;
	return shmgc_gc_collect(&heap->gc, arg->flags, &arg->cookie);
}

static int ioctl_evict(struct shmgc_call *call)
{
	struct shmgc_ioc_id *arg = call->arg;

	return shmgc_client_evict(call->file->private_data, arg->id);
}

static int ioctl_reset(struct shmgc_call *call)
{
	struct shmgc_heap *heap = call->file->private_data;
	int err = shmgc_check_flags(call->arg, 0);

	if (err)
		return err;
	if (mutex_lock_killable(&heap->admin_lock))
		return -EINTR;
	shmgc_client_evict_all(heap);
	shmgc_ticket_drop_all(heap);
	shmgc_channel_empty_all(heap);
	shmgc_gc_reset(&heap->gc);
	shmgc_root_announce_all(heap);
	mutex_unlock(&heap->admin_lock);
	return 0;
}

static const struct shmgc_command table[] = {
	{ SHMGC_IOC_INFO, 0, ioctl_info },
	{ SHMGC_IOC_REOPEN, 0, ioctl_reopen },
	{ SHMGC_IOC_ATTACH, 0, ioctl_attach },
	{ SHMGC_IOC_SET, NEEDS_OWNER, ioctl_set },
	{ SHMGC_IOC_STATS, 0, shmgc_ioctl_stats },
	{ SHMGC_IOC_PAUSES, 0, shmgc_ioctl_pauses },
	{ SHMGC_IOC_COLLECT, NEEDS_WRITE, ioctl_collect },
	{ SHMGC_IOC_TYPE_DEFINE, 0, shmgc_ioctl_type_define },
	{ SHMGC_IOC_TYPE_GET, 0, shmgc_ioctl_type_get },
	{ SHMGC_IOC_ROOT_NEXT, 0, shmgc_ioctl_root_next },
	{ SHMGC_IOC_ROOT_UNLINK, NEEDS_WRITE, shmgc_ioctl_root_unlink },
	{ SHMGC_IOC_CLIENT_NEXT, 0, shmgc_ioctl_client_next },
	{ SHMGC_IOC_EVICT, NEEDS_OWNER, ioctl_evict },
	{ SHMGC_IOC_RESET, NEEDS_OWNER, ioctl_reset },
	{ SHMGC_IOC_HELD, 0, shmgc_ioctl_held },
	{ SHMGC_IOC_LOCATE, 0, shmgc_ioctl_locate },
	{ SHMGC_IOC_CHANNEL_NEXT, 0, shmgc_ioctl_channel_next },
	{ SHMGC_IOC_CHANNEL_UNLINK, NEEDS_WRITE, shmgc_ioctl_channel_unlink },
};

static long heap_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	static const struct shmgc_commands commands = { table, ARRAY_SIZE(table), admit };

	return shmgc_ioctl(&commands, file, number, arg);
}

static int heap_release(struct inode *inode, struct file *file)
{
	shmgc_heap_put(file->private_data);
	return 0;
}

static const struct file_operations heap_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = heap_ioctl,
	.compat_ioctl = shmgc_ioctl_compat,
	.release = heap_release,
};

/* The file takes a reference of its own. */
struct file *shmgc_heap_file(struct shmgc_heap *heap, bool writable)
{
	struct file *file = anon_inode_getfile("[shmgc-heap]", &heap_fops, heap,
					       writable ? O_RDWR : O_RDONLY);

	if (!IS_ERR(file))
		shmgc_heap_get(heap);
	return file;
}
