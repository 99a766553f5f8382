/* SPDX-License-Identifier: GPL-2.0 */
/* /sys/kernel/shmgc, which docs/abi.md describes. */
#ifndef _SHMGC_SYSFS_H
#define _SHMGC_SYSFS_H

struct shmgc_heap;
struct shmgc_kthread;

int shmgc_sysfs_init(void);
void shmgc_sysfs_exit(void);
int shmgc_sysfs_add_messages(void);
void shmgc_sysfs_remove_messages(void);

/* Whether they succeed or not, kobject_put() is what frees the struct afterwards. */
int shmgc_sysfs_add_heap(struct shmgc_heap *heap);
int shmgc_sysfs_add_kthread(struct shmgc_kthread *kthread, unsigned int cpu);

#endif /* _SHMGC_SYSFS_H */
