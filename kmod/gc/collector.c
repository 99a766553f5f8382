// SPDX-License-Identifier: GPL-2.0
#include "cycle.h"

/* Messages taken in one round. More would only fill the mark stack. */
#define ROUND_MESSAGES 16

/* How long a collector with jobs polls before it sleeps: several wake-ups' worth. */
#define POLL_NS (50 * NSEC_PER_USEC)

int shmgc_collector_init(struct shmgc_collector *collector, struct shmgc_crew *crew,
			 unsigned int cpu, u32 ring_size)
{
	int err = shmgc_ring_init(&collector->ring, ring_size);

	if (err)
		return err;
	collector->crew = crew;
	collector->cpu = cpu;
	INIT_LIST_HEAD(&collector->jobs);
	INIT_LIST_HEAD(&collector->submitted);
	spin_lock_init(&collector->lock);
	/* Pairs with the acquire in shmgc_crew_member(). */
	smp_store_release(&crew->collectors[cpu], collector);
	return 0;
}

void shmgc_collector_destroy(struct shmgc_collector *collector)
{
	shmgc_ring_destroy(&collector->ring);
}

/* The first available collector from @cpu on. If none is, any: they all run somewhere. */
struct shmgc_collector *shmgc_crew_nearest(struct shmgc_crew *crew, unsigned int cpu)
{
	struct shmgc_collector *collector, *any = NULL;
	unsigned int i;

	for (i = 0; i < crew->size; i++) {
		collector = shmgc_crew_member(crew, (cpu + i) % crew->size);
		if (collector && READ_ONCE(collector->available))
			return collector;
		any = any ?: collector;
	}
	return any;
}

/* Picks @first and the available collectors after it, up to @count. Returns how many. */
unsigned int shmgc_crew_pick(struct shmgc_collector *first, struct shmgc_collector **picked,
			     unsigned int count)
{
	struct shmgc_crew *crew = first->crew;
	struct shmgc_collector *collector;
	unsigned int found = 1, i;

	picked[0] = first;
	for (i = 1; i < crew->size && found < count; i++) {
		collector = shmgc_crew_member(crew, (first->cpu + i) % crew->size);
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
		collector->crew->wake(collector);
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
	if (!shmgc_ring_send(&to->ring, envelope, words)) {
		shmgc_count(from->work.ring_full, 1);
		return false;
	}
	shmgc_count(from->work.sent[envelope->id - SHMGC_MSG_FIRST], 1);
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

static enum shmgc_step take_messages(struct shmgc_collector *collector)
{
	const struct shmgc_message *message;
	unsigned int taken;

	for (taken = 0; taken < ROUND_MESSAGES; taken++) {
		message = shmgc_ring_peek(&collector->ring);
		if (!message)
			break;
		collector->deferred = !shmgc_worker_receive(message);
		if (collector->deferred)
			return taken ? SHMGC_STEP_WORKED : SHMGC_STEP_STALLED;
		shmgc_ring_consume(&collector->ring);
	}
	return taken ? SHMGC_STEP_WORKED : SHMGC_STEP_IDLE;
}

/* Takes some messages and gives each job a step. Returns the liveliest outcome. */
enum shmgc_step shmgc_collector_round(struct shmgc_collector *collector)
{
	struct shmgc_job *job, *next;
	enum shmgc_step outcome, step;

	shmgc_count(collector->rounds, 1);
	take_submitted(collector);
	outcome = take_messages(collector);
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
			shmgc_count(collector->work.busy_ns, now - before);
			worked = now;
		} else {
			if (list_empty(&collector->jobs) || now - worked > POLL_NS)
				break;
			cpu_relax();
		}
		if (cond_resched())
			now = ktime_get_ns();
	}
	return outcome == SHMGC_STEP_STALLED ? now + POLL_NS : first_deadline(collector);
}

bool shmgc_collector_may_sleep(struct shmgc_collector *collector)
{
	/* Pairs with the barrier in wake(). */
	smp_store_mb(collector->asleep, true);
	if (READ_ONCE(collector->kicked))
		return false;
	/* A message that had to be left in the ring comes with a deadline. */
	return collector->deferred || !shmgc_ring_peek(&collector->ring);
}
