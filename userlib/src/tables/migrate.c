// SPDX-License-Identifier: MIT
/*
 * Migrating a map or a cache that release 1.0.0 made, when it is first changed.
 *
 * Its versions, nodes and entries are today's. But that library would take lanes or an announcement
 * for a version, so it has to be shut out first. It checks the map's type in each call, and fails
 * with EPROTO for a newer one. So the map changes its type in place, in steps that any writer
 * takes. Each is one compare-and-swap, and none needs room in the heap but the last, for a cache.
 *
 * 1. The map's seed, which it needs no more, becomes a tagged word, and so a valid reference.
 * 2. The map's header gets the new type, which has the same size. The tagged word is its notes.
 * 3. The notes record how many cycles have run with no section open.
 * 4. Once there has been another, every call that the old library began before step 2 has ended,
 *    and the map gets ordinary notes. Until then, those calls see nothing that they do not know.
 */
#include "base/error.h"
#include "runtime/thread.h"
#include "tables/migrate.h"
#include "tables/notes.h"

#define CYCLES_SHIFT 3
#define CYCLES_MASK (0xffffffffULL << CYCLES_SHIFT)

static int change_type(shmgc_thread *t, const struct map_policy *policy, struct map *map)
{
	shmgc_type type = shmgc__form_type_slow(t, policy->form);
	shmgc_word_ *header = (shmgc_word_ *)((char *)map - SHMGC_HEADER_SIZE);

	if (!type)
		return -1;
	for (;;) {
		/* In this order: the word is a seed only if the header is still the old one. */
		uintptr_t seed = (uintptr_t)shmgc_load(&map->notes);
		__u64 old = __atomic_load_n(header, __ATOMIC_SEQ_CST);
		uintptr_t tagged = (seed & ~(uintptr_t)TAG_MASK) | NOTES_MIGRATING;

		if (old == type->header)
			return 0;
		if (shmgc_cas(t, &map->notes, (void *)seed, (void *)tagged))
			__atomic_compare_exchange_n(header, &old, type->header, false,
						    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	}
}

int shmgc__migrate_slow(shmgc_thread *t, const struct map_policy *policy, struct map *map)
{
	struct shmgc_heap_stats stats;
	uintptr_t notes, cycles;
	void *next;

	if (is_first_format(form_of(t, value_of(map))) && change_type(t, policy, map))
		return -1;
	notes = (uintptr_t)shmgc_load(&map->notes);
	/* Steps 3 and 4 can be left to a later update, so their failures are not this one's. */
	if (!is_migrating((void *)notes) || shmgc_get_stats(shmgc__heap_of(t), &stats))
		return 0;
	cycles = (stats.cycles - stats.frozen_cycles) << CYCLES_SHIFT & CYCLES_MASK;
	if (stats.threads == 1 ||
	    ((notes & TAG_MASK) == NOTES_FENCED && (notes & CYCLES_MASK) != cycles))
		next = policy->new_notes ? policy->new_notes(t) : (void *)STREAK_NONE;
	else
		next = (void *)((notes & ~CYCLES_MASK) | cycles | NOTES_FENCED);
	if (next)
		shmgc_cas(t, &map->notes, (void *)notes, next);
	return 0;
}
