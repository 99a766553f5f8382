// SPDX-License-Identifier: GPL-2.0
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>

#include "files/client_file.h"
#include "files/heap_file.h"
#include "files/ioctl.h"
#include "files/mapping.h"
#include "services/admin.h"
#include "services/capture.h"
#include "services/channel.h"
#include "services/inspect.h"
#include "services/lock.h"
#include "services/registry.h"
#include "services/root.h"
#include "services/type.h"

#define NEEDS_WRITE BIT(0)
#define NEEDS_OWNER (BIT(1) | NEEDS_WRITE)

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
	int err = shmgc_check_flags(arg, SHMGC_ATTACH_READ_ONLY | SHMGC_ATTACH_CHECK |
						 SHMGC_ATTACH_POLL);

	err = err ?: admit(call->file, arg->flags & SHMGC_ATTACH_READ_ONLY ? 0 : NEEDS_WRITE);
	if (err)
		return err;
	return shmgc_call_return(call, shmgc_client_file(call->file->private_data, arg->flags));
}

static int ioctl_find_client(struct shmgc_call *call)
{
	int err = shmgc_check_flags(call->arg, 0);
	struct shmgc_client *client;
	struct file *file;

	if (err)
		return err;
	file = shmgc_mapping_find_file(call->file->private_data);
	if (IS_ERR(file))
		return PTR_ERR(file);
	client = file->private_data;
	if (is_writable(call->file) || shmgc_mutator_is_read_only(client->mutator))
		return shmgc_call_return(call, file);
	fput(file);
	return -EROFS;
}

static int ioctl_type_define(struct shmgc_call *call)
{
	return shmgc_type_define(call->file->private_data, call->arg, is_writable(call->file));
}

static const struct shmgc_command table[] = {
	{ SHMGC_IOC_INFO, 0, .on_file = ioctl_info },
	{ SHMGC_IOC_REOPEN, 0, .on_file = ioctl_reopen },
	{ SHMGC_IOC_ATTACH, 0, .on_file = ioctl_attach },
	{ SHMGC_IOC_FIND_CLIENT, 0, .on_file = ioctl_find_client },
	{ SHMGC_IOC_SET, NEEDS_OWNER, .on_heap = shmgc_ioctl_set },
	{ SHMGC_IOC_STATS, 0, .on_heap = shmgc_ioctl_stats },
	{ SHMGC_IOC_PAUSES, 0, .on_heap = shmgc_ioctl_pauses },
	{ SHMGC_IOC_COLLECT, NEEDS_WRITE, .on_heap = shmgc_ioctl_collect },
	{ SHMGC_IOC_TYPE_DEFINE, 0, .on_file = ioctl_type_define },
	{ SHMGC_IOC_TYPE_GET, 0, .on_heap = shmgc_ioctl_type_get },
	{ SHMGC_IOC_ROOT_NEXT, 0, .on_heap = shmgc_ioctl_root_next },
	{ SHMGC_IOC_ROOT_UNLINK, NEEDS_WRITE, .on_heap = shmgc_ioctl_root_unlink },
	{ SHMGC_IOC_CLIENT_NEXT, 0, .on_heap = shmgc_ioctl_client_next },
	{ SHMGC_IOC_EVICT, NEEDS_OWNER, .on_heap = shmgc_ioctl_evict },
	{ SHMGC_IOC_RESET, NEEDS_OWNER, .on_heap = shmgc_ioctl_reset },
	{ SHMGC_IOC_HELD, 0, .on_heap = shmgc_ioctl_held },
	{ SHMGC_IOC_LOCATE, 0, .on_heap = shmgc_ioctl_locate },
	{ SHMGC_IOC_CHANNEL_NEXT, 0, .on_heap = shmgc_ioctl_channel_next },
	{ SHMGC_IOC_CHANNEL_UNLINK, NEEDS_WRITE, .on_heap = shmgc_ioctl_channel_unlink },
	{ SHMGC_IOC_CLAIM_NEXT, 0, .on_heap = shmgc_ioctl_claim_next },
	{ SHMGC_IOC_CAPTURE, 0, .on_heap = shmgc_ioctl_capture },
	{ SHMGC_IOC_LINK, NEEDS_WRITE, .on_heap = shmgc_ioctl_link },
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
