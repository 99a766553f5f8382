// SPDX-License-Identifier: GPL-2.0
#include "base/workqueue.h"

struct workqueue_struct *shmgc_workqueue;

int __init shmgc_workqueue_init(void)
{
	shmgc_workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	return shmgc_workqueue ? 0 : -ENOMEM;
}

void shmgc_workqueue_exit(void)
{
	destroy_workqueue(shmgc_workqueue);
}
