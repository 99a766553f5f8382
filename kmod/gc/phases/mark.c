// SPDX-License-Identifier: GPL-2.0
/*
 * Following references and setting mark bits, within the regions that a worker
 * owns or has borrowed. References into other regions go into batches for their owners.
 *
 * References are stacked without a look at the mark bits, which are then fetched
 * together with the object. One that the stack has no room for gets a start bit
 * and no live bits, and is found again by that.
 */
#include "gc/heap/scan.h"
#include "gc/phases/cycle.h"
#include "gc/phases/mark.h"

/*
 * The stack holds references into regions that the worker may mark in, checked against
 * their bounds. On top of a long object's there may lie an odd word: the number
 * of the next block to scan, counted from the start of its region.
 */
#define REST(block) ((u64)(block) << 1 | 1)

/* What the inner loops need, in a form that can stay in registers. */
struct marker {
	struct shmgc_worker *worker;
	struct shmgc_gc *gc;
	struct shmgc_table regions;
	struct shmgc_table roles;
	u64 span_words;
	u64 held;
	u64 ignored;
	u64 *top;
	u64 *limit;
	u64 *ceiling; /* the inner loop stops above this */
	unsigned int objects;
};

static __always_inline struct marker marker_open(struct shmgc_worker *worker)
{
	struct shmgc_gc *gc = worker->gc;
	struct marker marker = {
		.worker = worker,
		.gc = gc,
		.regions = gc->regions,
		.roles = gc->roles,
		.span_words = gc->host.span / SHMGC_WORD_SIZE,
		.held = worker->marking.held,
		.ignored = BIT_ULL(SHMGC_ROLE_FROZEN),
		.top = worker->stack + worker->marking.depth,
		.limit = worker->stack + SHMGC_STACK_SIZE - 1, /* the last word is for a REST */
	};

	/* The two shifts are equal. Saying so lets the compiler keep just one. */
	marker.roles.shift = marker.regions.shift;
	if (!shmgc_cycle_full(gc->cycle))
		marker.ignored |= BIT_ULL(SHMGC_ROLE_NONE);
	return marker;
}

static __always_inline void marker_close(struct marker *marker)
{
	marker->worker->marking.depth = marker->top - marker->worker->stack;
}

static noinline void bad_reference(struct shmgc_worker *worker, u64 ref, u64 place)
{
	shmgc_cycle_fail(worker->gc->cycle, SHMGC_DAMAGE_REFERENCE, place, ref);
}

noinline void shmgc_mark_pass_on(struct shmgc_worker *worker, unsigned int role, u64 ref, u64 place)
{
	struct shmgc_batch *batch;

	if (role == SHMGC_ROLE_NONE)
		return bad_reference(worker, ref, place);

	batch = &worker->batches[role - 1];
	batch->refs[batch->count++] = ref;
	worker->marking.pending |= BIT_ULL(role - 1);
	worker->marking.batch_full |= batch->count >= SHMGC_BATCH_REFS;
}

/* Opens a region to marking when it is first reached. Returns whether @word is inside it. */
static noinline bool reach(struct shmgc_worker *worker, struct shmgc_region *region, u32 word)
{
	struct shmgc_scratch *scratch = scratch_of(region);

	if (scratch->bound || (region->head && region->head != region))
		return false;
	if (shmgc_cycle_full(worker->gc->cycle))
		shmgc_marks_clear(region, shmgc_region_blocks(worker->gc));
	scratch->bound = region->head ? 1 : region->top;
	return word < scratch->bound;
}

static noinline void overflow(struct shmgc_worker *worker, struct shmgc_region *region, u32 word)
{
	struct shmgc_scratch *scratch = scratch_of(region);
	struct shmgc_block *marks = shmgc_block_of(region, word);
	u16 block = word / SHMGC_BLOCK_WORDS;

	if (marks->starts & shmgc_bit_of(word))
		return;
	if (marks->live & shmgc_bit_of(word))
		return bad_reference(worker, shmgc_address_of(region, word + 1), 0);
	marks->starts |= shmgc_bit_of(word);

	if (scratch->queued) {
		scratch->grey_first = min(scratch->grey_first, block);
		scratch->grey_last = max(scratch->grey_last, block);
		return;
	}
	scratch->queued = true;
	scratch->grey_first = block;
	scratch->grey_last = block;
	shmgc_queue_push(&worker->marking.rescan, region);
}

