/* SPDX-License-Identifier: MIT */
/* Saying what fills a heap. */
#ifndef SHMGC_CORE_FULLNESS_H
#define SHMGC_CORE_FULLNESS_H

#include <shmgc.h>

/* Writes "the heap is full: ..." with each share, largest first, and the remedy for that one. */
void shmgc__describe_fullness(const struct shmgc_heap_stats *stats, char *text, size_t size);

#endif /* SHMGC_CORE_FULLNESS_H */
