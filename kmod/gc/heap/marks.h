/* SPDX-License-Identifier: GPL-2.0 */
/* Questions and operations on one region's mark bits. None of them reads the heap. */
#ifndef _SHMGC_GC_MARKS_H
#define _SHMGC_GC_MARKS_H

#include "gc/heap/region.h"

int shmgc_marks_start_before(const struct shmgc_region *region, u32 word, u32 lowest);
bool shmgc_marks_claim(struct shmgc_region *region, u32 word, u32 words);
u32 shmgc_marks_end(const struct shmgc_region *region);
u32 shmgc_marks_split(const struct shmgc_region *region, u32 room);
u32 shmgc_marks_find(const struct shmgc_region *region, u32 word, u32 end, bool live);
void shmgc_marks_clear(struct shmgc_region *region, u32 blocks);

#endif /* _SHMGC_GC_MARKS_H */