/* @place is where @ref was found, if that is in the heap. */
static __always_inline void visit(struct marker *marker, u64 ref, u64 place)
{
	u64 address = ref - SHMGC_HEADER_SIZE;
	struct shmgc_region *region;
	unsigned int role;
	u32 word;

	if (unlikely(shmgc_words_from(marker->regions.first, ref) >= marker->span_words)) {
		if (shmgc_is_pointer(ref))
			bad_reference(marker->worker, ref, place);
		return;
	}

	role = shmgc_table_at(&marker->roles, u8, address);
	if (!(marker->held >> role & 1)) {
		if (!(marker->ignored >> role & 1))
			shmgc_mark_pass_on(marker->worker, role, ref, place);
		return;
	}

	region = shmgc_table_at(&marker->regions, struct shmgc_region *, address);
	word = shmgc_words_from(region->address, ref);
	if (unlikely(word >= scratch_of(region)->bound) && !reach(marker->worker, region, word))
		return bad_reference(marker->worker, ref, place);
	if (unlikely(marker->top >= marker->limit))
		return overflow(marker->worker, region, word);
	/* An object's children tend to lie just before it, and the rest of it lies after. */
	__builtin_prefetch(region->mem + word);
	__builtin_prefetch((void *)((unsigned long)(region->mem + word) - 64));
	__builtin_prefetch((void *)((unsigned long)(region->mem + word) + 64));
	__builtin_prefetch(shmgc_block_of(region, word));
	*marker->top++ = ref;
}

/* Visits the slots in @mask, counted from @word of @region. */
static __always_inline void visit_slots(struct marker *marker, const struct shmgc_region *region,
					u32 word, u64 mask)
{
	const u64 *slots = region->mem + word;
	unsigned int bit;

	shmgc_for_each_bit(bit, mask) {
		u64 ref = READ_ONCE(slots[bit]);

		if (ref)
			visit(marker, ref, shmgc_address_of(region, word + bit));
	}
}

static noinline bool bad_object(struct shmgc_worker *worker, struct shmgc_region *region, u32 word,
				u32 cause, u64 header)
{
	shmgc_cycle_fail(worker->gc->cycle, cause, shmgc_address_of(region, word), header);
	return false;
}

/* Makes an object live that is large, damaged, or not within one block. */
static noinline bool claim(struct shmgc_worker *worker, struct shmgc_region *region, u32 word,
			   u64 header)
{
	u64 words = shmgc_object_words(worker->gc, header);

	if (!words || (region->head ? words != region->size : words > region->top - word))
		return bad_object(worker, region, word, SHMGC_DAMAGE_HEADER, header);

	if (region->head) {
		region->blocks[0] = (struct shmgc_block){ .starts = 1, .live = 1 };
		region->live = region->top;
		return true;
	}
	shmgc_block_of(region, word)->starts |= shmgc_bit_of(word);
	return shmgc_marks_claim(region, word, words) ||
	       bad_object(worker, region, word, SHMGC_DAMAGE_OVERLAP, header);
}

static __always_inline struct shmgc_region *region_of(const struct marker *marker, u64 ref)
{
	return shmgc_table_at(&marker->regions, struct shmgc_region *, ref - SHMGC_HEADER_SIZE);
}

/* How many blocks a young cycle can skip from @address on, within one region of a large object. */
static noinline u32 count_clean_cards(const struct shmgc_gc *gc, u64 address)
{
	u32 block = shmgc_word_of(gc, address) / SHMGC_BLOCK_WORDS;

	return shmgc_block_map_next(scratch_of(shmgc_region_at(gc, address))->dirty, block,
				    shmgc_region_blocks(gc)) -
	       block;
}

