/* SPDX-License-Identifier: GPL-2.0 */
/* /sys/kernel/shmgc, which docs/abi.md describes. */
#ifndef _SHMGC_SYSFS_H
#define _SHMGC_SYSFS_H

#include "core/service.h"
#include "host/kthread.h"

/* Gives each heap its directory. */
extern struct shmgc_service shmgc_sysfs_service;

int shmgc_sysfs_init(void);
void shmgc_sysfs_exit(void);
int shmgc_sysfs_add_messages(void);
void shmgc_sysfs_remove_messages(void);

/* Whether it succeeds or not, kobject_put() is what frees the struct afterwards. */
int shmgc_sysfs_add_kthread(struct shmgc_kthread *kthread);

#endif /* _SHMGC_SYSFS_H */
