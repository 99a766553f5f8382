// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading, and /dev/shmgc. */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "arena.h"
#include "client.h"
#include "kthread.h"
#include "registry.h"
#include "sysfs.h"
#include "ticket.h"

#if BITS_PER_LONG != 64
#error "shmgc needs a 64-bit kernel"
#endif

struct workqueue_struct *shmgc_workqueue;

static int ioctl_version(struct shmgc_call *call)
{
	struct shmgc_ioc_version *version = call->arg;

	version->abi = SHMGC_ABI_VERSION;
	version->features = SHMGC_FEATURE_YOUNG_CYCLES | SHMGC_FEATURE_PINS |
			    SHMGC_FEATURE_TICKETS | SHMGC_FEATURE_CHANNELS;
	version->arena_base = shmgc_arena_base;
	version->arena_size = shmgc_arena_size;
	return 0;
}

static const struct shmgc_command table[] = {
	{ SHMGC_IOC_VERSION, 0, ioctl_version },
	{ SHMGC_IOC_OPEN, 0, shmgc_ioctl_open },
	{ SHMGC_IOC_UNLINK, 0, shmgc_ioctl_unlink },
	{ SHMGC_IOC_HEAP_NEXT, 0, shmgc_ioctl_heap_next },
	{ SHMGC_IOC_TICKET_OPEN, 0, shmgc_ioctl_ticket_open },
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

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &device_fops,
};

static int __init shmgc_init(void)
{
	int err = shmgc_arena_init();

	if (err)
		return err;
	shmgc_account_init();

	err = -ENOMEM;
	shmgc_workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!shmgc_workqueue)
		goto exit_arena;
	err = shmgc_sysfs_init();
	if (err)
		goto exit_workqueue;
	err = shmgc_kthread_init();
	if (err)
		goto exit_sysfs;
	err = shmgc_sysfs_add_messages();
	if (err)
		goto exit_kthread;
	err = misc_register(&device);
	if (!err)
		return 0;

	shmgc_sysfs_remove_messages();
exit_kthread:
	shmgc_kthread_exit();
exit_sysfs:
	shmgc_sysfs_exit();
exit_workqueue:
	destroy_workqueue(shmgc_workqueue);
exit_arena:
	shmgc_arena_exit();
	return err;
}

/* Each heap holds the module, so there is none. */
static void __exit shmgc_exit(void)
{
	misc_deregister(&device);
	shmgc_registry_exit();
	shmgc_sysfs_remove_messages();
	shmgc_kthread_exit();
	shmgc_sysfs_exit();
	destroy_workqueue(shmgc_workqueue);
	shmgc_arena_exit();
}

module_init(shmgc_init);
module_exit(shmgc_exit);

MODULE_DESCRIPTION("A garbage-collected heap shared between processes");
MODULE_LICENSE("GPL");
