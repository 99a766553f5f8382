// SPDX-License-Identifier: GPL-2.0
/*
 * Threads write to the objects meanwhile, but old objects' headers and start bits
 * change only in a cycle. References to young objects are passed over: those are born
 * traced if they survive.
 *
 * Only small objects are scanned from the stack. A long one, or one that the stack has no
 * room for, gets its trace bits and owes its cards.
 *
 * Only a region's owner sets its bits and scans its cards. The others put their references to
 * it in a batch. A large object belongs to the owner of its first region.
 */
#include "gc/heap/scan.h"
#include "gc/heap/weak.h"
#include "gc/trace/evacuate.h"
#include "gc/trace/shade.h"

/* Owed cards are scanned ahead until the stack is this deep, so that fetches overlap. */
#define AHEAD min(32, SHMGC_TRACE_STACK_SIZE)

static __always_inline unsigned int owner_of(const struct shmgc_gc *gc, u64 address)
{
	return (address >> gc->region_shift) & (gc->trace->nr_tracers - 1);
}

static void queue(struct shmgc_gc *gc, struct shmgc_region *region)
{
	unsigned int owner = owner_of(gc, (region->head ?: region)->address);

	if (list_empty(&region->trace.owing))
		list_add_tail(&region->trace.owing, &gc->trace->tracers[owner]->owing);
}

static void owe(struct shmgc_gc *gc, struct shmgc_region *region, u32 first, u32 end)
{
	shmgc_block_map_add(region->trace.owed, first, end);
	queue(gc, region);
}

/* A cycle has cleaned the cards in @map. */
void shmgc_shade_owe(struct shmgc_gc *gc, struct shmgc_region *region, const u64 *map)
{
	unsigned int i;

	for (i = 0; i < SHMGC_BLOCK_MAP_WORDS; i++)
		region->trace.owed[i] |= map[i];
	queue(gc, region);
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

/* Traces all of a region's old objects, dead or not. Only holes on offer are left out. */
void shmgc_shade_spare(struct shmgc_gc *gc, struct shmgc_region *region)
{
	if (region->birth <= gc->trace->sparing)
		shmgc_shade_promoted(gc, region, 0, region->floor, !region->hole_words);
}

static noinline bool doubt(struct shmgc_gc *gc)
{
	WRITE_ONCE(gc->trace->has_doubts, true);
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
	return READ_ONCE(region->trace.bits[word / SHMGC_BLOCK_WORDS]) & shmgc_bit_of(word);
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
		WRITE_ONCE(region->trace.bits[0], 1);
		return shape->words + 1 == region->size || doubt(gc);
	}
	if (unlikely(shape->words >= region->floor - word))
		return doubt(gc);

	end = word + shape->words + 1;
	shmgc_for_each_block(block, word, end) {
		bits = shmgc_words_between(block, word, end);
		WRITE_ONCE(region->trace.bits[block], region->trace.bits[block] | bits);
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

	if (READ_ONCE(shmgc_table_at(&gc->ages, u8, address)) == SHMGC_AGE_NONE)
		return NULL;
	region = shmgc_table_at(&gc->regions, struct shmgc_region *, address);
	*word = shmgc_word_of(gc, address);
	return shmgc_is_old_word(gc, region, *word) ? region : NULL;
}

static __always_inline bool is_in_heap(const struct shmgc_gc *gc, u64 ref)
{
	return shmgc_words_from(gc->host.base, ref) < gc->host.span / SHMGC_WORD_SIZE;
}

static noinline void pass_on(struct shmgc_tracer *tracer, u64 ref)
{
	unsigned int owner = owner_of(tracer->gc, ref - SHMGC_HEADER_SIZE);
	struct shmgc_batch *batch = &tracer->batches[owner];

	batch->refs[batch->count++] = ref;
	tracer->pending |= BIT_ULL(owner);
	tracer->batch_full |= batch->count >= SHMGC_BATCH_REFS;
}

static __always_inline bool owns(const struct shmgc_tracer *tracer, u64 address)
{
	return likely(owner_of(tracer->gc, address) == tracer->id) || tracer->is_alone;
}

static __always_inline void push(struct shmgc_tracer *tracer, struct shmgc_region *region, u32 word)
{
	if (!owns(tracer, region->address))
		return pass_on(tracer, shmgc_address_of(region, word + 1));
	if (unlikely(tracer->depth == SHMGC_TRACE_STACK_SIZE))
		return overflow(tracer->gc, region, word);
	__builtin_prefetch(region->mem + word);
	__builtin_prefetch(shmgc_block_of(region, word));
	tracer->stack[tracer->depth++] = shmgc_address_of(region, word + 1);
}

/*
 * Takes note of a reference to the old object at @word, from the slot at @place or from a root.
 * Returns whether that object has yet to be traced.
 */
static __always_inline bool note(struct shmgc_gc *gc, struct shmgc_region *region, u32 word,
				 u64 place)
{
	if (unlikely(READ_ONCE(shmgc_table_at(&gc->ages, u8, region->address)) ==
		     SHMGC_AGE_CANDIDATE))
		shmgc_evacuate_remember(gc, region, place);
	return gc->trace->state == SHMGC_TRACE_MARKING && !is_traced(region, word);
}

/* Visits the slots in @mask, counted from @first of @holder. Returns how many there were. */
static __always_inline int visit_slots(struct shmgc_tracer *tracer, struct shmgc_region *holder,
				       u32 first, u64 mask)
{
	struct shmgc_gc *gc = tracer->gc;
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
		if (!region || !note(gc, region, word, shmgc_address_of(holder, first + bit)))
			continue;
		if (unlikely(shmgc_weak_has_slot(gc, holder, first + bit)) &&
		    first + bit < holder->floor) {
			holder->trace.has_weak = true;
			WRITE_ONCE(gc->trace->has_weak, true);
		} else {
			push(tracer, region, word);
		}
	}
	return count;
}

