// SPDX-License-Identifier: GPL-2.0
#include "gc/sched/collector.h"

/* Messages taken in one round. More would only fill the mark stack. */
#define ROUND_MESSAGES 16

/* How long a collector with jobs polls before it sleeps: several wake-ups' worth. */
#define POLL_NS (50 * NSEC_PER_USEC)

/* And how long for a lock. Most holders need less, unless the collector has taken their CPU. */
#define POLL_LOCK_NS (4 * NSEC_PER_USEC)

/* A pool with places for @size collectors and none in them, or NULL. */
struct shmgc_pool *shmgc_pool_create(unsigned int size, void (*wake)(void *thread))
{
	struct shmgc_pool *pool = kzalloc(struct_size(pool, collectors, size), GFP_KERNEL);

	if (pool) {
		pool->wake = wake;
		pool->size = size;
	}
	return pool;
}

/* Takes NULL too. The collectors are destroyed apart. */
void shmgc_pool_destroy(struct shmgc_pool *pool)
{
	kfree(pool);
}

/* A collector that is not available yet, or an ERR_PTR(). */
struct shmgc_collector *shmgc_collector_create(unsigned int cpu, u32 ring_size, void *thread)
{
	struct shmgc_collector *collector;
	int lane, err = 0;

	collector = kzalloc_node(sizeof(*collector), GFP_KERNEL, cpu_to_node(cpu));
	if (!collector)
		return ERR_PTR(-ENOMEM);
	for (lane = 0; lane < SHMGC_LANES && !err; lane++)
		err = shmgc_ring_init(&collector->rings[lane], ring_size);
	if (err) {
		shmgc_collector_destroy(collector);
		return ERR_PTR(err);
	}
	collector->thread = thread;
	collector->cpu = cpu;
	INIT_LIST_HEAD(&collector->jobs);
	INIT_LIST_HEAD(&collector->submitted);
	spin_lock_init(&collector->lock);
	return collector;
}

/* It is in no pool that a heap still uses, and its thread has ended. */
void shmgc_collector_destroy(struct shmgc_collector *collector)
{
	int lane;

	for (lane = 0; lane < SHMGC_LANES; lane++)
		shmgc_ring_destroy(&collector->rings[lane]);
	kfree(collector);
}

/* From now on cycles may give the collector work, so its thread must exist. */
void shmgc_pool_add(struct shmgc_pool *pool, struct shmgc_collector *collector)
{
	collector->pool = pool;
	/* Pairs with the acquire in member(). */
	smp_store_release(&pool->collectors[collector->cpu], collector);
}

static struct shmgc_collector *member(struct shmgc_pool *pool, unsigned int cpu)
{
	/* Pairs with the release in shmgc_pool_add(). */
	return smp_load_acquire(&pool->collectors[cpu]);
}

void shmgc_collector_set_available(struct shmgc_collector *collector, bool available)
{
	WRITE_ONCE(collector->available, available);
}

/* Exact only on the collector's own thread. */
bool shmgc_collector_has_jobs(const struct shmgc_collector *collector)
{
	return !list_empty(&collector->jobs);
}

const struct shmgc_collector_stats *shmgc_collector_stats(const struct shmgc_collector *collector)
{
	return &collector->stats;
}

/* The first available collector from @cpu on. If none is, any: they all run somewhere. */
struct shmgc_collector *shmgc_pool_nearest(struct shmgc_pool *pool, unsigned int cpu)
{
	struct shmgc_collector *collector, *any = NULL;
	unsigned int i;

	for (i = 0; i < pool->size; i++) {
		collector = member(pool, (cpu + i) % pool->size);
		if (collector && READ_ONCE(collector->available))
			return collector;
		any = any ?: collector;
	}
	return any;
}

/* Picks @first and the available collectors after it, up to @count. Returns how many. */
unsigned int shmgc_pool_pick(struct shmgc_collector *first, struct shmgc_collector **picked,
			     unsigned int count)
{
	struct shmgc_pool *pool = first->pool;
	struct shmgc_collector *collector;
	unsigned int found = 1, i;

	picked[0] = first;
	for (i = 1; i < pool->size && found < count; i++) {
		collector = member(pool, (first->cpu + i) % pool->size);
		if (collector && READ_ONCE(collector->available))
			picked[found++] = collector;
	}
	return found;
}

static void wake(struct shmgc_collector *collector)
{
	/* Pairs with shmgc_collector_may_sleep(): it sees the work, or this sees it asleep. */
	smp_mb();
	if (READ_ONCE(collector->asleep))
		collector->pool->wake(collector->thread);
}

void shmgc_collector_kick(struct shmgc_collector *collector)
{
	/* Pairs with the acquire in take_submitted(). */
	smp_store_release(&collector->kicked, true);
	wake(collector);
}

