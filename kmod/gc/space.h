/* SPDX-License-Identifier: GPL-2.0 */
/* Handing out memory and deciding when to collect: the calls that stay within gc/. */
#ifndef _SHMGC_GC_SPACE_H
#define _SHMGC_GC_SPACE_H

#include "gc.h"

/* Buffers end on multiples of this many words, so that a mask can say where they start. */
static inline u32 shmgc_granule(const struct shmgc_gc *gc)
{
	return gc->region_words / 64;
}

static inline u32 shmgc_region_blocks(const struct shmgc_gc *gc)
{
	return gc->region_words / SHMGC_BLOCK_WORDS;
}

static inline long shmgc_bytes_to_regions(const struct shmgc_gc *gc, u64 bytes)
{
	return (bytes >> gc->region_shift) + !!(bytes & (shmgc_region_size(gc) - 1));
}

static inline struct shmgc_region *shmgc_region_number(const struct shmgc_gc *gc, size_t index)
{
	return (struct shmgc_region *)(unsigned long)shmgc_table_get_index(&gc->regions, index);
}

static inline bool shmgc_region_in_use(const struct shmgc_region *region)
{
	return region && region->state >= SHMGC_REGION_YOUNG;
}

static inline bool shmgc_region_frozen(const struct shmgc_gc *gc, const struct shmgc_region *region)
{
	return region->birth <= gc->stop.horizon;
}

/* space.c; these need the gate, but for the first two, which need the lock */
long shmgc_space_limit(const struct shmgc_gc *gc);
long shmgc_space_room(const struct shmgc_gc *gc, const struct shmgc_mutator_thread *thread,
		      u32 flags);
void shmgc_space_use(struct shmgc_gc *gc, long regions);
struct shmgc_region *shmgc_space_take(struct shmgc_gc *gc);
void shmgc_space_open(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_space_reopen(struct shmgc_gc *gc, struct shmgc_region *region);
void shmgc_space_free(struct shmgc_gc *gc, struct shmgc_region *region, bool large);
void shmgc_space_clear_marks(struct shmgc_gc *gc, struct shmgc_region *region);

/* commit.c; these need grow_lock */
struct shmgc_region *shmgc_commit_region(struct shmgc_gc *gc, size_t index);
int shmgc_commit_small(struct shmgc_gc *gc);
void shmgc_commit_trim(struct shmgc_gc *gc, long target);
void shmgc_commit_release(struct shmgc_gc *gc, struct list_head *regions);

/* large.c */
int shmgc_large_alloc(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 header,
		      u32 flags, u64 *object);

/* object.c */
bool shmgc_object_walk(struct shmgc_gc *gc, struct shmgc_region *region, bool mark,
		       struct shmgc_damage *damage);
void shmgc_object_forget_walks(struct shmgc_region *region);

/* credit.c; these need the lock */
void shmgc_credit_set(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, long regions);
int shmgc_credit_admit(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread);
void shmgc_credit_spend(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, long regions,
			u64 bytes);
int shmgc_credit_refuse(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 bytes,
			int err);
void shmgc_credit_after_cycle(struct shmgc_gc *gc, u32 flags);
void shmgc_credit_end_waits(struct shmgc_gc *gc, int verdict);

/* pace.c; these need the lock */
void shmgc_pace_init(struct shmgc_gc *gc);
void shmgc_pace_set_trigger(struct shmgc_gc *gc);
bool shmgc_pace_wants_full(const struct shmgc_gc *gc);
unsigned int shmgc_pace_workers(const struct shmgc_gc *gc, bool full);
void shmgc_pace_after_cycle(struct shmgc_gc *gc, bool full, u64 work, u64 duration);
void shmgc_pace_after_failure(struct shmgc_gc *gc);

static inline bool shmgc_pace_due(const struct shmgc_gc *gc)
{
	return gc->pace.allocated >= gc->pace.trigger;
}

/* stop.c; needs the lock */
void shmgc_stop_begin(struct shmgc_gc *gc);

/* blame.c; these need the lock */
void shmgc_blame_strike(struct shmgc_gc *gc, struct shmgc_mutator_thread *thread, u64 now,
			struct shmgc_mutator_thread **culprit);
bool shmgc_blame_is_futile(struct shmgc_gc *gc, u64 now);
void shmgc_blame_fix(struct shmgc_gc *gc, struct shmgc_mutator_thread *culprit);
void shmgc_blame_lift(struct shmgc_gc *gc);

#endif /* _SHMGC_GC_SPACE_H */
