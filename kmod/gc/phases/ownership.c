// SPDX-License-Identifier: GPL-2.0
/*
 * Ownership of marking. Each region has an owner, and only one worker at a time sets
 * bits in an owner's regions, so no bit needs an atomic operation. References into
 * other owners' regions travel in batches.
 *
 * A chain that crosses between owners would pay for a message at every hop. So a
 * worker that has nothing left but a few references for an idle worker borrows
 * that one's regions, and follows them until they branch out.
 */
#include "gc/phases/ownership.h"
#include "gc/phases/remembered.h"

/* The most references, or objects on the stack, that count as a chain. */
#define CHAIN_WIDTH 4

static bool acquire(struct shmgc_worker *worker, struct shmgc_worker *owner)
{
	if (atomic_read(&owner->ownership) || atomic_cmpxchg_acquire(&owner->ownership, 0, 1))
		return false;
	worker->marking.held |= BIT_ULL(owner->id + 1);
	return true;
}

static bool is_following(const struct shmgc_worker *worker)
{
	return worker->marking.held != BIT_ULL(worker->id + 1);
}

/* Releases all regions, or all but its own. Objects on the stack go back to their owners. */
static void give_back(struct shmgc_worker *worker, bool all)
{
	struct shmgc_marking *marking = &worker->marking;
	u64 held = marking->held & ~(all ? 0 : BIT_ULL(worker->id + 1));
	u32 kept = 0, i;
	unsigned int role;

	for (i = 0; is_following(worker) && i < marking->depth; i++) {
		u64 entry = worker->stack[i];

		/* Scanning the rest of a long object sets none of its region's bits. */
		role = worker->id + 1;
		if (!(entry & 1) && !(i + 1 < marking->depth && (worker->stack[i + 1] & 1)))
			role = shmgc_table_get(&worker->gc->roles, entry - SHMGC_HEADER_SIZE);
		if (role == worker->id + 1)
			worker->stack[kept++] = entry;
		else
			shmgc_mark_pass_on(worker, role, entry, 0);
	}
	marking->depth -= i - kept;

	marking->held &= ~held;
	shmgc_for_each_bit(role, held)
		atomic_set_release(&worker->gc->cycle->workers[role - 1]->ownership, 0);
}

/* With an empty stack: takes over the only batch, if it is short and its owner is idle. */
static bool follow(struct shmgc_worker *worker)
{
	struct shmgc_marking *marking = &worker->marking;
	struct shmgc_worker *owner;
	struct shmgc_batch *batch;

	if (!is_power_of_2(marking->pending))
		return false;
	owner = worker->gc->cycle->workers[__ffs64(marking->pending)];
	batch = &worker->batches[owner->id];
	if (batch->count > CHAIN_WIDTH || !READ_ONCE(owner->idle) || !acquire(worker, owner))
		return false;

	marking->pending = 0;
	shmgc_mark_refs(worker, batch->refs, batch->count, 1);
	batch->count = 0;
	return true;
}

/* Sends the batches that hold at least @least references. Returns false if a ring was full. */
static bool send_batches(struct shmgc_worker *worker, u32 least)
{
	struct shmgc_marking *marking = &worker->marking;
	u64 pending = marking->pending;
	bool all_sent = true;
	unsigned int to;

	marking->batch_full = false;
	shmgc_for_each_bit(to, pending) {
		struct shmgc_batch *batch = &worker->batches[to];

		while (batch->count >= least) {
			u32 count = min_t(u32, batch->count, SHMGC_BATCH_REFS);

			if (!shmgc_mail_send(worker, SHMGC_MSG_MARKED, to,
					     batch->refs + batch->count - count, count)) {
				marking->batch_full |= batch->count >= SHMGC_BATCH_REFS;
				all_sent = false;
				break;
			}
			batch->count -= count;
			marking->sent++;
		}
		if (!batch->count)
			marking->pending &= ~BIT_ULL(to);
	}
	return all_sent;
}

static bool has_own_work(const struct shmgc_worker *worker)
{
	const struct shmgc_marking *marking = &worker->marking;

	return marking->depth || marking->rescan.first || marking->scanning.region ||
	       shmgc_root_cursor_has_more(&worker->roots);
}

