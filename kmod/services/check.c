// SPDX-License-Identifier: GPL-2.0
#include <linux/hashtable.h>
#include <linux/uaccess.h>

#include "services/check.h"
#include "services/pin.h"
#include "services/thread.h"

#define COPIES_MAX 1024
#define BUCKET_BITS 6
#define ENTRIES_PER_CALL 16
#define CARD_SIZE BIT(SHMGC_CARD_SHIFT)
#define CARD_WORDS (CARD_SIZE / SHMGC_WORD_SIZE)

/**
 * struct page_copy - a page as a section first saw it
 * @link: in the client's list
 * @node: in the heap's table
 * @client: whose it is
 * @address: the page's
 * @cycles: how many there had been; a later one moves objects and cleans cards
 * @sole_writer: what shmgc_mutator_sole_writer() gave
 * @shared: another client has had the page open too
 * @compared: bytes that have been dealt with
 * @words: the contents
 * @headers: for each card, a bit for each of its words that was an object's header
 */
struct page_copy {
	struct list_head link;
	struct hlist_node node;
	struct shmgc_client *client;
	u64 address;
	u64 cycles;
	u64 sole_writer;
	bool shared;
	unsigned int compared;
	u64 *words;
	u64 headers[PAGE_SIZE / CARD_SIZE];
};

/* A client's struct page_copy. They change behind the gate. */
struct copies {
	struct list_head list;
	unsigned int count;
};

/* All those of a heap, by page. They change behind the gate too. */
struct open_pages {
	DECLARE_HASHTABLE(table, BUCKET_BITS);
};

static struct open_pages *open_pages_of(struct shmgc_heap *heap)
{
	return shmgc_heap_state(heap, &shmgc_check_service);
}

static struct copies *copies_of(struct shmgc_client *client)
{
	return shmgc_client_state(client, &shmgc_check_service);
}