/* For whoever has the tracers to itself. It borrows the first one's stack. */
static struct shmgc_tracer *stand_in(struct shmgc_gc *gc)
{
	gc->trace->tracers[0]->is_alone = true;
	return gc->trace->tracers[0];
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
		if (region && is_start(region, word) && note(gc, region, word, 0))
			push(stand_in(gc), region, word);
	}
}

/* The objects in a frozen region's buffers are roots, since no cycle has promoted them yet. */
void shmgc_shade_frozen(struct shmgc_gc *gc, struct shmgc_region *region)
{
	struct shmgc_scan scan = SHMGC_SCAN_INIT;
	u32 block;

	if (!shmgc_scan_worthwhile(gc, region))
		return;
	shmgc_for_each_block(block, shmgc_first_buffer(gc, region), region->top)
		visit_slots(stand_in(gc), region, block * SHMGC_BLOCK_WORDS,
			    shmgc_scan_block(gc, &scan, region, block) &
				    shmgc_words_below(block, region->top) &
				    ~shmgc_old_words(gc, region, block));
}

static __always_inline struct shmgc_region *region_of(const struct shmgc_gc *gc, u64 ref)
{
	return shmgc_table_at(&gc->regions, struct shmgc_region *, ref - SHMGC_HEADER_SIZE);
}

static void push_all(struct shmgc_tracer *tracer, const u64 *refs, unsigned int count)
{
	struct shmgc_gc *gc = tracer->gc;

	for (; count; count--, refs++)
		push(tracer, region_of(gc, *refs), shmgc_word_of(gc, *refs - SHMGC_HEADER_SIZE));
}

/* Takes references from another tracer. They need no checks: no old object moves during marking. */
void shmgc_shade_batch(struct shmgc_tracer *tracer, const u64 *refs, unsigned int count)
{
	tracer->is_alone = false;
	push_all(tracer, refs, count);
	tracer->received++;
}

