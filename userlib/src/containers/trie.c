// SPDX-License-Identifier: MIT
#include "trie.h"

#define TRIE_WIDTH (1U << TRIE_BITS)
#define ALL_PRESENT ((1U << TRIE_WIDTH) - 1)

_Static_assert(offsetof(struct cache_node, ages) == offsetof(struct cache_entry, ages),
	       "ages_of() takes both");

/* What a slot holds, or is to hold. */
struct child {
	void *ref;
	bool branch;
};

/* One change: @added takes the place of @removed, and either may be NULL. */
struct edit {
	shmgc_thread *t;
	bool aged;
	uint32_t hash;
	struct entry *added;
	const struct entry *removed;
};

static void **slots_of(bool aged, const struct node *node)
{
	return aged ? ((struct cache_node *)node)->slots : ((struct map_node *)node)->slots;
}

/* The key's bytes follow this. */
static struct entry_key *head_of(bool aged, const struct entry *entry)
{
	return aged ? &((struct cache_entry *)entry)->head : &((struct map_entry *)entry)->head;
}

static unsigned int digit_at(uint32_t hash, unsigned int level)
{
	return hash >> (32 - TRIE_BITS * (level + 1)) & (TRIE_WIDTH - 1);
}

/* In a full node the address does not depend on the bitmap, so both are fetched at once. */
static unsigned int slot_for(const struct node *node, unsigned int digit)
{
	if (node->present == ALL_PRESENT)
		return digit;
	return __builtin_popcount(node->present & ((1U << digit) - 1));
}

static struct child child_at(bool aged, const struct node *node, unsigned int digit)
{
	if (!node || !(node->present >> digit & 1))
		return (struct child){ NULL, false };
	return (struct child){ slots_of(aged, node)[slot_for(node, digit)],
			       node->branches >> digit & 1 };
}

struct entry *shmgc__entry_new(shmgc_thread *t, bool aged, const struct shmgc_key *key,
			       uint32_t hash, shmgc_value value)
{
	size_t size;
	const void *data = key_data(key, &size);
	struct entry *entry = form_new(t, aged ? FORM_CACHE_ENTRY : FORM_MAP_ENTRY, size);

	if (!entry)
		return NULL;
	*head_of(aged, entry) = (struct entry_key){ hash, key->kind };
	memcpy(head_of(aged, entry) + 1, data, size);
	shmgc_store(t, &entry->value, value);
	return entry;
}

struct shmgc_key shmgc__entry_key(bool aged, const struct entry *entry)
{
	const struct entry_key *head = head_of(aged, entry);
	int64_t number;

	if (head->kind != SHMGC_VALUE_INT)
		return (struct shmgc_key){ head->kind, head + 1, shmgc_length(entry), 0 };
	memcpy(&number, head + 1, sizeof(number));
	return shmgc_key_int(number);
}

static bool has_key(bool aged, const struct entry *entry, const struct shmgc_key *key,
		    uint32_t hash)
{
	const struct entry_key *head = head_of(aged, entry);
	size_t size;
	const void *data = key_data(key, &size);

	return head->hash == hash && head->kind == key->kind && shmgc_length(entry) == size &&
	       !memcmp(head + 1, data, size);
}

struct entry *shmgc__trie_find(const struct trie *trie, const struct shmgc_key *key, uint32_t hash)
{
	const struct node *node = trie->root;
	bool aged = trie->aged;

	for (unsigned int level = 0; level < TRIE_LEVELS; level++) {
		struct child child = child_at(aged, node, digit_at(hash, level));

		if (!child.branch)
			return child.ref && has_key(aged, child.ref, key, hash) ? child.ref : NULL;
		node = child.ref;
	}
	for (size_t i = 0; i < shmgc_length(node); i++)
		if (has_key(aged, slots_of(aged, node)[i], key, hash))
			return slots_of(aged, node)[i];
	return NULL;
}

static void lower_ages(struct ages *ages, const struct ages *other)
{
	if (other->written < ages->written)
		ages->written = other->written;
	if (other->expires < ages->expires)
		ages->expires = other->expires;
}

