// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/module.h>

#include "base/arena.h"
#include "core/names.h"
#include "files/device.h"
#include "files/heap_file.h"
#include "files/ioctl.h"
#include "services/registry.h"
#include "services/ticket.h"

#define OPEN_FLAGS \
	(SHMGC_OPEN_CREATE | SHMGC_OPEN_EXCLUSIVE | SHMGC_OPEN_READ_ONLY | SHMGC_OPEN_UNLINKED)

static int ioctl_version(struct shmgc_call *call)
{
	struct shmgc_ioc_version *version = call->arg;

	version->abi = SHMGC_ABI_VERSION;
	version->features = SHMGC_FEATURE_YOUNG_CYCLES | SHMGC_FEATURE_WEAK | SHMGC_FEATURE_TOOLS |
			    SHMGC_FEATURE_PINS | SHMGC_FEATURE_TICKETS | SHMGC_FEATURE_CHANNELS |
			    SHMGC_FEATURE_JOBS | SHMGC_FEATURE_LOCKS | SHMGC_FEATURE_IMAGES |
			    SHMGC_FEATURE_TICKET_GROUPS;
	version->arena_base = shmgc_arena_base;
	version->arena_size = shmgc_arena_size;
	return 0;
}

static struct file *create(struct shmgc_ioc_open *arg, bool writable)
{
	struct shmgc_heap *heap;
	struct file *file;
	int err;

	if (arg->config.uid || arg->config.gid || (arg->config.mode & ~0666))
		return ERR_PTR(-EINVAL);
	heap = shmgc_heap_create(arg->name, &arg->config, arg->size_ceiling);
	if (IS_ERR(heap))
		return ERR_CAST(heap);

	/* The name comes last, so that a failure leaves none behind. */
	file = shmgc_heap_file(heap, writable);
	err = IS_ERR(file) ? 0 : shmgc_registry_publish(heap, !(arg->flags & SHMGC_OPEN_UNLINKED));
	if (err) {
		fput(file);
		file = ERR_PTR(err);
	}
	shmgc_heap_put(heap);
	return file;
}

static struct file *open_existing(const struct shmgc_ioc_open *arg, bool writable)
{
	struct shmgc_heap *heap = shmgc_registry_open(arg);
	struct file *file;

	if (IS_ERR(heap))
		return ERR_CAST(heap);
	file = shmgc_heap_file(heap, writable);
	shmgc_heap_put(heap);
	return file;
}

static int ioctl_open(struct shmgc_call *call)
{
	struct shmgc_ioc_open *arg = call->arg;
	bool writable = !(arg->flags & SHMGC_OPEN_READ_ONLY);
	bool creating = arg->flags & SHMGC_OPEN_CREATE;
	bool exclusive = arg->flags & SHMGC_OPEN_EXCLUSIVE;
	struct file *file;
	int err;

	if ((arg->flags & ~OPEN_FLAGS) || ((arg->flags & SHMGC_OPEN_UNLINKED) && !exclusive) ||
	    arg->reserved || (exclusive && !creating) || (arg->id && creating))
		return -EINVAL;
	if (creating && !arg->name[0])
		return shmgc_call_return(call, create(arg, writable));
	err = arg->id ? 0 : shmgc_name_check(arg->name);
	if (err)
		return err;

	file = open_existing(arg, writable);
	if (file == ERR_PTR(-ENOENT) && creating) {
		file = create(arg, writable);
		/* Someone else was quicker. If that heap is gone again too, so be it. */
		if (file == ERR_PTR(-EEXIST) && !exclusive)
			file = open_existing(arg, writable);
	}
	return shmgc_call_return(call, file);
}

static int ioctl_unlink(struct shmgc_call *call)
{
	return shmgc_registry_unlink(call->arg);
}

static int ioctl_heap_next(struct shmgc_call *call)
{
	return shmgc_registry_describe_next(call->arg);
}

static int grant_descriptor(struct shmgc_heap *heap, bool writable, void *call)
{
	return shmgc_call_return(call, shmgc_heap_file(heap, writable));
}

static int ioctl_ticket_open(struct shmgc_call *call)
{
	return shmgc_ticket_open(call->arg, grant_descriptor, call);
}

static const struct shmgc_command table[] = {
	{ SHMGC_IOC_VERSION, 0, .on_file = ioctl_version },
	{ SHMGC_IOC_OPEN, 0, .on_file = ioctl_open },
	{ SHMGC_IOC_UNLINK, 0, .on_file = ioctl_unlink },
	{ SHMGC_IOC_HEAP_NEXT, 0, .on_file = ioctl_heap_next },
	{ SHMGC_IOC_TICKET_OPEN, 0, .on_file = ioctl_ticket_open },
};

static long device_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	static const struct shmgc_commands commands = { table, ARRAY_SIZE(table) };

	return shmgc_ioctl(&commands, file, number, arg);
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = shmgc_ioctl_compat,
};

struct miscdevice shmgc_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &device_fops,
};