/* Returns the budget left, which is positive only if there is nothing more to do here. */
static int mark_some(struct shmgc_worker *worker)
{
	struct shmgc_marking *marking = &worker->marking;
	int budget = SHMGC_STEP_UNITS;
	struct shmgc_root_run run;

	while (budget > 0) {
		if (marking->batch_full && !send_batches(worker, SHMGC_BATCH_REFS))
			break;
		if (is_following(worker) && marking->depth > CHAIN_WIDTH) {
			give_back(worker, false);
		} else if (marking->depth) {
			budget = shmgc_mark_drain(worker, budget,
						  is_following(worker) ? CHAIN_WIDTH :
									 SHMGC_STACK_SIZE);
		} else if (marking->rescan.first) {
			shmgc_mark_rescan(worker);
			budget -= 64;
		} else if (shmgc_root_cursor_next(worker->gc, &worker->roots, &run)) {
			shmgc_mark_refs(worker, run.refs, run.count, run.stride);
			budget -= 1 + run.count / 4;
		} else if (marking->scanning.region) {
			budget = shmgc_remembered_scan(worker, budget);
		} else if (!follow(worker)) {
			break;
		}
	}
	return budget;
}

/* After damage has been found, nothing that is left matters. */
static void abandon(struct shmgc_worker *worker)
{
	struct shmgc_marking *marking = &worker->marking;
	struct shmgc_region *region;
	unsigned int to;

	while ((region = shmgc_queue_pop(&marking->rescan)))
		scratch_of(region)->queued = false;
	shmgc_for_each_bit(to, marking->pending)
		worker->batches[to].count = 0;
	marking->batch_full = false;
	marking->depth = 0;
	marking->scanning.region = NULL;
	worker->roots = (struct shmgc_root_cursor){};
}

static enum shmgc_step mark_step(struct shmgc_worker *worker)
{
	struct shmgc_marking *marking = &worker->marking;
	bool chain;
	int budget;

	if (marking->reported)
		return SHMGC_STEP_IDLE;
	if (!acquire(worker, worker))
		return SHMGC_STEP_STALLED;
	if (shmgc_cycle_failed(worker->gc->cycle))
		abandon(worker);
	budget = mark_some(worker);
	chain = is_following(worker) && budget <= 0;
	give_back(worker, true);

	/* The next step can take up the chain again, without waking anybody. */
	if (chain && !marking->depth)
		return SHMGC_STEP_WORKED;
	if (!send_batches(worker, 1))
		return budget < SHMGC_STEP_UNITS ? SHMGC_STEP_WORKED : SHMGC_STEP_STALLED;
	if (!has_own_work(worker)) {
		marking->reported = true;
		WRITE_ONCE(worker->idle, true);
		shmgc_mail_post(worker, SHMGC_MSG_MARK_DONE, 0, marking->sent, marking->received,
				0);
	}
	return SHMGC_STEP_WORKED;
}

void shmgc_ownership_begin(struct shmgc_worker *worker)
{
	struct shmgc_cycle *cycle = worker->gc->cycle;
	enum shmgc_root_set set = shmgc_cycle_roots(cycle);

	/* A thorough cycle leaves the anchors to attribute.c. */
	if (!worker->id)
		shmgc_root_cursor_begin(worker->gc, &worker->roots,
					cycle->flags & SHMGC_CYCLE_THOROUGH ?
						SHMGC_ROOTS_NO_ANCHORS :
						set);
	shmgc_remembered_begin(worker);
	worker->task = mark_step;
}

/* For the coordinator, after marking has ended: has it go on from the anchors of one @kind. */
void shmgc_ownership_resume(struct shmgc_cycle *cycle, u32 kind)
{
	struct shmgc_worker *first = cycle->workers[0];

	/* Worker 0 is on this collector. It reports again, which starts a new wave. */
	shmgc_root_cursor_begin_anchors(cycle->gc, &first->roots, kind);
	first->marking.reported = false;
	WRITE_ONCE(first->idle, false);
	cycle->marking = true;
	cycle->awaited = cycle->nr_workers;
}

/* Returns false if another worker has borrowed this one's regions. */
bool shmgc_ownership_receive(struct shmgc_worker *worker, const u64 *refs, unsigned int count)
{
	WRITE_ONCE(worker->idle, false);
	if (!acquire(worker, worker))
		return false;
	shmgc_mark_refs(worker, refs, count, 1);
	give_back(worker, true);

	worker->marking.received++;
	worker->marking.reported = false;
	return true;
}
