/* SPDX-License-Identifier: MIT */
/*
 * A map's notes: what writers record about its use, which is no part of any version. The word is
 * tagged, or else refers to a struct notes.
 *
 *   ...001  the streak
 *   ...011  release 1.0.0 made the map, and its migration has begun (migrate.c)
 *   ...111  the same, with a count of the heap's cycles
 */
#ifndef SHMGC_TABLES_NOTES_H
#define SHMGC_TABLES_NOTES_H

#include <shmgc.h>

#include "values/format.h"

#define NOTES_MIGRATING 3
#define NOTES_FENCED 7

/*
 * The streak counts the updates of single keys since the last batch or the last lanes, and says
 * whether any has lost a race. It is only a hint, so updates of it may be lost.
 */
#define STREAK_NONE 1UL
#define STREAK_CONTENDED 8UL
#define STREAK_UNIT 16UL

static inline bool is_migrating(const void *notes)
{
	return ((uintptr_t)notes & NOTES_MIGRATING) == NOTES_MIGRATING;
}

/* Only for a map whose header is today's: before that was written, the word was a seed. */
static inline void *load_notes(const struct map *map)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return shmgc_load(&map->notes);
}

/* NULL unless they are an object. */
static inline struct notes *notes_of(const struct map *map)
{
	void *notes = load_notes(map);

	return shmgc_is_object(notes) ? notes : NULL;
}

static inline uint64_t get_streak(const struct map *map)
{
	void *notes = shmgc_load(&map->notes);

	if (shmgc_is_object(notes))
		return __atomic_load_n(&((struct notes *)notes)->streak, __ATOMIC_RELAXED);
	return is_migrating(notes) ? STREAK_NONE : (uintptr_t)notes;
}

static inline void set_streak(shmgc_thread *t, struct map *map, uint64_t streak)
{
	void *notes = shmgc_load(&map->notes);

	if (shmgc_is_object(notes))
		__atomic_store_n(&((struct notes *)notes)->streak, streak, __ATOMIC_RELAXED);
	else if (!is_migrating(notes))
		shmgc_store(t, &map->notes, (void *)(streak | STREAK_NONE));
}

#endif /* SHMGC_TABLES_NOTES_H */
