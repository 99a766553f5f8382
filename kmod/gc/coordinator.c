// SPDX-License-Identifier: GPL-2.0
/*
 * The coordinator takes a cycle through its stages. It never waits: a stage is
 * either its own work, done a step at a time, or a message to every worker and
 * a count of their answers. It sends and receives through worker 0.
 */
#include "cycle.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static void broadcast(struct shmgc_cycle *cycle, u8 id, u64 word)
{
	unsigned int i;

	for (i = 0; i < cycle->nr_workers; i++)
		shmgc_worker_post(cycle->workers[0], id, i, word, 0, 0);
}

/* Sends @id to all, once, and returns true when all have answered. */
static bool ask(struct shmgc_cycle *cycle, u8 id, u64 word)
{
	if (!cycle->entered) {
		cycle->awaited = cycle->nr_workers;
		broadcast(cycle, id, word);
	}
	return !cycle->awaited;
}

static bool mark(struct shmgc_cycle *cycle)
{
	if (!cycle->entered) {
		shmgc_quorum_init(&cycle->quorum, cycle->nr_workers);
		atomic_add(cycle->nr_workers, &cycle->active);
		cycle->started = true;
	}
	return ask(cycle, SHMGC_MSG_START, 0);
}

static bool survey(struct shmgc_cycle *cycle)
{
	return ask(cycle, SHMGC_MSG_LARGE_QUERY, 0);
}

static bool compact(struct shmgc_cycle *cycle)
{
	unsigned int i;

	if (!cycle->entered) {
		cycle->awaited = cycle->nr_workers;
		for (i = 0; i < cycle->nr_workers; i++)
			shmgc_worker_post(cycle->workers[0], SHMGC_MSG_COMPACT, i,
					  (unsigned long)cycle->plan.owned[i], 0, 0);
	}
	return !cycle->awaited;
}

static bool flush(struct shmgc_cycle *cycle)
{
	return ask(cycle, SHMGC_MSG_FLUSH, cycle->plan.movers);
}

static void count_cycle(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	struct shmgc_heap_stats *stats = &gc->stats;
	u64 live = gc->space.live_words;
	u64 promoted = live - min(live, cycle->live_before);

	++*(shmgc_cycle_full(cycle) ? &stats->full_cycles : &stats->young_cycles);
	stats->moving_cycles += !!cycle->moved_words;
	stats->frozen_cycles += !!gc->stop.horizon;
	stats->moved_bytes += cycle->moved_words * SHMGC_WORD_SIZE;
	stats->frozen_bytes = shmgc_regions_to_bytes(gc, cycle->frozen);
	stats->reclaimed_bytes += (max(cycle->words_before, live) - live) * SHMGC_WORD_SIZE;
	shmgc_pace_after_cycle(gc, shmgc_cycle_full(cycle),
			       (promoted + cycle->cards * SHMGC_BLOCK_WORDS) * SHMGC_WORD_SIZE,
			       ktime_get_ns() - cycle->paused_at);
}

static bool finish(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;

	if (cycle->started)
		broadcast(cycle, SHMGC_MSG_FINISH, 0);

	gc->stats.cycles++;
	if (shmgc_cycle_failed(cycle))
		gc->stats.damage = cycle->damage;
	else
		count_cycle(cycle);
	list_splice_tail_init(&gc->anchors[0], &gc->anchors[1]);
	shmgc_credit_after_cycle(gc, cycle->flags);
	shmgc_stop_end(gc, shmgc_cycle_full(cycle) ? SHMGC_PAUSE_FULL : SHMGC_PAUSE_YOUNG);
	return true;
}

static const struct {
	const char *name;
	bool (*step)(struct shmgc_cycle *cycle);
	bool despite_damage;
} stages[] = {
	[SHMGC_STAGE_HANDLES] = { "handles", shmgc_gather_handles },
	[SHMGC_STAGE_VERIFY_BEFORE] = { "verify", shmgc_verify },
	[SHMGC_STAGE_SELECT] = { "select", shmgc_gather_regions },
	[SHMGC_STAGE_CARDS] = { "cards", shmgc_gather_cards },
	[SHMGC_STAGE_PINS] = { "pins", shmgc_gather_pins },
	[SHMGC_STAGE_MARK] = { "mark", mark },
	[SHMGC_STAGE_SURVEY] = { "survey", survey },
	[SHMGC_STAGE_PLAN_LARGE] = { "plan_large", shmgc_large_plan },
	[SHMGC_STAGE_PLAN] = { "plan", shmgc_plan_regions },
	[SHMGC_STAGE_COMPACT] = { "compact", compact },
	[SHMGC_STAGE_FLUSH] = { "flush", flush },
	[SHMGC_STAGE_SWEEP] = { "sweep", shmgc_sweep, true },
	[SHMGC_STAGE_REMAP] = { "remap", shmgc_large_remap },
	[SHMGC_STAGE_VERIFY_AFTER] = { "verify", shmgc_verify },
	[SHMGC_STAGE_FINISH] = { "finish", finish, true },
};

