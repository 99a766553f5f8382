// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading. */
#include <linux/module.h>

#include "base/arena.h"
#include "files/device.h"
#include "files/services.h"
#include "files/sysfs.h"
#include "services/registry.h"

#if BITS_PER_LONG != 64
#error "shmgc needs a 64-bit kernel"
#endif

static int __init shmgc_init(void)
{
	int err = shmgc_arena_init();

	if (err)
		return err;
	shmgc_quota_init(shmgc_account_memory());
	shmgc_services_init();

	err = shmgc_workqueue_init();
	if (err)
		goto exit_arena;
	err = shmgc_sysfs_init();
	if (err)
		goto exit_workqueue;
	err = shmgc_kthread_init(shmgc_sysfs_add_kthread);
	if (err)
		goto exit_sysfs;
	err = shmgc_sysfs_add_messages();
	if (err)
		goto exit_kthread;
	err = misc_register(&shmgc_device);
	if (!err)
		return 0;

	shmgc_sysfs_remove_messages();
exit_kthread:
	shmgc_kthread_exit();
exit_sysfs:
	shmgc_sysfs_exit();
exit_workqueue:
	shmgc_workqueue_exit();
exit_arena:
	shmgc_arena_exit();
	return err;
}

/* Each heap holds the module, so there is none. */
static void __exit shmgc_exit(void)
{
	misc_deregister(&shmgc_device);
	shmgc_registry_exit();
	shmgc_sysfs_remove_messages();
	shmgc_kthread_exit();
	shmgc_sysfs_exit();
	shmgc_workqueue_exit();
	shmgc_arena_exit();
}

module_init(shmgc_init);
module_exit(shmgc_exit);

MODULE_DESCRIPTION("A garbage-collected heap shared between processes");
MODULE_LICENSE("GPL");
