// SPDX-License-Identifier: GPL-2.0
/*
 * Threads write to the objects meanwhile, but headers, floors and the start bits below
 * them change only in a cycle. References to young objects are passed over: those are born
 * traced if they survive.
 *
 * Only small objects are scanned from the stack. A long one, or one that the stack has no
 * room for, gets its trace bits and owes its cards.
 */
#include "gc/heap/scan.h"
#include "gc/trace/evacuate.h"
#include "gc/trace/shade.h"

/* Owed cards are scanned ahead until the stack is this deep, so that fetches overlap. */
#define AHEAD min(32, SHMGC_TRACE_STACK_SIZE)

/* Has the tracer scan the region's owed cards, which the same cycle may yet add to. */
void shmgc_shade_queue(struct shmgc_gc *gc, struct shmgc_region *region)
{
	if (list_empty(&region->trace.owing))
		list_add_tail(&region->trace.owing, &gc->trace->owing);
}

static void owe(struct shmgc_gc *gc, struct shmgc_region *region, u32 first, u32 end)
{
	u32 first_block = first / SHMGC_BLOCK_WORDS, end_block = shmgc_blocks_in(end), i;

	shmgc_for_each_block(i, first_block, end_block)
		region->trace.owed[i] |= shmgc_words_between(i, first_block, end_block);
	shmgc_shade_queue(gc, region);
}

/* For the worker that is about to clean the region's cards. The coordinator queues it. */
void shmgc_shade_owe_dirty(struct shmgc_gc *gc, struct shmgc_region *region)
{
	const u8 *cards = shmgc_cards_at(gc, region->address);
	u32 blocks = shmgc_blocks_in(region->floor), block;

	for (block = 0; (block = shmgc_scan_next(cards, block, blocks)) < blocks; block++)
		region->trace.owed[block / 64] |= BIT_ULL(block % 64);
}

void shmgc_shade_forgive(struct shmgc_region *region)
{
	memset(region->trace.owed, 0, sizeof(region->trace.owed));
	list_del_init(&region->trace.owing);
}

/*
 * A cycle has made the objects from @first up to @end old. They fill all of that if
 * @is_dense, and otherwise have live bits.
 */
void shmgc_shade_promoted(struct shmgc_gc *gc, struct shmgc_region *region, u32 first, u32 end,
			  bool is_dense)
{
	u32 block;

	if (shmgc_trace_is_watching(gc))
		owe(gc, region, first, end);
	if (gc->trace->state != SHMGC_TRACE_MARKING && !shmgc_region_unswept(gc, region))
		return;

	if (region->head) {
		region->head->trace.bits[0] = 1;
		return;
	}
	shmgc_for_each_block(block, first, end)
		region->trace.bits[block] |= shmgc_words_between(block, first, end) &
					     (is_dense ? ~0ULL : region->blocks[block].live);
}

static noinline bool doubt(struct shmgc_gc *gc)
{
	gc->trace->has_doubts = true;
	return false;
}

static bool is_start(const struct shmgc_region *region, u32 word)
{
	if (region->head)
		return region == region->head && !word;
	return READ_ONCE(shmgc_block_of(region, word)->starts) & shmgc_bit_of(word);
}

static __always_inline bool is_traced(const struct shmgc_region *region, u32 word)
{
	return region->trace.bits[word / SHMGC_BLOCK_WORDS] & shmgc_bit_of(word);
}

/* Sets the trace bits of the object at @word, and reads its @shape. False if it is damaged. */
static __always_inline bool claim(struct shmgc_gc *gc, struct shmgc_region *region, u32 word,
				  struct shmgc_shape *shape)
{
	u32 block, end;
	u64 bits;

	shmgc_shape_update(gc, shape, READ_ONCE(region->mem[word]));
	if (unlikely(!shape->layout || !is_start(region, word)))
		return doubt(gc);
	if (unlikely(region->head)) {
		region->trace.bits[0] = 1;
		return shape->words + 1 == region->size || doubt(gc);
	}
	if (unlikely(shape->words >= region->floor - word))
		return doubt(gc);

	end = word + shape->words + 1;
	shmgc_for_each_block(block, word, end) {
		bits = shmgc_words_between(block, word, end);
		region->trace.bits[block] |= bits;
		if (unlikely(READ_ONCE(region->blocks[block].starts) & bits &
			     ~shmgc_words_below(block, word + 1)))
			return doubt(gc);
	}
	return true;
}

static noinline void owe_object(struct shmgc_gc *gc, struct shmgc_region *region, u32 word,
				const struct shmgc_shape *shape)
{
	u64 address = region->address, end = address + region->size * SHMGC_WORD_SIZE;

	if (!shape->layout->has_refs)
		return;
	if (!region->head)
		return owe(gc, region, word, word + shape->words + 1);
	for (; address < end; address += shmgc_region_size(gc)) {
		region = shmgc_region_at(gc, address);
		owe(gc, region, 0, region->floor);
	}
}

static noinline void overflow(struct shmgc_gc *gc, struct shmgc_region *region, u32 word)
{
	struct shmgc_shape shape = SHMGC_SHAPE_INIT;

	if (claim(gc, region, word, &shape))
		owe_object(gc, region, word, &shape);
}

/* The region of the old object that @ref seems to be, or NULL. Sets *@word to its header. */
static __always_inline struct shmgc_region *find_old(const struct shmgc_gc *gc, u64 ref, u32 *word)
{
	u64 address = ref - SHMGC_HEADER_SIZE;
	struct shmgc_region *region;

	if (shmgc_table_at(&gc->ages, u8, address) == SHMGC_AGE_NONE)
		return NULL;
	region = shmgc_table_at(&gc->regions, struct shmgc_region *, address);
	*word = shmgc_word_of(gc, address);
	return *word < region->floor ? region : NULL;
}

