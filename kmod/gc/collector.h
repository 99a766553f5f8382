/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Collectors: one for each CPU, shared by all heaps. A collector has a ring and
 * a list of jobs, and gives each job one short step in turn. The thread that
 * runs it belongs to the surroundings.
 */
#ifndef _SHMGC_GC_COLLECTOR_H
#define _SHMGC_GC_COLLECTOR_H

#include "ring.h"

/* The most collectors that work on one cycle. */
#define SHMGC_WORKERS_MAX 60

enum shmgc_step {
	SHMGC_STEP_WORKED, /* call again */
	SHMGC_STEP_STALLED, /* call again, but another collector has to get on first */
	SHMGC_STEP_IDLE, /* call after a message, a kick or the job's deadline */
	SHMGC_STEP_GONE, /* the job has left the list, and may have been freed */
};

struct shmgc_job {
	struct list_head link;
	enum shmgc_step (*step)(struct shmgc_job *job);
	u64 deadline; /* 0 for none */
	unsigned long kicks; /* its collector's count when it last looked */
};

/* Written by the collector alone. */
struct shmgc_work {
	u64 marked_objects;
	u64 moved_objects;
	u64 moved_bytes;
	u64 flushed_bytes;
	u64 busy_ns;
	u64 coordinating_ns; /* the part of busy_ns that cannot be shared out */
	u64 ring_full;
	u64 rescans;
	u64 sent[SHMGC_MSG_KINDS];
};

#define shmgc_count(counter, amount) WRITE_ONCE(counter, (counter) + (amount))

/**
 * struct shmgc_collector - the state of one CPU's collector
 * @ring: messages for it
 * @crew: the crew it is in
 * @jobs: its own; no lock
 * @work: statistics
 * @rounds: rises while it makes its rounds
 * @cpu: its place in the crew
 * @kicks: how often it has noticed @kicked
 * @deferred: the oldest message could not be taken yet
 * @lock: guards @submitted
 * @submitted: jobs on their way to @jobs
 * @kicked: its jobs have something new to look at
 * @asleep: whoever gives it work must wake it
 * @available: new cycles may use it; it still finishes those it has
 */
struct shmgc_collector {
	struct shmgc_ring ring;
	struct shmgc_crew *crew;
	struct list_head jobs;
	struct shmgc_work work;
	unsigned long rounds;
	unsigned int cpu;
	unsigned long kicks;
	bool deferred;
	spinlock_t lock ____cacheline_aligned; /* guards submitted */
	struct list_head submitted;
	bool kicked;
	bool asleep;
	bool available;
};

/**
 * struct shmgc_crew - the collectors, and the settings that all heaps share
 * @collectors: by CPU; an entry is NULL until its CPU first comes online
 * @size: entries in @collectors
 * @bytes_per_collector: how much heap earns a full cycle another collector
 * @verify: verify heaps around every cycle
 * @wake: wakes a collector's thread
 */
struct shmgc_crew {
	struct shmgc_collector **collectors;
	unsigned int size;
	unsigned long bytes_per_collector;
	bool verify;
	void (*wake)(struct shmgc_collector *collector);
};

static inline unsigned int shmgc_crew_width(const struct shmgc_crew *crew)
{
	return min_t(unsigned int, crew->size, SHMGC_WORKERS_MAX);
}

static inline struct shmgc_collector *shmgc_crew_member(struct shmgc_crew *crew, unsigned int cpu)
{
	/* Pairs with the release in shmgc_collector_init(). */
	return smp_load_acquire(&crew->collectors[cpu]);
}

struct shmgc_collector *shmgc_crew_nearest(struct shmgc_crew *crew, unsigned int cpu);
unsigned int shmgc_crew_pick(struct shmgc_collector *first, struct shmgc_collector **picked,
			     unsigned int count);

int shmgc_collector_init(struct shmgc_collector *collector, struct shmgc_crew *crew,
			 unsigned int cpu, u32 ring_size);
void shmgc_collector_destroy(struct shmgc_collector *collector);
void shmgc_collector_submit(struct shmgc_collector *collector, struct shmgc_job *job);
void shmgc_collector_kick(struct shmgc_collector *collector);
bool shmgc_collector_send(struct shmgc_collector *from, struct shmgc_collector *to,
			  const struct shmgc_envelope *envelope, const u64 *words);

/*
 * The thread's loop: shmgc_collector_run(), then prepare to sleep, then sleep
 * until woken or until the deadline if shmgc_collector_may_sleep() agrees.
 */
u64 shmgc_collector_run(struct shmgc_collector *collector);
bool shmgc_collector_may_sleep(struct shmgc_collector *collector);
enum shmgc_step shmgc_collector_round(struct shmgc_collector *collector);

#endif /* _SHMGC_GC_COLLECTOR_H */