/* Scans the next block of the long object at the top of the stack. */
static __always_inline void scan_rest(struct marker *marker)
{
	u64 ref = marker->top[-2], block = marker->top[-1] >> 1;
	struct shmgc_region *region = region_of(marker, ref);
	u32 word = shmgc_words_from(region->address, ref), clean = 0;
	u64 address = region->address + (block << SHMGC_CARD_SHIFT), words;
	s64 first = (s64)(block * SHMGC_BLOCK_WORDS) - (word + 1);
	struct shmgc_shape shape = SHMGC_SHAPE_INIT;

	/* The header has been checked, but may have changed since. */
	shmgc_shape_update(marker->gc, &shape, READ_ONCE(region->mem[word]));
	words = min(shape.words, (region->head ? region->size : region->top - word) - 1);
	if (!shape.layout || first >= (s64)words) {
		marker->top -= 2;
		return;
	}

	if (region->head && !shmgc_cycle_full(marker->gc->cycle))
		clean = count_clean_cards(marker->gc, address);
	marker->top[-1] = REST(block + (clean ?: 1));
	if (!clean)
		visit_slots(marker,
			    shmgc_table_at(&marker->regions, struct shmgc_region *, address),
			    shmgc_word_of(marker->gc, address),
			    shmgc_layout_window(shape.layout, first, words));
}

static __always_inline void scan_object(struct marker *marker, u64 ref)
{
	struct shmgc_region *region = region_of(marker, ref);
	struct shmgc_shape shape = SHMGC_SHAPE_INIT;
	u32 word = shmgc_words_from(region->address, ref);

	if (shmgc_block_of(region, word)->starts & shmgc_bit_of(word))
		return;
	shmgc_shape_update(marker->gc, &shape, READ_ONCE(region->mem[word]));
	if (!claim(marker->worker, region, word, shape.header))
		return;
	shmgc_count(marker->worker->collector->stats.marked_objects, 1);

	if (shape.words <= 64) {
		visit_slots(marker, region, word + 1, shape.refs);
	} else if (shape.layout->has_refs) {
		*marker->top++ = ref;
		*marker->top++ = REST(word / SHMGC_BLOCK_WORDS);
	}
}

/* Deals with whatever is at the top of the stack. Returns the cost. */
static noinline int scan_any(struct shmgc_worker *worker)
{
	struct marker marker = marker_open(worker);
	bool rest = marker.top[-1] & 1;

	if (rest)
		scan_rest(&marker);
	else
		scan_object(&marker, *--marker.top);
	marker_close(&marker);
	return rest ? 16 : 2;
}

/* Most references that leave a young region lead to old objects. */
static __always_inline bool is_ignored(const struct marker *marker, u64 ref)
{
	return shmgc_words_from(marker->roles.first, ref) < marker->span_words &&
	       marker->ignored >> shmgc_table_at(&marker->roles, u8, ref - SHMGC_HEADER_SIZE) & 1;
}

static noinline u64 *visit_far(struct marker *marker, u64 *top, u64 ref, u64 place)
{
	marker->top = top;
	visit(marker, ref, place);
	if (marker->worker->marking.batch_full)
		marker->ceiling = NULL;
	return marker->top;
}

/* Sets the bits of an object that reaches into a second block. False if it has neighbours there. */
static __always_inline bool claim_rest(struct shmgc_block *next, u64 bits)
{
	if ((next->starts | next->live) & bits)
		return false;
	next->live |= bits;
	return true;
}

/*
 * The inner loop: sound objects of under 64 words, for as long as the top of the
 * stack is in one region. Returns the budget left, or that negated if the top
 * entry is one for scan_any().
 */