static __always_inline bool is_in_heap(const struct shmgc_gc *gc, u64 ref)
{
	return shmgc_words_from(gc->host.base, ref) < gc->host.span / SHMGC_WORD_SIZE;
}

/* Takes note of a reference to the old object at @word, from the slot at @place or from a root. */
static __always_inline void shade(struct shmgc_gc *gc, struct shmgc_region *region, u32 word,
				  u64 place)
{
	struct shmgc_trace *trace = gc->trace;

	if (unlikely(shmgc_table_at(&gc->ages, u8, region->address) == SHMGC_AGE_CANDIDATE))
		shmgc_evacuate_remember(gc, region, place);
	if (trace->state != SHMGC_TRACE_MARKING || is_traced(region, word))
		return;
	if (unlikely(trace->depth == SHMGC_TRACE_STACK_SIZE))
		return overflow(gc, region, word);
	__builtin_prefetch(region->mem + word);
	__builtin_prefetch(shmgc_block_of(region, word));
	trace->stack[trace->depth++] = shmgc_address_of(region, word + 1);
}

/* Visits the slots in @mask, counted from @first of @holder. Returns how many there were. */
static __always_inline int visit_slots(struct shmgc_gc *gc, const struct shmgc_region *holder,
				       u32 first, u64 mask)
{
	int count = hweight64(mask);
	struct shmgc_region *region;
	unsigned int bit;
	u32 word;

	shmgc_for_each_bit(bit, mask) {
		u64 ref = READ_ONCE(holder->mem[first + bit]);

		if (!is_in_heap(gc, ref)) {
			if (unlikely(shmgc_is_pointer(ref)))
				doubt(gc);
			continue;
		}
		region = find_old(gc, ref, &word);
		if (region)
			shade(gc, region, word, shmgc_address_of(holder, first + bit));
	}
	return count;
}

/* A root that is no object raises no doubts, or a reader could bring about full cycles. */
void shmgc_shade_roots(struct shmgc_gc *gc, const struct shmgc_root_run *run)
{
	struct shmgc_region *region;
	unsigned int i;
	u32 word;

	for (i = 0; i < run->count; i++) {
		u64 ref = READ_ONCE(run->refs[i * run->stride]);

		region = is_in_heap(gc, ref) ? find_old(gc, ref, &word) : NULL;
		if (region && is_start(region, word))
			shade(gc, region, word, 0);
	}
}

/* Returns the cost. */
static __always_inline int scan_top(struct shmgc_gc *gc, struct shmgc_shape *shape)
{
	u64 address = gc->trace->stack[--gc->trace->depth] - SHMGC_HEADER_SIZE;
	struct shmgc_region *region = shmgc_table_at(&gc->regions, struct shmgc_region *, address);
	u32 word = shmgc_word_of(gc, address);

	if (is_traced(region, word) || !claim(gc, region, word, shape))
		return 1;
	if (likely(shape->words <= SHMGC_BLOCK_WORDS))
		return 2 + visit_slots(gc, region, word + 1, shape->refs);
	owe_object(gc, region, word, shape);
	return 2 + min_t(u64, shape->words / SHMGC_BLOCK_WORDS, SHMGC_TRACE_STEP_UNITS);
}

/* Cards that are owed anew during a region's turn wait for its next one. */
static void next_region(struct shmgc_gc *gc)
{
	struct shmgc_trace *trace = gc->trace;
	struct shmgc_region *region;

	region = list_first_entry(&trace->owing, struct shmgc_region, trace.owing);
	memcpy(trace->blocks, region->trace.owed, sizeof(trace->blocks));
	shmgc_shade_forgive(region);
	if (shmgc_scan_worthwhile(gc, region))
		trace->scanning = region;
}

/* Scans the traced objects on some owed cards. Returns the cost. */
static noinline int scan_owed(struct shmgc_gc *gc, int budget)
{
	struct shmgc_trace *trace = gc->trace;
	struct shmgc_region *region = trace->scanning;
	struct shmgc_scan scan = SHMGC_SCAN_INIT;
	u32 block, i = 0;
	int cost = 1;
	u64 mask;

	while (cost < budget && trace->depth < AHEAD) {
		if (!trace->blocks[i]) {
			if (++i < SHMGC_BLOCK_MAP_WORDS)
				continue;
			trace->scanning = NULL;
			break;
		}
		block = i * 64 + __ffs64(trace->blocks[i]);
		trace->blocks[i] = shmgc_drop_lowest(trace->blocks[i]);
		mask = shmgc_words_below(block, region->floor);
		if (trace->state == SHMGC_TRACE_MARKING)
			mask &= shmgc_traced_words(region, block);
		if (mask)
			mask &= shmgc_scan_block(gc, &scan, region, block);
		cost += 4 + visit_slots(gc, region, block * SHMGC_BLOCK_WORDS, mask);
	}
	return cost;
}

/* Works off some of the stack and the owed cards. Returns false if it has nothing to do. */
bool shmgc_shade_step(struct shmgc_gc *gc)
{
	struct shmgc_shape shape = SHMGC_SHAPE_INIT;
	struct shmgc_trace *trace = gc->trace;
	int budget = SHMGC_TRACE_STEP_UNITS;

	if (trace->state != SHMGC_TRACE_MARKING && trace->state != SHMGC_TRACE_EVACUATING)
		return false;

	while (budget > 0) {
		if (trace->depth) {
			budget -= scan_top(gc, &shape);
		} else if (trace->scanning) {
			budget -= scan_owed(gc, budget);
		} else if (!list_empty(&trace->owing)) {
			next_region(gc);
			budget -= 4;
		} else {
			break;
		}
	}
	return budget < SHMGC_TRACE_STEP_UNITS;
}