/* Returns the cost. */
static __always_inline int scan_top(struct shmgc_tracer *tracer, struct shmgc_shape *shape)
{
	u64 ref = tracer->stack[--tracer->depth];
	struct shmgc_gc *gc = tracer->gc;
	struct shmgc_region *region = region_of(gc, ref);
	u32 word = shmgc_word_of(gc, ref - SHMGC_HEADER_SIZE);

	/* It was stacked in a step that owned every region. */
	if (!owns(tracer, region->address)) {
		pass_on(tracer, ref);
		return 1;
	}
	if (is_traced(region, word) || !claim(gc, region, word, shape))
		return 1;
	if (likely(shape->words <= SHMGC_BLOCK_WORDS))
		return 2 + visit_slots(tracer, region, word + 1, shape->refs);
	owe_object(gc, region, word, shape);
	return 2 + min_t(u64, shape->words / SHMGC_BLOCK_WORDS, SHMGC_TRACE_STEP_UNITS);
}

/* Cards that are owed anew during a region's turn wait for its next one. */
static void next_region(struct shmgc_tracer *tracer)
{
	struct shmgc_region *region;

	region = list_first_entry(&tracer->owing, struct shmgc_region, trace.owing);
	memcpy(tracer->blocks, region->trace.owed, sizeof(tracer->blocks));
	shmgc_shade_forgive(region);
	if (shmgc_scan_worthwhile(tracer->gc, region))
		tracer->scanning = region;
}

/* Scans the traced objects on some owed cards. Returns the cost. */
static noinline int scan_owed(struct shmgc_tracer *tracer, int budget)
{
	struct shmgc_region *region = tracer->scanning;
	u32 end = shmgc_blocks_in(region->floor), block;
	u32 next = shmgc_block_map_next(tracer->blocks, 0, end);
	struct shmgc_scan scan = SHMGC_SCAN_INIT;
	struct shmgc_gc *gc = tracer->gc;
	int cost = 1;
	u64 mask;

	while (next < end && cost < budget && tracer->depth < AHEAD && !tracer->batch_full) {
		block = next;
		tracer->blocks[block / 64] &= ~BIT_ULL(block % 64);
		next = shmgc_block_map_next(tracer->blocks, block, end);
		if (next < end)
			shmgc_scan_prefetch(region, next);

		mask = shmgc_old_words(gc, region, block);
		if (gc->trace->state == SHMGC_TRACE_MARKING)
			mask &= shmgc_traced_words(region, block);
		if (mask)
			mask &= shmgc_scan_block(gc, &scan, region, block);
		cost += 4 + visit_slots(tracer, region, block * SHMGC_BLOCK_WORDS, mask);
		tracer->scanned++;
	}
	if (next >= end)
		tracer->scanning = NULL;
	return cost;
}

static void take_back_batches(struct shmgc_tracer *tracer)
{
	unsigned int owner;

	shmgc_for_each_bit(owner, tracer->pending) {
		push_all(tracer, tracer->batches[owner].refs, tracer->batches[owner].count);
		tracer->batches[owner].count = 0;
	}
	tracer->batch_full = false;
}

/*
 * Works off some of the stack and the owed cards, until a batch is full. Returns false if it
 * could do nothing. A tracer that is @alone needs no batches.
 */
bool shmgc_shade_step(struct shmgc_tracer *tracer, bool alone)
{
	struct shmgc_shape shape = SHMGC_SHAPE_INIT;
	int budget = SHMGC_TRACE_STEP_UNITS;

	tracer->is_alone = alone;
	if (alone)
		take_back_batches(tracer);
	while (budget > 0 && !tracer->batch_full) {
		if (tracer->depth) {
			budget -= scan_top(tracer, &shape);
		} else if (tracer->scanning) {
			budget -= scan_owed(tracer, budget);
		} else if (!list_empty(&tracer->owing)) {
			next_region(tracer);
			budget -= 4;
		} else {
			break;
		}
	}
	return budget < SHMGC_TRACE_STEP_UNITS;
}
