/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel threads that run the collectors. */
#ifndef _SHMGC_KTHREAD_H
#define _SHMGC_KTHREAD_H

#include <linux/kobject.h>

#include "gc/collector.h"

/**
 * struct shmgc_kthread - made when its CPU first comes online, and kept until unloading
 * @collector: what it runs
 * @task: the thread
 * @kobj: its directory in sysfs, and what frees this struct
 * @rounds_seen: the collector's count at the watchdog's last look
 * @roam_until: the time in jiffies before which it keeps off its own CPU
 * @roaming: it may run on other CPUs
 * @rescues: how often the watchdog has moved it
 */
struct shmgc_kthread {
	struct shmgc_collector collector;
	struct task_struct *task;
	struct kobject kobj;
	unsigned long rounds_seen;
	unsigned long roam_until;
	bool roaming;
	u64 rescues;
};

extern struct shmgc_crew shmgc_crew;

/* The collector after @collector, or the first if that is NULL. */
static inline struct shmgc_collector *shmgc_next_collector(struct shmgc_collector *collector)
{
	unsigned int cpu = collector ? collector->cpu + 1 : 0;

	for (collector = NULL; !collector && cpu < shmgc_crew.size; cpu++)
		collector = shmgc_crew_member(&shmgc_crew, cpu);
	return collector;
}

#define shmgc_for_each_collector(collector) \
	for ((collector) = NULL; ((collector) = shmgc_next_collector(collector));)

static inline struct shmgc_kthread *shmgc_kthread_of(struct shmgc_collector *collector)
{
	return container_of(collector, struct shmgc_kthread, collector);
}

int shmgc_kthread_init(void);
void shmgc_kthread_exit(void);

#endif /* _SHMGC_KTHREAD_H */
