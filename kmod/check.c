// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's half of the checking mode.
 *
 * A checking client has its objects unmapped at each leave. So its faults show
 * which pages a section touches, and which are touched outside one. The library
 * decides what is a misuse; a client that lies here only misleads itself.
 */
#include <linux/uaccess.h>

#include "pin.h"

#define COPIES_MAX 1024
#define ENTRIES_PER_CALL 16
#define CARD_SIZE BIT(SHMGC_CARD_SHIFT)
#define CARD_WORDS (CARD_SIZE / SHMGC_WORD_SIZE)

/**
 * struct page_copy - a page as a section first saw it
 * @link: in the client's list
 * @address: the page's
 * @cycles: how many had started; a later one moves objects and cleans cards
 * @solitude: what solitude() gave
 * @compared: bytes that have been dealt with
 * @words: the contents
 */
struct page_copy {
	struct list_head link;
	u64 address;
	u64 cycles;
	u64 solitude;
	unsigned int compared;
	u64 *words;
};

/* 0 if there is another writer. Two equal non-zero results mean that none came in between. */
static u64 solitude(struct shmgc_client *client)
{
	struct shmgc_heap *heap = client->heap;
	struct shmgc_mutator *other;

	lockdep_assert_held(&heap->gc.lock);

	list_for_each_entry(other, &heap->gc.mutators, link) {
		if (other != &client->mutator && !other->read_only)
			return 0;
	}
	return heap->writers_joined;
}

static const u64 *words_at(struct shmgc_gc *gc, u64 address)
{
	struct shmgc_region *region = shmgc_region_at(gc, address);

	return region ? region->mem + shmgc_word_of(gc, address) : NULL;
}

static struct page_copy *new_copy(struct shmgc_client *client)
{
	struct page_copy *copy = shmgc_account_alloc(&client->account, sizeof(*copy));

	if (IS_ERR(copy))
		return NULL;
	copy->words = shmgc_account_alloc(&client->account, PAGE_SIZE);
	if (!IS_ERR(copy->words))
		return copy;
	shmgc_account_free(&client->account, copy, sizeof(*copy));
	return NULL;
}

static void free_copy(struct shmgc_client *client, struct page_copy *copy)
{
	if (!copy)
		return;
	shmgc_account_free(&client->account, copy->words, PAGE_SIZE);
	shmgc_account_free(&client->account, copy, sizeof(*copy));
}

/* Returns whether it has kept @copy. */
static bool record_locked(struct shmgc_client *client, u64 address, struct page_copy *copy)
{
	struct shmgc_gc *gc = &client->heap->gc;
	const u64 *words = words_at(gc, address);
	struct page_copy *earlier;
	unsigned int i;

	if (!words || client->nr_copies >= COPIES_MAX)
		return false;
	list_for_each_entry(earlier, &client->copies, link) {
		if (earlier->address == address && earlier->cycles == gc->stop.started)
			return false;
	}

	copy->address = address;
	copy->cycles = gc->stop.started;
	copy->solitude = solitude(client);
	for (i = 0; i < PAGE_SIZE / SHMGC_WORD_SIZE; i++)
		copy->words[i] = READ_ONCE(words[i]);
	list_add(&copy->link, &client->copies);
	WRITE_ONCE(client->nr_copies, client->nr_copies + 1);
	return true;
}

/* Without memory for a copy, the page just goes unchecked. */
static int record(struct shmgc_client *client, u64 address)
{
	struct shmgc_gc *gc = &client->heap->gc;
	struct page_copy *copy;
	int err;

	if (READ_ONCE(client->mutator.read_only) || READ_ONCE(client->nr_copies) >= COPIES_MAX)
		return 0;
	copy = new_copy(client);
	if (!copy)
		return 0;
	err = shmgc_gate_enter(gc);
	if (!err) {
		if (record_locked(client, address, copy))
			copy = NULL;
		shmgc_gate_leave(gc);
	}
	free_copy(client, copy);
	return err;
}

