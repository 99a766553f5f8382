/* SPDX-License-Identifier: GPL-2.0 */
/* A client's handles: references that it keeps across sections, in a table that it writes. */
#ifndef _SHMGC_GC_HANDLES_H
#define _SHMGC_GC_HANDLES_H

#include "gc/util/base.h"

#define SHMGC_HANDLE_CHUNK ((u32)BIT(SHMGC_HANDLE_SHIFT))

/**
 * struct shmgc_handles - changes only behind the gate, or in a cycle
 * @table: what the client shares; hostile
 * @copy: the entries as the last cycle read and checked them. A client can write
 *	@table at any time, so marking uses only this.
 * @chunks: the chunks that the current cycle has copied
 * @nr_chunks: how many
 * @lacks_copy: growth or a trace has wiped out some of what the last cycle copied
 * @is_touched: since the last cycle the kernel has filled one, or a thread has ended
 */
struct shmgc_handles {
	struct shmgc_handle_table table;
	u64 *copy;
	u32 *chunks;
	u32 nr_chunks;
	bool lacks_copy;
	bool is_touched;
};

void shmgc_handles_inherit(struct shmgc_mutator *clone, struct shmgc_mutator *parent, u32 chunk);
void shmgc_handles_peek(struct shmgc_mutator *mutator, u32 chunk, u64 *refs);
bool shmgc_handles_may_have_dropped(const struct shmgc_mutator *mutator);
bool shmgc_handles_snapshot(struct shmgc_mutator *mutator, size_t *chunk, bool all);

#endif /* _SHMGC_GC_HANDLES_H */