static void begin(struct shmgc_cycle *cycle)
{
	struct shmgc_gc *gc = cycle->gc;
	unsigned int wanted, i;

	if (shmgc_pace_wants_full(gc) || (cycle->flags & SHMGC_CYCLE_REMAP))
		cycle->flags |= SHMGC_CYCLE_FULL;
	if (READ_ONCE(gc->crew->verify))
		cycle->flags |= SHMGC_COLLECT_VERIFY;

	wanted = min(shmgc_pace_workers(gc, shmgc_cycle_full(cycle)), cycle->nr_allocated);
	cycle->nr_workers = shmgc_crew_pick(cycle->home, cycle->picked, wanted);
	for (i = 0; i < cycle->nr_workers; i++)
		shmgc_worker_prepare(cycle->workers[i], cycle->picked[i]);

	cycle->stage = SHMGC_STAGE_HANDLES;
	cycle->entered = false;
	cycle->started = false;
	cycle->dealt = 0;
	cycle->paused_at = ktime_get_ns();
	cycle->live_before = gc->space.live_words;
	cycle->words_before = gc->space.live_words + gc->pace.allocated / SHMGC_WORD_SIZE;
	cycle->moved_words = 0;
	cycle->cards = 0;
	cycle->frozen = 0;
	atomic_set(&cycle->failed, 0);
	memset(&cycle->plan, 0, sizeof(cycle->plan));
	gc->space.current_region = NULL;
}

/* Runs stages until one has more to do or has to wait. Returns true if the cycle is over. */
static bool advance(struct shmgc_cycle *cycle)
{
	for (; cycle->stage <= SHMGC_STAGE_FINISH; cycle->stage++, cycle->entered = false) {
		bool complete;

		if (!cycle->entered) {
			if (shmgc_cycle_failed(cycle) && !stages[cycle->stage].despite_damage)
				continue;
			trace_shmgc_phase(cycle->gc->id, cycle->number, stages[cycle->stage].name);
		}
		complete = stages[cycle->stage].step(cycle);
		cycle->entered = true;
		if (!complete)
			return false;
	}
	return true;
}

static enum shmgc_step step_locked(struct shmgc_cycle *cycle)
{
	cycle->job.deadline = 0;
	if (cycle->stage == SHMGC_STAGE_STOP) {
		/* The last cycle's workers are used again, once they have all left. */
		if (atomic_read_acquire(&cycle->active) > 1)
			return SHMGC_STEP_STALLED;

		switch (shmgc_stop_step(cycle->gc, &cycle->job.deadline)) {
		case SHMGC_STOP_WAITING:
			return SHMGC_STEP_IDLE;
		case SHMGC_STOP_WORKING:
			return SHMGC_STEP_WORKED;
		case SHMGC_STOP_GAVE_UP:
			return SHMGC_STEP_GONE;
		case SHMGC_STOP_DONE:
			begin(cycle);
		}
	}
	return advance(cycle) ? SHMGC_STEP_GONE : SHMGC_STEP_WORKED;
}

static enum shmgc_step coordinate(struct shmgc_job *job)
{
	struct shmgc_cycle *cycle = container_of(job, struct shmgc_cycle, job);
	struct shmgc_collector *home = cycle->home;
	struct shmgc_gc *gc = cycle->gc;
	enum shmgc_step outcome;
	u64 started;

	/* Worker 0 is not in the list yet when the start message has to leave. */
	if (cycle->stage == SHMGC_STAGE_MARK && !shmgc_worker_drain(cycle->workers[0]))
		return SHMGC_STEP_STALLED;
	if (cycle->awaited)
		return SHMGC_STEP_IDLE;

	started = ktime_get_ns();
	if (job->deadline > started && job->kicks == home->kicks)
		return SHMGC_STEP_IDLE;
	job->kicks = home->kicks;

