// SPDX-License-Identifier: MIT
/*
 * An update that keeps losing its race announces itself: it takes the place of the map's version,
 * with a copy of its changes. No other update can then get in before it. Nor does any wait for it:
 * each writer that finds it makes the same changes to the same version. The compare-and-swap
 * that sets the outcome is the moment at which the update takes place.
 *
 * Whoever makes the changes gets the same results for them, since all use the announced time, and a
 * cache evicts only after the last change.
 *
 * A dead maker's update must not take place after a read has found it missing, since the reader may
 * make it again. So a helper only proposes its version, and then asks whether the maker is still
 * alive: if not, it calls the update off. A read that follows the death either comes before the
 * proposal, and so before that question, or finds the proposal and decides it in the same way.
 */
#include <stdlib.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "core/heap.h"
#include "runtime/thread.h"
#include "tables/announcement.h"
#include "tables/entry.h"

/* The outcomes other than a new version. */
#define OUTCOME_UNCHANGED ((void *)SHMGC_TRUE)
#define OUTCOME_FAILED ((void *)SHMGC_FALSE)

static const struct entry_type operands = PLAIN_ENTRY;

static bool takes_value(unsigned int op)
{
	return op == SHMGC_OP_PUT || op == SHMGC_OP_ADD || op == SHMGC_OP_EXPECT;
}

struct announcement *shmgc__announcement_new(const struct update *update, const struct batch *batch)
{
	shmgc_thread *t = update->t;
	struct announcement *announcement = form_new(t, FORM_ANNOUNCEMENT, batch->count);

	if (!announcement)
		return NULL;
	announcement->client = shmgc__heap_of(t)->layout.id;
	announcement->only_removes = batch->only_removes;
	shmgc_store(t, &announcement->expected, batch->expected);
	for (size_t i = 0; i < batch->count; i++) {
		const struct shmgc_change *change = &batch->changes[i];
		struct announced_change *copy = &announcement->changes[i];
		struct entry *operand = entry_new(t, &operands, &change->key, 0,
						  takes_value(change->op) ? change->value : NULL);

		if (!operand)
			return NULL;
		shmgc_store(t, &copy->operand, operand);
		copy->op = change->op;
		copy->flags = change->flags;
		copy->delta = change->delta;
		copy->ttl_ns = change->ttl_ns;
		copy->charge = change->charge;
	}
	return announcement;
}

/*
 * A maker stays in its section until there is an outcome. Being attached would not do, since a
 * client lasts as long as anybody uses its address space. If in doubt this says no, and the maker
 * tries again.
 */
static bool is_maker_alive(shmgc_thread *t, const struct announcement *announcement)
{
	struct shmgc_client_info info = { .id = announcement->client - 1 };
	int error = errno;
	bool alive = !shmgc__ioctl(&shmgc__heap_of(t)->fd, SHMGC_IOC_CLIENT_NEXT, &info) &&
		     info.id == announcement->client && info.sections;

	errno = error;
	return alive;
}

/* Turns a proposal into an outcome, if there is the one and not yet the other. */
static void decide(shmgc_thread *t, struct announcement *announcement)
{
	void *proposal = shmgc_load(&announcement->proposal);

	if (proposal && !shmgc_load(&announcement->outcome))
		shmgc_cas(t, &announcement->outcome, NULL,
			  is_maker_alive(t, announcement) ? proposal : OUTCOME_FAILED);
}

static struct snapshot *announced_version(const struct announcement *announcement)
{
	void *outcome = shmgc_load(&announcement->outcome);

	return shmgc_is_object(outcome) ? outcome : announcement->base;
}

struct snapshot *shmgc__announcement_read(shmgc_thread *t, struct announcement *announcement)
{
	if (!__atomic_load_n(&t->status, __ATOMIC_RELAXED))
		decide(t, announcement);
	return announced_version(announcement);
}

/* Sets the outcome unless it has one, takes the announcement down, and returns the outcome. */
static void *conclude(shmgc_thread *t, struct map *map, struct announcement *announcement,
		      void *outcome)
{
	shmgc_cas(t, &announcement->outcome, NULL, outcome);
	shmgc_cas(t, &map->current, announcement, announced_version(announcement));
	return shmgc_load(&announcement->outcome);
}

static void *make(struct update *update, const struct announcement *announcement,
		  struct batch *batch)
{
	struct snapshot *next;

	update->now = announcement->now;
	if (shmgc__batch_make(update, batch, announcement->base, 0, &next))
		return OUTCOME_FAILED;
	return next == announcement->base ? OUTCOME_UNCHANGED : next;
}

int shmgc__announcement_finish(struct update *update, struct announcement *announcement,
			       struct batch *batch)
{
	void *own;

	/* It goes on whatever the helpers find, since only it can say which change has failed. */
	update->watched = NULL;
	own = make(update, announcement, batch);
	if (conclude(update->t, update->map, announcement, own) == OUTCOME_FAILED)
		return own == OUTCOME_FAILED ? -1 : set_back(update, SETBACK_OVERTAKEN);
	for (size_t i = 0; own == OUTCOME_FAILED && i < batch->count; i++) {
		struct shmgc_change *change = &batch->changes[i];

		change->previous = shmgc_load(&announcement->changes[i].previous);
		change->value = shmgc_load(&announcement->changes[i].result) ?: change->value;
		change->error = 0;
	}
	return 0;
}

static void *make_for_other(struct update *update, struct announcement *announcement,
			    struct shmgc_change *changes)
{
	struct batch batch = { changes, shmgc_length(announcement), announcement->expected,
			       announcement->only_removes, false };
	void *outcome;

	for (size_t i = 0; i < batch.count; i++) {
		const struct announced_change *copy = &announcement->changes[i];

		changes[i] = (struct shmgc_change){ .op = copy->op,
						    .key = entry_key(&operands, copy->operand),
						    .value = copy->operand->value,
						    .delta = copy->delta,
						    .ttl_ns = copy->ttl_ns,
						    .charge = copy->charge,
						    .flags = copy->flags };
	}
	outcome = make(update, announcement, &batch);
	/* The maker needs these if it has run out of room for its own attempt. */
	for (size_t i = 0; outcome != OUTCOME_FAILED && i < batch.count; i++) {
		shmgc_store(update->t, &announcement->changes[i].previous, changes[i].previous);
		shmgc_store(update->t, &announcement->changes[i].result, changes[i].value);
	}
	return outcome;
}

int shmgc__announcement_help(shmgc_thread *t, const struct map_policy *policy, struct map *map,
			     struct announcement *announcement)
{
	struct update update = { t, policy, map, .watched = &announcement->outcome };
	struct shmgc_change *changes = NULL;
	void *outcome = OUTCOME_FAILED;

	if (!shmgc_load(&announcement->outcome) && !shmgc_load(&announcement->proposal))
		changes = reallocarray(NULL, shmgc_length(announcement), sizeof(*changes));
	if (changes) {
		outcome = make_for_other(&update, announcement, changes);
		free(changes);
		/* The maker may have the room that this thread lacks until the next cycle. */
		if (outcome == OUTCOME_FAILED && !update.setback && errno == EAGAIN)
			return -1;
	}
	if (outcome != OUTCOME_FAILED)
		shmgc_cas(t, &announcement->proposal, NULL, outcome);
	decide(t, announcement);
	conclude(t, map, announcement, OUTCOME_FAILED);
	return 0;
}
