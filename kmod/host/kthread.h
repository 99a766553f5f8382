/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel threads that run the collectors. */
#ifndef _SHMGC_KTHREAD_H
#define _SHMGC_KTHREAD_H

#include <linux/kobject.h>

#include "gc/gc.h"

/**
 * struct shmgc_kthread - made when its CPU first comes online, and kept until unloading
 * @collector: what it runs
 * @task: the thread
 * @kobj: its directory in sysfs, and what frees this struct
 * @cpu: its own CPU
 * @online: that CPU is
 * @rounds_seen: the collector's count at the watchdog's last look
 * @roam_until: the time in jiffies before which it keeps off its own CPU
 * @roaming: it may run on other CPUs
 * @rescues: how often the watchdog has moved it
 */
struct shmgc_kthread {
	struct shmgc_collector *collector;
	struct task_struct *task;
	struct kobject kobj;
	unsigned int cpu;
	bool online;
	unsigned long rounds_seen;
	unsigned long roam_until;
	bool roaming;
	u64 rescues;
};

extern struct shmgc_pool *shmgc_collectors;
extern struct shmgc_tunables shmgc_tunables;

struct shmgc_kthread *shmgc_kthread_next(struct shmgc_kthread *kthread);

#define shmgc_for_each_kthread(kthread) \
	for ((kthread) = NULL; ((kthread) = shmgc_kthread_next(kthread));)

int shmgc_kthread_init(int (*add_kobject)(struct shmgc_kthread *kthread));
void shmgc_kthread_exit(void);

#endif /* _SHMGC_KTHREAD_H */