	mutex_lock(&gc->lock);
	outcome = step_locked(cycle);
	/* As soon as the lock is free, the job may be submitted again. */
	if (outcome == SHMGC_STEP_GONE)
		list_del(&job->link);
	mutex_unlock(&gc->lock);

	if (outcome == SHMGC_STEP_WORKED || outcome == SHMGC_STEP_GONE)
		shmgc_count(home->work.coordinating_ns, ktime_get_ns() - started);
	if (outcome == SHMGC_STEP_GONE)
		shmgc_cycle_put(cycle);
	return outcome;
}

/* Hands the attempt that has just begun to this CPU's collector, whose cache is warm. */
void shmgc_cycle_submit(struct shmgc_gc *gc)
{
	struct shmgc_cycle *cycle = gc->cycle;

	cycle->home = shmgc_crew_nearest(gc->crew, raw_smp_processor_id());
	cycle->stage = SHMGC_STAGE_STOP;
	cycle->job.deadline = 0;
	atomic_inc(&cycle->active);
	trace_shmgc_phase(gc->id, gc->stop.started + 1, "stop");
	shmgc_collector_submit(cycle->home, &cycle->job);
}

/* A job has left its collector, and will not touch the heap again. */
void shmgc_cycle_put(struct shmgc_cycle *cycle)
{
	if (atomic_dec_and_test(&cycle->active))
		wake_up_var(&cycle->active);
}

static void take_verdict(struct shmgc_cycle *cycle, enum shmgc_verdict verdict)
{
	if (verdict == SHMGC_QUORUM_ASK)
		broadcast(cycle, SHMGC_MSG_CONFIRM, 0);
	else if (verdict == SHMGC_QUORUM_DONE)
		cycle->awaited = 0;
}

void shmgc_cycle_receive(struct shmgc_cycle *cycle, const struct shmgc_message *message)
{
	unsigned int from = message->envelope.from;
	struct shmgc_plan *plan = &cycle->plan;
	const u64 *words = message->words;

	switch (message->envelope.id) {
	case SHMGC_MSG_MARK_DONE:
		/* A report can cross with the wave that ends marking. */
		if (cycle->stage == SHMGC_STAGE_MARK && cycle->awaited)
			take_verdict(cycle,
				     shmgc_quorum_report(&cycle->quorum, from, words[0], words[1]));
		return;
	case SHMGC_MSG_CONFIRMED:
		take_verdict(cycle, shmgc_quorum_answer(&cycle->quorum, from, words[0], words[1],
							words[2]));
		return;
	case SHMGC_MSG_LARGE_INFO:
		plan->large_words += words[0];
		plan->small_words += words[1];
		plan->load[from] = words[1];
		plan->gain += words[2];
		break;
	case SHMGC_MSG_COMPACT_DONE:
		cycle->moved_words += words[0];
		break;
	case SHMGC_MSG_FLUSH_DONE:
		cycle->cards += words[0];
		break;
	}
	cycle->awaited--;
}

/* Flags the heap. Marking runs out, and the cycle ends before anything moves. */
void shmgc_cycle_fail(struct shmgc_cycle *cycle, u32 cause, u64 address, u64 value)
{
	if (atomic_cmpxchg(&cycle->failed, 0, 1))
		return;
	cycle->damage = (struct shmgc_damage){ .cause = cause, .address = address, .value = value };
}

int shmgc_cycle_create(struct shmgc_gc *gc)
{
	struct shmgc_cycle *cycle = gc->ops->alloc(gc, sizeof(*cycle));
	int err;

	if (IS_ERR(cycle))
		return PTR_ERR(cycle);
	cycle->gc = gc;
	cycle->job.step = coordinate;
	INIT_LIST_HEAD(&cycle->set);
	gc->cycle = cycle;

	err = shmgc_worker_add(gc);
	if (err)
		gc->ops->free(gc, cycle, sizeof(*cycle));
	return err;
}

void shmgc_cycle_destroy(struct shmgc_gc *gc)
{
	struct shmgc_cycle *cycle = gc->cycle;
	unsigned int i;

	wait_var_event(&cycle->active, !atomic_read_acquire(&cycle->active));
	for (i = 0; i < cycle->nr_allocated; i++)
		shmgc_worker_free(cycle->workers[i]);
	gc->ops->free(gc, cycle, sizeof(*cycle));
}