/* Called without fault_lock. Returns 0 if the fault may go on. */
vm_fault_t shmgc_check_fault(struct shmgc_client *client, struct vm_fault *vmf)
{
	u64 address = vmf->address & PAGE_MASK;

	/* A debugger may look at any time. */
	if (address - client->heap->gc.base >= client->heap->gc.span ||
	    (vmf->flags & FAULT_FLAG_REMOTE) || READ_ONCE(client->detached))
		return 0;

	if (!shmgc_thread_in_section(client))
		return shmgc_pin_is_in_page(client, address) ? 0 : VM_FAULT_SIGSEGV;
	/* Only a fatal signal ends the wait for the gate. */
	return record(client, address) ? VM_FAULT_SIGBUS : 0;
}

/* Compares the copy's next card, and returns whether @entry is worth reporting. */
static bool compare_card(struct shmgc_gc *gc, struct page_copy *copy, bool alone,
			 struct shmgc_check_entry *entry)
{
	const u64 *before = copy->words + copy->compared / SHMGC_WORD_SIZE;
	u64 address = copy->address + copy->compared, changed = 0;
	const u64 *now = words_at(gc, address);
	unsigned int i;

	BUILD_BUG_ON(sizeof(entry->words) * BITS_PER_BYTE != CARD_WORDS);

	copy->compared += CARD_SIZE;
	for (i = 0; now && i < CARD_WORDS; i++) {
		u64 word = READ_ONCE(now[i]);

		/* Zeroes are what the kernel writes when it lends a buffer. */
		if (word && word != before[i])
			changed |= BIT_ULL(i);
	}
	smp_rmb(); /* Pairs with the release of a store, which comes after its card. */
	if (!changed || (!alone && READ_ONCE(*shmgc_cards_at(gc, address))))
		return false;

	*entry = (struct shmgc_check_entry){ address, changed, alone ? SHMGC_CHECK_ALONE : 0 };
	return true;
}

/* Goes on with the first copy, and returns it if it has come off the list. */
static struct page_copy *compare_locked(struct shmgc_client *client,
					struct shmgc_check_entry *entries, u32 *count, u32 room)
{
	struct page_copy *copy = list_first_entry_or_null(&client->copies, typeof(*copy), link);
	struct shmgc_gc *gc = &client->heap->gc;

	if (!copy)
		return NULL;
	if (copy->cycles == gc->stop.started) {
		bool alone = copy->solitude && copy->solitude == solitude(client);

		while (copy->compared < PAGE_SIZE && *count < room)
			*count += compare_card(gc, copy, alone, &entries[*count]);
		if (copy->compared < PAGE_SIZE)
			return NULL;
	}
	list_del(&copy->link);
	WRITE_ONCE(client->nr_copies, client->nr_copies - 1);
	return copy;
}

int shmgc_ioctl_check(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_check_entry entries[ENTRIES_PER_CALL];
	struct shmgc_gc *gc = &client->heap->gc;
	struct shmgc_ioc_check *arg = call->arg;
	u32 room = min_t(u32, arg->count, ENTRIES_PER_CALL), count = 0, turn;

	if (!client->mutator.checking || arg->reserved)
		return -EINVAL;

	shmgc_mapping_zap(client, gc->base, gc->span);

	/* Bounded, since other threads can add copies meanwhile. */
	for (turn = 0; turn < COPIES_MAX && count < room; turn++) {
		struct page_copy *finished;
		int err = shmgc_gate_enter(gc);

		if (err && !count)
			return err;
		if (err)
			break;
		finished = compare_locked(client, entries, &count, room);
		shmgc_gate_leave(gc);
		if (!finished)
			break;
		free_copy(client, finished);
		cond_resched();
	}

	arg->count = count;
	if (copy_to_user(u64_to_user_ptr(arg->entries), entries, count * sizeof(*entries)))
		return -EFAULT;
	return 0;
}

void shmgc_check_free_all(struct shmgc_client *client)
{
	struct page_copy *copy, *next;

	list_for_each_entry_safe(copy, next, &client->copies, link)
		free_copy(client, copy);
}
