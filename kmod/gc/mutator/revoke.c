// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/space.h"
#include "gc/mutator/mutator.h"
#include "gc/mutator/revoke.h"

/* One step unmaps this much of a client. */
#define UNMAP_BYTES SZ_32M

void shmgc_revoke_begin(struct shmgc_gc *gc, struct shmgc_revocation *revocation)
{
	*revocation = (struct shmgc_revocation){ .client = gc->mutators->list.next };
}

static bool has_open_section(const struct shmgc_mutator *mutator)
{
	struct shmgc_mutator_thread *thread;

	list_for_each_entry(thread, &mutator->threads, link) {
		if (shmgc_section_is_open(&thread->section))
			return true;
	}
	return false;
}

/* Goes on with the clients that have an open section, or with @all. */
enum shmgc_revoke_result shmgc_revoke_step(struct shmgc_gc *gc, struct shmgc_revocation *revocation,
					   bool all)
{
	struct shmgc_mutator *mutator;

	if (revocation->step == SHMGC_REVOKE_STUCK)
		return SHMGC_REVOKE_STUCK;
	while (revocation->client != &gc->mutators->list) {
		mutator = list_entry(revocation->client, struct shmgc_mutator, link);
		revocation->first = revocation->end;
		if ((all || has_open_section(mutator)) &&
		    (shmgc_space_next_stretch(gc, &revocation->first, &revocation->end,
					      UNMAP_BYTES >> gc->region_shift) ||
		     !mutator->revoked)) {
			revocation->step = SHMGC_REVOKE_MORE;
			return SHMGC_REVOKE_MORE;
		}
		*revocation = (struct shmgc_revocation){ .client = mutator->link.next };
	}
	return SHMGC_REVOKE_DONE;
}

/* The closed gate keeps the list of clients as it is. */
void shmgc_revoke_unlocked(struct shmgc_gc *gc, struct shmgc_revocation *revocation)
{
	struct shmgc_mutator *mutator;

	if (revocation->step != SHMGC_REVOKE_MORE)
		return;
	mutator = list_entry(revocation->client, struct shmgc_mutator, link);
	mutator->revoked = mutator->revoked || mutator->ops->revoke(mutator->client);
	revocation->step = mutator->revoked ? SHMGC_REVOKE_DONE : SHMGC_REVOKE_STUCK;
	if (mutator->revoked && revocation->first < revocation->end)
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
