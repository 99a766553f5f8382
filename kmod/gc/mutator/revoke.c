// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/space.h"
#include "gc/mutator/mutator.h"
#include "gc/mutator/revoke.h"

/* One step unmaps this much of a client. */
#define UNMAP_BYTES SZ_32M

/* What a client maps beyond this is not left for the pause. */
#define MAPPED_IN_PAUSE SZ_16M

static bool is_heavy_sleeper(const struct shmgc_mutator_thread *thread)
{
	return shmgc_section_still_sleeps(thread) &&
	       thread->mutator->ops->mapped(thread->mutator->client) > MAPPED_IN_PAUSE;
}

/* Whether SHMGC_REVOKE_SLEEPERS has anything to do. */
bool shmgc_revoke_has_sleepers(struct shmgc_gc *gc)
{
	struct shmgc_mutator_thread *thread;

	list_for_each_entry(thread, &gc->mutators->stragglers, section.straggling) {
		if (is_heavy_sleeper(thread))
			return true;
	}
	return false;
}

void shmgc_revoke_begin(struct shmgc_gc *gc, struct shmgc_revocation *revocation,
			enum shmgc_revoke_scope scope)
{
	*revocation = (struct shmgc_revocation){ .scope = scope,
						 .client = gc->mutators->list.next };
}

static bool is_in_scope(const struct shmgc_mutator *mutator, enum shmgc_revoke_scope scope)
{
	struct shmgc_mutator_thread *thread;

	list_for_each_entry(thread, &mutator->threads, link) {
		if (scope == SHMGC_REVOKE_SLEEPERS ? is_heavy_sleeper(thread) :
						     shmgc_section_is_open(&thread->section))
			return true;
	}
	return scope == SHMGC_REVOKE_ALL;
}

static bool needs_revoking(const struct shmgc_mutator *mutator, enum shmgc_revoke_scope scope)
{
	return scope != SHMGC_REVOKE_SLEEPERS && !mutator->revoked;
}

enum shmgc_revoke_result shmgc_revoke_step(struct shmgc_gc *gc, struct shmgc_revocation *revocation)
{
	enum shmgc_revoke_scope scope = revocation->scope;
	struct shmgc_mutator *mutator;

	if (revocation->step == SHMGC_REVOKE_STUCK)
		return SHMGC_REVOKE_STUCK;
	while (revocation->client != &gc->mutators->list) {
		mutator = list_entry(revocation->client, struct shmgc_mutator, link);
		revocation->first = revocation->end;
		if (is_in_scope(mutator, scope) &&
		    (shmgc_space_next_stretch(gc, &revocation->first, &revocation->end,
					      UNMAP_BYTES >> gc->region_shift) ||
		     needs_revoking(mutator, scope))) {
			revocation->step = SHMGC_REVOKE_MORE;
			return SHMGC_REVOKE_MORE;
		}
		*revocation = (struct shmgc_revocation){ .scope = scope,
							 .client = mutator->link.next };
	}
	return SHMGC_REVOKE_DONE;
}

/* The client cannot leave meanwhile: see shmgc_safepoint_enter_to_detach(). */
void shmgc_revoke_unlocked(struct shmgc_gc *gc, struct shmgc_revocation *revocation)
{
	struct shmgc_mutator *mutator;

	if (revocation->step != SHMGC_REVOKE_MORE)
		return;
	mutator = list_entry(revocation->client, struct shmgc_mutator, link);
	if (needs_revoking(mutator, revocation->scope))
		mutator->revoked = mutator->ops->revoke(mutator->client);
	revocation->step = needs_revoking(mutator, revocation->scope) ? SHMGC_REVOKE_STUCK :
									SHMGC_REVOKE_DONE;
	if (revocation->step == SHMGC_REVOKE_DONE && revocation->first < revocation->end)
		mutator->ops->unmap(mutator->client,
				    shmgc_table_first(&gc->regions, revocation->first),
				    shmgc_regions_to_bytes(gc,
							   revocation->end - revocation->first));
}

/* Lets every client's faults go on. */
void shmgc_revoke_undo(struct shmgc_gc *gc)
{
	struct shmgc_mutator *mutator;

	list_for_each_entry(mutator, &gc->mutators->list, link) {
		if (mutator->revoked)
			mutator->ops->restore(mutator->client);
		mutator->revoked = false;
	}
}
