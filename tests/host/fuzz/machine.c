// SPDX-License-Identifier: MIT
/* The simulated machine: a clock, and collectors that run when told to or when someone waits. */
#include "fuzz.h"
#include "gc/util/trace.h"

/* Far more than any cycle of these small heaps needs. */
#define ROUNDS_MAX 1000000

static struct shmgc_pool *pool;
static struct shmgc_tunables tunables;
static u64 now;

u64 ktime_get_ns(void)
{
	return now += NSEC_PER_USEC;
}

void machine_pass_time(u64 ns)
{
	now += ns;
}

int cond_resched(void)
{
	return 0;
}

unsigned int raw_smp_processor_id(void)
{
	return world.cpu;
}

void trace_shmgc_phase(u64 heap, u64 cycle, const char *phase)
{
}

void trace_shmgc_pause(u64 heap, unsigned int kind, u64 ns)
{
}

void trace_shmgc_trace(u64 heap, const char *state)
{
}

void trace_shmgc_delay(u64 heap, u64 ns)
{
}

void wake_up_all(wait_queue_head_t *queue)
{
	queue->wakes++;
}

void machine_step(unsigned int collector, unsigned int rounds)
{
	while (rounds--)
		shmgc_collector_round(pool->collectors[collector % pool->size]);
}

/* Gives each collector a round. Returns false if they have no work, now or later. */
static bool step_all(unsigned int *rounds)
{
	bool worked = false, has_jobs = false;

	expect(++*rounds < ROUNDS_MAX);
	for (unsigned int i = 0; i < pool->size; i++)
		worked |= shmgc_collector_round(pool->collectors[i]) == SHMGC_STEP_WORKED;
	for (unsigned int i = 0; i < pool->size; i++)
		has_jobs |= !list_empty(&pool->collectors[i]->jobs) || pool->collectors[i]->kicked;
	if (!worked)
		now += NSEC_PER_MSEC / 2;
	return worked || has_jobs;
}

void machine_settle(void)
{
	unsigned int rounds = 0;

	while (step_all(&rounds))
		;
}

int host_sleep(wait_queue_head_t *queue, u32 wakes, u64 deadline, enum host_sleep_kind kind)
{
	unsigned int rounds = 0;

	if (kind == HOST_SLEEP_INTERRUPTIBLE && !world.patient)
		return -EINTR;
	while (queue->wakes == wakes && now < deadline)
		expect(step_all(&rounds) || deadline != U64_MAX);
	return queue->wakes != wakes;
}

/* Takes a collector's CPU offline, or brings it back. */
void machine_toggle(unsigned int collector)
{
	pool->collectors[collector % pool->size]->available ^= true;
}

void machine_offer(struct shmgc_gc_params *params)
{
	params->pool = pool;
	params->tunables = &tunables;
}

/* No collector ever sleeps, so none needs waking. */
void machine_start(unsigned int count, u32 ring_size, struct shmgc_tunables settings)
{
	now = NSEC_PER_SEC;
	tunables = settings;
	pool = shmgc_pool_create(count, NULL);
	for (unsigned int i = 0; i < count; i++) {
		shmgc_pool_add(pool, shmgc_collector_create(i, ring_size, NULL));
		shmgc_collector_set_available(pool->collectors[i], true);
	}
}

void machine_stop(void)
{
	for (unsigned int i = 0; i < pool->size; i++) {
		expect(list_empty(&pool->collectors[i]->jobs));
		for (int lane = 0; lane < SHMGC_LANES; lane++)
			expect(!shmgc_ring_peek(&pool->collectors[i]->rings[lane]));
		shmgc_collector_destroy(pool->collectors[i]);
	}
	shmgc_pool_destroy(pool);
}
