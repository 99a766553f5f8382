// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/pages.h"
#include "image/mark.h"

#define PREFETCH_DISTANCE 16

static int fail_damaged(uint32_t cause, uint64_t address, uint64_t value)
{
	return shmgc__fail(EUCLEAN, "the heap is damaged: %s (%#lx at %#lx); see 'shmgc verify'",
			   shmgc_damage_text(cause), value, address);
}

static size_t table_size(const struct marks *marks)
{
	return (marks->block_count + 1) * sizeof(*marks->blocks);
}

int shmgc__marks_init(struct marks *marks, const shmgc_capture *capture)
{
	const struct shmgc_damage *damage = &capture->damage;

	*marks = (struct marks){
		.capture = capture,
		.block_count = (capture->count << capture->region_shift) / BLOCK_WORDS,
	};
	if (damage->cause)
		return fail_damaged(damage->cause, damage->address, damage->value);
	marks->blocks = shmgc__pages_alloc(table_size(marks));
	if (!marks->blocks)
		return shmgc__fail_no_memory();
	madvise(marks->blocks, table_size(marks), MADV_HUGEPAGE);
	for (uint64_t i = 0; i < marks->block_count; i++)
		marks->blocks[i].starts = starts_at(capture, i * BLOCK_WORDS);
	return 0;
}

void shmgc__marks_free(struct marks *marks)
{
	shmgc__pages_free(marks->blocks, table_size(marks));
	free(marks->stack);
}

static int grow_stack(struct marks *marks)
{
	size_t capacity = 2 * marks->capacity + 1024;
	uint64_t *stack = reallocarray(marks->stack, capacity, sizeof(*stack));

	if (!stack)
		return shmgc__fail_no_memory();
	marks->stack = stack;
	marks->capacity = capacity;
	return 0;
}

/* Marks the header at @position, which is a start. The rest is marked when it is scanned. */
static inline int push(struct marks *marks, uint64_t position)
{
	if (is_marked(marks, position))
		return 0;
	if (unlikely(marks->depth == marks->capacity) && grow_stack(marks))
		return -1;
	marks->blocks[position / BLOCK_WORDS].live |= 1ULL << position % BLOCK_WORDS;
	marks->stack[marks->depth++] = position;
	return 0;
}

/* Marks the words from @first up to @end. Returns false if an object starts among them. */
static inline bool mark_payload(struct marks *marks, uint64_t first, uint64_t end)
{
	for (uint64_t next; first < end; first = next) {
		uint64_t bits = ~0ULL << first % BLOCK_WORDS;

		next = (first | (BLOCK_WORDS - 1)) + 1;
		if (end < next)
			bits &= (1ULL << end % BLOCK_WORDS) - 1;
		if (unlikely(marks->blocks[first / BLOCK_WORDS].starts & bits))
			return false;
		marks->blocks[first / BLOCK_WORDS].live |= bits;
	}
	return true;
}

static bool is_young(const shmgc_capture *capture, uint64_t position)
{
	return word_in_region(capture, position) * WORD_SIZE >= region_at(capture, position)->young;
}

static bool has_missed_barrier(const shmgc_capture *capture, uint64_t slot, uint64_t target)
{
	uint64_t block = word_in_region(capture, slot) / BLOCK_WORDS;

	return is_young(capture, target) && !is_young(capture, slot) &&
	       !(region_at(capture, slot)->dirty[block / 64] >> block % 64 & 1);
}

static int fail_at_slot(const shmgc_capture *capture, uint32_t cause, uint64_t slot)
{
	return fail_damaged(cause, address_of(capture, slot), capture->words[slot]);
}

static __always_inline int follow(struct marks *marks, struct edge edge)
{
	if (unlikely(
		    !(marks->blocks[edge.target / BLOCK_WORDS].starts >> edge.target % BLOCK_WORDS &
		      1)))
		return fail_at_slot(marks->capture, SHMGC_DAMAGE_REFERENCE, edge.slot);
	if (unlikely(marks->checks_cards) &&
	    has_missed_barrier(marks->capture, edge.slot, edge.target))
		return fail_at_slot(marks->capture, SHMGC_DAMAGE_CARD, edge.slot);
	return push(marks, edge.target);
}

static inline int follow_soon(struct marks *marks, uint64_t slot)
{
	uint64_t ref = marks->capture->words[slot], target;

	if (!is_pointer(ref))
		return 0;
	target = header_position(marks->capture, ref);
	if (unlikely(target == NO_POSITION))
		return fail_at_slot(marks->capture, SHMGC_DAMAGE_REFERENCE, slot);
	__builtin_prefetch(&marks->blocks[target / BLOCK_WORDS]);
	if (queue_is_full(&marks->slots) && follow(marks, queue_take(&marks->slots)))
		return -1;
	queue_put(&marks->slots, (struct edge){ slot, target });
	return 0;
}

static inline int scan(struct marks *marks, uint64_t position)
{
	const shmgc_capture *capture = marks->capture;
	uint64_t header = capture->words[position], words, slot;
	const struct shape *shape = shape_at(capture, position, &words);
	struct slots slots;

	if (unlikely(!shape || !mark_payload(marks, position + 1, position + words)))
		return fail_damaged(shape ? SHMGC_DAMAGE_OVERLAP : SHMGC_DAMAGE_HEADER,
				    address_of(capture, position), header);
	marks->objects++;
	for (slots = slots_of(shape, header); !shape->is_weak && (slot = next_slot(&slots));) {
		if (follow_soon(marks, position + slot))
			return -1;
	}
	return 0;
}

/* Objects wait in a short queue between the stack and their scan, while they are prefetched. */
static int drain(struct marks *marks)
{
	uint64_t queue[PREFETCH_DISTANCE];
	size_t head = 0, tail = 0;

	for (;;) {
		while (marks->depth && tail - head < PREFETCH_DISTANCE) {
			uint64_t position = marks->stack[--marks->depth];

			__builtin_prefetch(&marks->capture->words[position]);
			__builtin_prefetch(&marks->capture->words[position] + CACHE_LINE_WORDS);
			queue[tail++ % PREFETCH_DISTANCE] = position;
		}
		if (head == tail && queue_is_empty(&marks->slots))
			return 0;
		if (head == tail ? follow(marks, queue_take(&marks->slots)) :
				   scan(marks, queue[head++ % PREFETCH_DISTANCE]))
			return -1;
	}
}

int shmgc__mark(struct marks *marks, uint64_t ref)
{
	uint64_t position = header_position(marks->capture, ref);

	if (!is_pointer(ref))
		return 0;
	if (!is_start(marks->capture, position))
		return fail_damaged(SHMGC_DAMAGE_REFERENCE, 0, ref);
	if (push(marks, position))
		return -1;
	return drain(marks);
}

uint64_t shmgc__marks_count(struct marks *marks)
{
	uint64_t words = 0;

	for (uint64_t i = 0; i < marks->block_count; i++) {
		marks->blocks[i].before = words;
		words += count_bits(marks->blocks[i].live);
	}
	return words;
}

int shmgc_capture_verify(const shmgc_capture *capture)
{
	const struct shmgc_capture_entry *entry = NULL;
	struct marks marks;
	int err;

	if (!capture)
		return shmgc__keep_failure("capture");
	err = shmgc__marks_init(&marks, capture);
	marks.checks_cards = true;
	while (!err && (entry = shmgc_capture_next(capture, entry)))
		err = shmgc__mark(&marks, entry->ref);
	shmgc__marks_free(&marks);
	return err;
}