/* Sets the ages of @node, which is @old after the edit. The children are read only if need be. */
static void update_ages(const struct edit *edit, struct node *node, const struct node *old)
{
	const struct ages *gone = edit->removed ? ages_of(edit->removed) : NULL;
	struct ages ages = { UINT64_MAX, SHMGC_FOREVER };

	if (old && (!gone ||
		    (gone->written != ages_of(old)->written &&
		     (gone->expires != ages_of(old)->expires || gone->expires == SHMGC_FOREVER)))) {
		ages = *ages_of(old);
		if (edit->added)
			lower_ages(&ages, ages_of(edit->added));
	} else {
		for (size_t i = 0; i < shmgc_length(node); i++)
			lower_ages(&ages, ages_of(slots_of(true, node)[i]));
	}
	*ages_of(node) = ages;
}

static struct node *node_new(const struct edit *edit, size_t length)
{
	return form_new(edit->t, edit->aged ? FORM_CACHE_NODE : FORM_MAP_NODE, length);
}

/* A copy of @old in which @ref, unless it is NULL, takes the place of @removed slots at @at. */
static struct node *splice_node(const struct edit *edit, const struct node *old, size_t at,
				bool removed, void *ref)
{
	size_t length = old ? shmgc_length(old) : 0;
	struct node *node = node_new(edit, length - removed + !!ref);
	void **from, **to;

	if (!node)
		return NULL;
	to = slots_of(edit->aged, node);
	if (old) {
		*node = *old;
		from = slots_of(edit->aged, old);
		if (removed && ref) {
			shmgc_copy_refs(edit->t, to, from, length);
		} else {
			shmgc_copy_refs(edit->t, to, from, at);
			shmgc_copy_refs(edit->t, to + at + !!ref, from + at + removed,
					length - at - removed);
		}
	}
	if (ref)
		shmgc_store(edit->t, &to[at], ref);
	return node;
}

/* @old, which may be NULL, with another child or none. It changes in place if it is unpublished. */
static struct node *with_child(const struct edit *edit, struct node *old, bool published,
			       unsigned int digit, struct child child)
{
	unsigned int at = old ? slot_for(old, digit) : 0, bit = 1U << digit;
	bool had = old && (old->present & bit);
	struct node *node = old;

	if (had && child.ref && !published)
		shmgc_store(edit->t, &slots_of(edit->aged, node)[at], child.ref);
	else
		node = splice_node(edit, old, at, had, child.ref);
	if (!node)
		return NULL;
	node->present = (node->present & ~bit) | (child.ref ? bit : 0);
	node->branches = (node->branches & ~bit) | (child.branch ? bit : 0);
	return node;
}

static struct node *edit_collisions(const struct edit *edit, const struct node *old)
{
	size_t at = 0;

	while (at < shmgc_length(old) && slots_of(edit->aged, old)[at] != edit->removed)
		at++;
	return splice_node(edit, old, at, edit->removed, edit->added);
}

/* A node at @level for @other and the entry that is being added. */
static struct node *pair_up(const struct edit *edit, struct entry *other, unsigned int level)
{
	uint32_t hash = head_of(edit->aged, other)->hash;
	unsigned int mine = 0, theirs = 0;
	void *refs[2] = { other, edit->added };
	bool branch = false;
	struct node *node;

	if (level < TRIE_LEVELS) {
		mine = 1U << digit_at(edit->hash, level);
		theirs = 1U << digit_at(hash, level);
		branch = mine == theirs;
	}
	if (branch) {
		refs[0] = pair_up(edit, other, level + 1);
	} else if (mine < theirs) {
		refs[0] = edit->added;
		refs[1] = other;
	}
	node = refs[0] ? node_new(edit, 2 - branch) : NULL;
	if (!node)
		return NULL;
	node->present = mine | theirs;
	node->branches = branch ? mine : 0;
	shmgc_copy_refs(edit->t, slots_of(edit->aged, node), refs, 2 - branch);
	if (edit->aged)
		update_ages(edit, node, NULL);
	return node;
}

/* A node that is left with one entry gives way to it. */
static struct child as_child(bool aged, struct node *node)
{
	if (node && shmgc_length(node) == 1 && !node->branches)
		return (struct child){ slots_of(aged, node)[0], false };
	return (struct child){ node, true };
}