static const u64 *words_at(struct shmgc_gc *gc, u64 address)
{
	struct shmgc_extent extent;

	return shmgc_gc_memory_at(gc, address, &extent) ?
		       extent.memory + (address - extent.address) :
		       NULL;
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

/* Most words cannot be headers, and need no search. */
static bool is_header(struct shmgc_gc *gc, u64 address, u64 word)
{
	u64 type = word & SHMGC_TYPE_MASK;

	return type && word == SHMGC_HEADER(type, word >> SHMGC_LENGTH_SHIFT) &&
	       shmgc_gc_is_object(gc, address + SHMGC_HEADER_SIZE);
}

/* Returns whether it has kept @copy, which may be NULL. */
static bool record_locked(struct shmgc_client *client, u64 address, struct page_copy *copy)
{
	struct open_pages *open = open_pages_of(client->heap);
	struct shmgc_gc *gc = client->heap->gc;
	const u64 *words = words_at(gc, address);
	struct page_copy *earlier;
	unsigned int i;

	if (!copy || !words || copies_of(client)->count >= COPIES_MAX) {
		shmgc_mutator_unwatch(client->mutator);
		return false;
	}
	hash_for_each_possible(open->table, earlier, node, address >> PAGE_SHIFT) {
		cond_resched();
		if (earlier->address != address)
			continue;
		if (earlier->client != client) {
			earlier->shared = true;
			copy->shared = true;
		} else if (earlier->cycles == shmgc_gc_cycles(gc)) {
			return false;
		}
	}

	copy->client = client;
	copy->address = address;
	copy->cycles = shmgc_gc_cycles(gc);
	copy->sole_writer = shmgc_mutator_sole_writer(client->mutator);
	for (i = 0; i < PAGE_SIZE / SHMGC_WORD_SIZE; i++) {
		copy->words[i] = READ_ONCE(words[i]);
		/* A stale word may have become another header since it was read. */
		if (is_header(gc, address + i * SHMGC_WORD_SIZE, copy->words[i]) &&
		    READ_ONCE(words[i]) == copy->words[i])
			copy->headers[i / CARD_WORDS] |= BIT_ULL(i % CARD_WORDS);
	}
	list_add(&copy->link, &copies_of(client)->list);
	hash_add(open->table, &copy->node, address >> PAGE_SHIFT);
	WRITE_ONCE(copies_of(client)->count, copies_of(client)->count + 1);
	return true;
}

/* Without memory for a copy, the page just goes unchecked. */
static int record(struct shmgc_client *client, u64 address)
{
	struct shmgc_gc *gc = client->heap->gc;
	struct page_copy *copy = NULL;
	int err;

	if (shmgc_mutator_is_read_only(client->mutator))
		return 0;
	if (READ_ONCE(copies_of(client)->count) < COPIES_MAX)
		copy = new_copy(client);
	err = shmgc_gate_enter(gc);
	if (!err) {
		if (record_locked(client, address, copy))
			copy = NULL;
		shmgc_gate_leave(gc);
	}
	free_copy(client, copy);
	return err;
}

/*
 * The calling thread touches the page of objects at @address. Returns 0 if it may, -EACCES
 * if that is a misuse, or -EINTR if it has been killed. Called without fault_lock.
 */
int shmgc_check_access(struct shmgc_client *client, u64 address)
{
	if (!shmgc_thread_claims_section(client))
		return shmgc_pin_is_in_page(client, address) ? 0 : -EACCES;
	return record(client, address);
}

/* Pages are about to be opened without copies, as for a debugger. Returns 0 or -EINTR. */
int shmgc_check_unwatch(struct shmgc_client *client)
{
	int err = shmgc_gate_enter(client->heap->gc);

	if (err)
		return err;
	shmgc_mutator_unwatch(client->mutator);
	shmgc_gate_leave(client->heap->gc);
	return 0;
}

/* Compares the copy's next card, and returns whether @entry is worth reporting. */
static bool compare_card(struct shmgc_gc *gc, struct page_copy *copy, bool alone,
			 struct shmgc_check_entry *entry)
{
	const u64 *before = copy->words + copy->compared / SHMGC_WORD_SIZE;
	u64 address = copy->address + copy->compared, changed = 0, overwritten = 0;
	u64 headers = copy->headers[copy->compared / CARD_SIZE];
	u32 flags = alone ? SHMGC_CHECK_ALONE : 0;
	const u64 *now = words_at(gc, address);
	unsigned int i;

	BUILD_BUG_ON(sizeof(entry->words) * BITS_PER_BYTE != CARD_WORDS);

	copy->compared += CARD_SIZE;
	for (i = 0; now && i < CARD_WORDS; i++) {
		u64 word = READ_ONCE(now[i]);

		if (word == before[i])
			continue;
		overwritten |= headers & BIT_ULL(i);
		/* Zeroes are what the kernel writes when it lends a buffer. */
		if (word)
			changed |= BIT_ULL(i);
	}
	if (overwritten) {
		*entry = (struct shmgc_check_entry){ address, overwritten,
						     flags | SHMGC_CHECK_HEADER };
		return true;
	}
	smp_rmb(); /* Pairs with the release of a store, which comes after its card. */
	if (!changed || (!alone && shmgc_gc_card_is_dirty(gc, address)))
		return false;

	*entry = (struct shmgc_check_entry){ address, changed, flags };
	return true;
}

/* Goes on with the first copy, and returns it if it has come off the list. */
static struct page_copy *compare_locked(struct shmgc_client *client,
					struct shmgc_check_entry *entries, u32 *count, u32 room)
{
	struct page_copy *copy = list_first_entry_or_null(&copies_of(client)->list, typeof(*copy),
							  link);
	struct shmgc_gc *gc = client->heap->gc;

	if (!copy)
		return NULL;
	if (copy->cycles == shmgc_gc_cycles(gc)) {
		bool alone = !copy->shared && copy->sole_writer &&
			     copy->sole_writer == shmgc_mutator_sole_writer(client->mutator);

		while (copy->compared < PAGE_SIZE && *count < room)
			*count += compare_card(gc, copy, alone, &entries[*count]);
		if (copy->compared < PAGE_SIZE)
			return NULL;
	}
	list_del(&copy->link);
	hash_del(&copy->node);
	WRITE_ONCE(copies_of(client)->count, copies_of(client)->count - 1);
	return copy;
}

int shmgc_ioctl_check(struct shmgc_client *client, void *data)
{
	struct shmgc_check_entry entries[ENTRIES_PER_CALL];
	struct shmgc_gc *gc = client->heap->gc;
	struct shmgc_ioc_check *arg = data;
	u32 room = min_t(u32, arg->count, ENTRIES_PER_CALL), count = 0, turn;

	if (!client->checking || arg->reserved)
		return -EINVAL;

	shmgc_view_zap(&client->view, client->heap->layout.data, client->heap->span);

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

static int init_client(struct shmgc_client *client)
{
	INIT_LIST_HEAD(&copies_of(client)->list);
	return 0;
}

/* On shmgcd the library protects the pages, and a fork inherits what that has left open. */
static int clone_client(struct shmgc_client *clone, struct shmgc_client *parent)
{
	int err;

	if (!clone->checking)
		return 0;
	err = shmgc_gate_enter(clone->heap->gc);
	if (err)
		return err;
	if (shmgc_mutator_writes_unwatched(parent->mutator))
		shmgc_mutator_unwatch(clone->mutator);
	shmgc_gate_leave(clone->heap->gc);
	return 0;
}

static void destroy_client(struct shmgc_client *client)
{
	struct page_copy *copy, *next;

	if (list_empty(&copies_of(client)->list))
		return;
	shmgc_gate_enter_nofail(client->heap->gc);
	list_for_each_entry(copy, &copies_of(client)->list, link)
		hash_del(&copy->node);
	shmgc_gate_leave(client->heap->gc);
	list_for_each_entry_safe(copy, next, &copies_of(client)->list, link)
		free_copy(client, copy);
}

struct shmgc_service shmgc_check_service = {
	.heap_size = sizeof(struct open_pages),
	.client_size = sizeof(struct copies),
	.init_client = init_client,
	.clone = clone_client,
	.destroy_client = destroy_client,
};