static __always_inline int scan_near(struct marker *marker, struct shmgc_shape *shape, int budget)
{
	u64 *top = marker->top;
	struct shmgc_region *const region = region_of(marker, top[-1]);
	struct shmgc_block *const blocks = region->blocks;
	const u64 *const mem = region->mem;
	const u64 address = region->address, bound = scratch_of(region)->bound;
	u64 word = shmgc_words_from(address, top[-1]);

	do {
		struct shmgc_block *block = &blocks[word / SHMGC_BLOCK_WORDS];
		unsigned int shift = word % SHMGC_BLOCK_WORDS, bit;
		u64 starts = block->starts, bits, refs, ref;

		if (starts >> shift & 1) {
			top--;
			continue;
		}

		shmgc_shape_update(marker->gc, shape, READ_ONCE(mem[word]));
		bits = shape->bits << shift;
		if (unlikely(word + shape->words >= bound || ((starts | block->live) & bits) ||
			     (shift + shape->words >= SHMGC_BLOCK_WORDS &&
			      (shape->words >= 64 ||
			       !claim_rest(block + 1, shape->bits >> -shift % 64))))) {
			budget = -budget;
			break;
		}
		block->starts = starts | BIT_ULL(shift);
		block->live |= bits;
		region->live += shape->words + 1;
		marker->objects++;
		top--;

		refs = shape->refs;
		shmgc_for_each_bit(bit, refs) {
			ref = READ_ONCE(mem[word + 1 + bit]);
			if (!ref)
				continue;
			/* A prefetch here would only disturb the processor's own. */
			if (likely(shmgc_words_from(address, ref) < bound))
				*top++ = ref;
			else if (!is_ignored(marker, ref))
				top = visit_far(marker, top, ref,
						shmgc_address_of(region, word + 1 + bit));
		}
	} while (--budget && (word = shmgc_words_from(address, top[-1])) < bound &&
		 top <= marker->ceiling);

	marker->top = top;
	return budget;
}

/* Scans from the stack until it is empty or deeper than @deepest. Returns the budget left. */
int shmgc_mark_drain(struct shmgc_worker *worker, int budget, u32 deepest)
{
	struct marker marker = marker_open(worker);
	struct shmgc_shape shape = SHMGC_SHAPE_INIT;

	/* Below the ceiling there is room for all that one object can add. */
	marker.ceiling = worker->stack + min_t(u32, deepest, SHMGC_STACK_SIZE - 65);
	if (marker.top > marker.ceiling || (marker.top[-1] & 1))
		return budget - scan_any(worker);

	while (budget > 0 && shmgc_is_pointer(marker.top[-1]) && marker.top <= marker.ceiling)
		budget = scan_near(&marker, &shape, budget);
	marker_close(&marker);
	shmgc_count(worker->collector->stats.marked_objects, marker.objects);
	return budget < 0 ? -budget - scan_any(worker) : budget;
}

void shmgc_mark_refs(struct shmgc_worker *worker, const u64 *refs, unsigned int count,
		     unsigned int stride)
{
	struct marker marker = marker_open(worker);

	for (; count; count--, refs += stride)
		visit(&marker, READ_ONCE(*refs), 0);
	marker_close(&marker);
}

/* Visits the slots in @mask, which lie in @block. */
void shmgc_mark_slots(struct shmgc_worker *worker, const struct shmgc_region *region, u32 block,
		      u64 mask)
{
	struct marker marker = marker_open(worker);

	visit_slots(&marker, region, block * SHMGC_BLOCK_WORDS, mask);
	marker_close(&marker);
}

/* Refills the empty stack with objects that it had no room for. */
void shmgc_mark_rescan(struct shmgc_worker *worker)
{
	struct shmgc_marking *marking = &worker->marking;
	struct shmgc_region *region = marking->rescan.first;
	struct shmgc_scratch *scratch = scratch_of(region);
	unsigned int bit;
	u64 greys;

	shmgc_count(worker->collector->stats.rescans, 1);
	for (; scratch->grey_first <= scratch->grey_last; scratch->grey_first++) {
		struct shmgc_block *block = &region->blocks[scratch->grey_first];

		if (marking->depth > SHMGC_STACK_SIZE / 4)
			return;
		greys = block->starts & ~block->live;
		block->starts &= ~greys;
		shmgc_for_each_bit(bit, greys)
			worker->stack[marking->depth++] =
				shmgc_address_of(region,
						 scratch->grey_first * SHMGC_BLOCK_WORDS + bit + 1);
	}
	scratch->queued = false;
	shmgc_queue_pop(&marking->rescan);
}
