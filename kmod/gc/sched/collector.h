/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A collector is a small cooperative scheduler for one CPU. It has rings of
 * messages and a list of jobs, and gives each job one short step in turn. It knows
 * nothing of heaps: a job's callbacks do the work and take the messages.
 */
#ifndef _SHMGC_GC_COLLECTOR_H
#define _SHMGC_GC_COLLECTOR_H

#include "gc/sched/ring.h"

/* The most collectors that work on one cycle. */
#define SHMGC_WORKERS_MAX 60

/* What a job's step has done, from the liveliest outcome down. */
enum shmgc_step {
	SHMGC_STEP_WORKED, /* call again */
	SHMGC_STEP_STALLED, /* call again, but another collector has to get on first */
	SHMGC_STEP_BLOCKED, /* the same for a thread that holds a lock, and may need this CPU */
	SHMGC_STEP_IDLE, /* call after a message, a kick or the job's deadline */
	SHMGC_STEP_GONE, /* the job has left the list, and may have been freed */
};

/**
 * struct shmgc_job - something that a collector runs
 * @link: in its collector's list
 * @step: does a bounded amount of work
 * @receive: takes a message, or returns false to be given it again later. The job
 *	need not be in the list.
 * @deadline: when an idle job wants its next step, or 0
 * @kicks: its collector's count of kicks when it last looked
 */
struct shmgc_job {
	struct list_head link;
	enum shmgc_step (*step)(struct shmgc_job *job);
	bool (*receive)(struct shmgc_job *job, const struct shmgc_message *message);
	u64 deadline;
	unsigned long kicks;
};

/**
 * struct shmgc_collector - the state of one CPU's collector
 * @rings: messages for it, by lane
 * @pool: the pool that it is in
 * @thread: the host's name for its thread
 * @jobs: its own; no lock
 * @stats: running totals
 * @cpu: its place in the pool
 * @kicks: how often it has noticed @kicked
 * @deferred: the oldest message of a lane could not be taken yet
 * @lock: guards @submitted
 * @submitted: jobs on their way to @jobs
 * @kicked: its jobs have something new to look at
 * @asleep: whoever gives it work must wake it
 * @available: new cycles may use it; it still finishes those it has
 */
struct shmgc_collector {
	struct shmgc_ring rings[SHMGC_LANES];
	struct shmgc_pool *pool;
	void *thread;
	struct list_head jobs;
	struct shmgc_collector_stats stats;
	unsigned int cpu;
	unsigned long kicks;
	bool deferred[SHMGC_LANES];
	spinlock_t lock ____cacheline_aligned; /* guards submitted */
	struct list_head submitted;
	bool kicked;
	bool asleep;
	bool available;
};

/**
 * struct shmgc_pool - all the collectors
 * @wake: wakes a collector's thread
 * @size: entries in @collectors
 * @collectors: by CPU; an entry is NULL until its CPU first comes online
 */
struct shmgc_pool {
	void (*wake)(void *thread);
	unsigned int size;
	struct shmgc_collector *collectors[];
};

/* The most workers that a cycle can have. */
static inline unsigned int shmgc_pool_width(const struct shmgc_pool *pool)
{
	return min_t(unsigned int, pool->size, SHMGC_WORKERS_MAX);
}

struct shmgc_collector *shmgc_pool_nearest(struct shmgc_pool *pool, unsigned int cpu);
unsigned int shmgc_pool_pick(struct shmgc_collector *first, struct shmgc_collector **picked,
			     unsigned int count);

void shmgc_collector_submit(struct shmgc_collector *collector, struct shmgc_job *job);
void shmgc_collector_kick(struct shmgc_collector *collector);
bool shmgc_collector_send(struct shmgc_collector *from, struct shmgc_collector *to,
			  const struct shmgc_envelope *envelope, const u64 *words);
enum shmgc_step shmgc_collector_round(struct shmgc_collector *collector);

#endif /* _SHMGC_GC_COLLECTOR_H */