/* Nodes keep their places, so @old is published only if it is @twin, the one published here. */
static struct node *edit_node(const struct edit *edit, struct node *old, const struct node *twin,
			      unsigned int level)
{
	struct node *node;

	if (level == TRIE_LEVELS) {
		node = edit_collisions(edit, old);
	} else {
		unsigned int digit = digit_at(edit->hash, level);
		struct child child = child_at(edit->aged, old, digit), other = child;

		if (child.branch) {
			if (twin != old)
				other = child_at(edit->aged, twin, digit);
			node = edit_node(edit, child.ref, other.branch ? other.ref : NULL,
					 level + 1);
			child = as_child(edit->aged, node);
		} else if (child.ref && child.ref != edit->removed) {
			child = (struct child){ pair_up(edit, child.ref, level + 1), true };
		} else {
			child.ref = edit->added;
		}
		if (child.branch && !child.ref)
			return NULL;
		node = with_child(edit, old, old == twin, digit, child);
	}
	if (node && edit->aged)
		update_ages(edit, node, old);
	return node;
}

static int edit_trie(shmgc_thread *t, struct trie *trie, struct entry *added,
		     const struct entry *removed)
{
	struct edit edit = { t, trie->aged, head_of(trie->aged, added ?: removed)->hash, added,
			     removed };
	struct node *root = edit_node(&edit, trie->root, trie->published, 0);

	if (!root)
		return -1;
	trie->root = root->present ? root : NULL;
	return 0;
}

int shmgc__trie_put(shmgc_thread *t, struct trie *trie, struct entry *entry,
		    const struct entry *old)
{
	return edit_trie(t, trie, entry, old);
}

int shmgc__trie_remove(shmgc_thread *t, struct trie *trie, const struct entry *entry)
{
	return edit_trie(t, trie, NULL, entry);
}

/* A cursor is a hash, and below it a place among the entries that have that hash. */
static struct entry *next_under(bool aged, const struct node *node, unsigned int level,
				uint64_t from, uint64_t *found)
{
	uint32_t place = from;

	if (level == TRIE_LEVELS) {
		if (place >= shmgc_length(node))
			return NULL;
		*found = (uint64_t)head_of(aged, slots_of(aged, node)[place])->hash << 32 | place;
		return slots_of(aged, node)[place];
	}
	for (unsigned int digit = digit_at(from >> 32, level); digit < TRIE_WIDTH; digit++) {
		struct child child = child_at(aged, node, digit);
		struct entry *entry = child.ref;

		if (child.branch)
			entry = next_under(aged, child.ref, level + 1, from, found);
		else if (entry)
			*found = (uint64_t)head_of(aged, entry)->hash << 32;
		if (entry && *found >= from)
			return entry;
		from = 0;
	}
	return NULL;
}

struct entry *shmgc__trie_next(const struct trie *trie, uint64_t *cursor)
{
	uint64_t found = 0;
	struct entry *entry = next_under(trie->aged, trie->root, 0, *cursor, &found);

	if (entry)
		*cursor = found + 1;
	return entry;
}

/* Whether the slot that comes first among the bits of @rest is a node. */
static bool first_is_branch(const struct node *node, unsigned int rest)
{
	return node->branches & rest & -rest;
}

static uint64_t age_of(const void *node_or_entry, bool expiry)
{
	return expiry ? ages_of(node_or_entry)->expires : ages_of(node_or_entry)->written;
}

static struct entry *least_under(const struct node *node, bool expiry)
{
	void **slots = slots_of(true, node);
	unsigned int rest = node->present;
	size_t at = 0;

	for (; at + 1 < shmgc_length(node); at++, rest &= rest - 1)
		if (age_of(slots[at], expiry) == age_of(node, expiry))
			break;
	return first_is_branch(node, rest) ? least_under(slots[at], expiry) : slots[at];
}

struct entry *shmgc__trie_oldest(const struct trie *trie)
{
	return least_under(trie->root, false);
}

struct entry *shmgc__trie_soonest(const struct trie *trie)
{
	return least_under(trie->root, true);
}

static uint64_t expired_under(const struct node *node, uint64_t now)
{
	void **slots = slots_of(true, node);
	unsigned int rest = node->present;
	uint64_t count = 0;

	for (size_t at = 0; at < shmgc_length(node); at++, rest &= rest - 1)
		if (has_expired(slots[at], now))
			count += first_is_branch(node, rest) ? expired_under(slots[at], now) : 1;
	return count;
}

uint64_t shmgc__trie_count_expired(const struct trie *trie, uint64_t now)
{
	return has_expired(trie->root, now) ? expired_under(trie->root, now) : 0;
}