void shmgc_collector_submit(struct shmgc_collector *collector, struct shmgc_job *job)
{
	spin_lock(&collector->lock);
	list_add_tail(&job->link, &collector->submitted);
	spin_unlock(&collector->lock);
	shmgc_collector_kick(collector);
}

/* Returns false if the ring is full; the caller keeps the message. */
bool shmgc_collector_send(struct shmgc_collector *from, struct shmgc_collector *to,
			  const struct shmgc_envelope *envelope, const u64 *words)
{
	if (!shmgc_ring_send(&to->rings[envelope->lane], envelope, words)) {
		shmgc_count(from->stats.ring_full, 1);
		return false;
	}
	shmgc_count(from->stats.sent[envelope->id - SHMGC_MSG_FIRST], 1);
	if (to != from)
		wake(to);
	return true;
}

static void take_submitted(struct shmgc_collector *collector)
{
	/* Pairs with the release in shmgc_collector_kick(). */
	if (!smp_load_acquire(&collector->kicked))
		return;

	/* A kick that this overwrites came before the jobs' next steps. */
	smp_store_mb(collector->kicked, false);
	collector->kicks++;
	spin_lock(&collector->lock);
	list_splice_tail_init(&collector->submitted, &collector->jobs);
	spin_unlock(&collector->lock);
}

static enum shmgc_step take_messages(struct shmgc_collector *collector, enum shmgc_lane lane)
{
	struct shmgc_ring *ring = &collector->rings[lane];
	const struct shmgc_message *message;
	unsigned int taken;

	for (taken = 0; taken < ROUND_MESSAGES; taken++) {
		message = shmgc_ring_peek(ring);
		if (!message)
			break;
		collector->deferred[lane] = !message->envelope.to->receive(message->envelope.to,
									   message);
		if (collector->deferred[lane])
			return taken ? SHMGC_STEP_WORKED : SHMGC_STEP_STALLED;
		shmgc_ring_consume(ring);
	}
	return taken ? SHMGC_STEP_WORKED : SHMGC_STEP_IDLE;
}

/* Takes some messages and gives each job a step. Returns the liveliest outcome. */
enum shmgc_step shmgc_collector_round(struct shmgc_collector *collector)
{
	struct shmgc_job *job, *next;
	enum shmgc_step outcome, step;

	shmgc_count(collector->stats.rounds, 1);
	take_submitted(collector);
	outcome = take_messages(collector, SHMGC_LANE_CYCLES);
	step = take_messages(collector, SHMGC_LANE_TRACES);
	outcome = min(outcome, step);
	list_for_each_entry_safe(job, next, &collector->jobs, link) {
		step = job->step(job);
		outcome = min(outcome, step == SHMGC_STEP_GONE ? SHMGC_STEP_WORKED : step);
	}
	return outcome;
}

static u64 first_deadline(struct shmgc_collector *collector)
{
	u64 deadline = SHMGC_FOREVER;
	struct shmgc_job *job;

	list_for_each_entry(job, &collector->jobs, link) {
		if (job->deadline)
			deadline = min(deadline, job->deadline);
	}
	return deadline;
}

/* Works until there is nothing to do. Returns when to call again, or SHMGC_FOREVER. */
u64 shmgc_collector_run(struct shmgc_collector *collector)
{
	u64 now = ktime_get_ns(), worked = now, before;
	enum shmgc_step outcome;

	WRITE_ONCE(collector->asleep, false);
	for (;;) {
		outcome = shmgc_collector_round(collector);
		before = now;
		now = ktime_get_ns();
		if (outcome == SHMGC_STEP_WORKED) {
			shmgc_count(collector->stats.busy_ns, now - before);
			worked = now;
		} else {
			if (list_empty(&collector->jobs) ||
			    now - worked > (outcome == SHMGC_STEP_BLOCKED ? POLL_LOCK_NS : POLL_NS))
				break;
			cpu_relax();
		}
		if (cond_resched())
			now = ktime_get_ns();
	}
	return outcome == SHMGC_STEP_IDLE ? first_deadline(collector) : now + POLL_NS;
}

bool shmgc_collector_may_sleep(struct shmgc_collector *collector)
{
	int lane;

	/* Pairs with the barrier in wake(). */
	smp_store_mb(collector->asleep, true);
	if (READ_ONCE(collector->kicked))
		return false;
	/* A message that had to be left in the ring comes with a deadline. */
	for (lane = 0; lane < SHMGC_LANES; lane++) {
		if (!collector->deferred[lane] && shmgc_ring_peek(&collector->rings[lane]))
			return false;
	}
	return true;
}
