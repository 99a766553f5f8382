// SPDX-License-Identifier: MIT
/*
 * A lookup in a large trie spends its time on cache misses, one after the other. Buckets keep
 * those few: a trie of single entries ends in a level of tiny nodes, each one more miss.
 */
#include "trie.h"

#define CACHE_LINE 64
#define PREFETCH 3 /* lines after a node's first, which cover most buckets */

/* One change: @added takes the place of @removed, and either may be NULL. */
struct edit {
	shmgc_thread *t;
	bool aged;
	uint32_t hash;
	struct entry *added;
	const struct entry *removed;
};

static bool is_bucket(const void *node)
{
	return shmgc_length(node);
}

/* A cache's node is its ages, and then as a map's. */
static void *body_of(bool aged, const void *node)
{
	return (char *)node + (aged ? sizeof(struct ages) : 0);
}

static void **children_of(bool aged, const void *branch)
{
	return ((struct branch *)body_of(aged, branch))->children;
}

/* The key's bytes follow this. */
static struct entry_key *head_of(bool aged, const struct entry *entry)
{
	return aged ? &((struct cache_entry *)entry)->head : &((struct map_entry *)entry)->head;
}

static unsigned int shift_at(unsigned int level)
{
	return 32 - TRIE_BITS * (level + 1);
}

static unsigned int digit_at(uint32_t hash, unsigned int level)
{
	return hash >> shift_at(level) & (TRIE_WIDTH - 1);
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

static struct entry *find_in_bucket(bool aged, const void *node, const struct shmgc_key *key,
				    uint32_t hash)
{
	const struct bucket *bucket = body_of(aged, node);

	for (size_t i = 0; i < shmgc_length(node); i++) {
		if (i < BUCKET_MAX && bucket->tags[i] != (uint8_t)hash)
			continue;
		/* A small value mostly lies just before its entry. */
		__builtin_prefetch((void *)((uintptr_t)bucket->entries[i] - CACHE_LINE));
		if (has_key(aged, bucket->entries[i], key, hash))
			return bucket->entries[i];
	}
	return NULL;
}

struct entry *shmgc__trie_find(const struct trie *trie, const struct shmgc_key *key, uint32_t hash)
{
	const void *node = trie->root;

	for (unsigned int level = 0; node; level++) {
		for (size_t line = 1; line <= PREFETCH; line++)
			__builtin_prefetch((void *)((uintptr_t)node + line * CACHE_LINE));
		if (is_bucket(node))
			return find_in_bucket(trie->aged, node, key, hash);
		node = children_of(trie->aged, node)[digit_at(hash, level)];
	}
	return NULL;
}

/* The ages of what a cache's node has at @index, which goes up to its width, or NULL. */
static struct ages *ages_at(const void *node, size_t index)
{
	if (is_bucket(node))
		return ages_of(((const struct cache_bucket *)node)->entries[index]);
	return children_of(true, node)[index];
}

static size_t width_of(const void *node)
{
	return shmgc_length(node) ?: TRIE_WIDTH;
}

static void lower_ages(struct ages *ages, const struct ages *other)
{
	if (other && other->written < ages->written)
		ages->written = other->written;
	if (other && other->expires < ages->expires)
		ages->expires = other->expires;
}

/* Sets the ages of @node, which is @old after the edit. What it holds is read only if need be. */
static void *update_ages(const struct edit *edit, void *node, const struct ages *old)
{
	struct ages ages = { UINT64_MAX, SHMGC_FOREVER };
	const struct ages *gone;

	if (!edit->aged)
		return node;
	gone = edit->removed ? ages_of(edit->removed) : NULL;
	if (old && (!gone || (gone->written != old->written &&
			      (gone->expires != old->expires || gone->expires == SHMGC_FOREVER)))) {
		ages = *old;
		lower_ages(&ages, edit->added ? ages_of(edit->added) : NULL);
	} else {
		for (size_t i = 0; i < width_of(node); i++)
			lower_ages(&ages, ages_at(node, i));
	}
	*(struct ages *)node = ages;
	return node;
}

static void *new_branch(const struct edit *edit)
{
	return form_new(edit->t, edit->aged ? FORM_CACHE_BRANCH : FORM_MAP_BRANCH, 0);
}

static void *new_bucket(const struct edit *edit, size_t length)
{
	return form_new(edit->t, edit->aged ? FORM_CACHE_BUCKET : FORM_MAP_BUCKET, length);
}

static void set_entry(const struct edit *edit, void *node, size_t index, struct entry *entry)
{
	struct bucket *bucket = body_of(edit->aged, node);

	if (index < BUCKET_MAX)
		bucket->tags[index] = head_of(edit->aged, entry)->hash;
	shmgc_store(edit->t, &bucket->entries[index], entry);
}

static void *bucket_of(const struct edit *edit, struct entry *const *entries, size_t count)
{
	void *node = new_bucket(edit, count);

	if (!node)
		return NULL;
	for (size_t i = 0; i < count; i++)
		set_entry(edit, node, i, entries[i]);
	return update_ages(edit, node, NULL);
}

/* A node at @level for one entry more than a bucket takes, or for fewer. */
static void *spread(const struct edit *edit, struct entry *const *entries, size_t count,
		    unsigned int level)
{
	struct entry *group[BUCKET_MAX + 1];
	uint8_t digits[BUCKET_MAX + 1];
	void *node, *child;

	if (count <= BUCKET_MAX || level == TRIE_LEVELS)
		return bucket_of(edit, entries, count);
	node = new_branch(edit);
	if (!node)
		return NULL;
	for (size_t i = 0; i < count; i++)
		digits[i] = digit_at(head_of(edit->aged, entries[i])->hash, level);
	for (unsigned int digit = 0; digit < TRIE_WIDTH; digit++) {
		size_t members = 0;

		for (size_t i = 0; i < count; i++)
			if (digits[i] == digit)
				group[members++] = entries[i];
		if (!members)
			continue;
		child = spread(edit, group, members, level + 1);
		if (!child)
			return NULL;
		shmgc_store(edit->t, &children_of(edit->aged, node)[digit], child);
	}
	return update_ages(edit, node, NULL);
}

/* The edits of nodes replace *@node, with NULL if nothing is left. */

static int edit_bucket(const struct edit *edit, void **node, unsigned int level)
{
	const void *old = *node;
	const struct bucket *from = body_of(edit->aged, old);
	size_t length = shmgc_length(old), at = edit->removed ? 0 : length;
	size_t new_length = length + !!edit->added - !!edit->removed;
	struct entry *all[BUCKET_MAX + 1];
	struct bucket *to;

	*node = NULL;
	if (!new_length)
		return 0;
	if (new_length == BUCKET_MAX + 1 && length == BUCKET_MAX) {
		memcpy(all, from->entries, length * sizeof(*all));
		all[length] = edit->added;
		*node = spread(edit, all, new_length, level);
		return *node ? 0 : -1;
	}
	*node = new_bucket(edit, new_length);
	if (!*node)
		return -1;
	to = body_of(edit->aged, *node);
	memcpy(to->tags, from->tags, sizeof(to->tags));
	shmgc_copy_refs(edit->t, to->entries, from->entries,
			length < new_length ? length : new_length);
	while (at < length && from->entries[at] != edit->removed)
		at++;
	if (at < new_length)
		set_entry(edit, *node, at, edit->added ?: from->entries[new_length]);
	update_ages(edit, *node, old);
	return 0;
}

/* Makes a bucket of a branch, without its child at @digit, if it has few enough entries left. */
static int try_merge(const struct edit *edit, void **node, unsigned int digit, bool *merged)
{
	void **children = children_of(edit->aged, *node);
	struct entry *all[BUCKET_MAX / 2];
	size_t count = 0;

	for (unsigned int i = 0; i < TRIE_WIDTH; i++) {
		const struct bucket *bucket;

		if (i == digit || !children[i])
			continue;
		if (!is_bucket(children[i]) || shmgc_length(children[i]) > BUCKET_MAX / 2 - count)
			return 0;
		bucket = body_of(edit->aged, children[i]);
		memcpy(all + count, bucket->entries, shmgc_length(children[i]) * sizeof(*all));
		count += shmgc_length(children[i]);
	}
	*merged = true;
	*node = count ? bucket_of(edit, all, count) : NULL;
	return count && !*node ? -1 : 0;
}

/* Branches keep their places, so one is published only if it is @twin, the one published here. */
static int edit_node(const struct edit *edit, void **node, const void *twin, unsigned int level)
{
	void *old = *node, *child, *child_twin = NULL;
	bool merged = false;
	unsigned int digit;

	if (!old) {
		*node = bucket_of(edit, &edit->added, 1);
		return *node ? 0 : -1;
	}
	if (is_bucket(old))
		return edit_bucket(edit, node, level);

	digit = digit_at(edit->hash, level);
	child = children_of(edit->aged, old)[digit];
	if (twin && !is_bucket(twin))
		child_twin = children_of(edit->aged, twin)[digit];
	if (edit_node(edit, &child, child_twin, level + 1) ||
	    (!child && try_merge(edit, node, digit, &merged)))
		return -1;
	if (merged)
		return 0;
	if (old == twin) {
		*node = new_branch(edit);
		if (!*node)
			return -1;
		shmgc_copy_refs(edit->t, children_of(edit->aged, *node),
				children_of(edit->aged, old), TRIE_WIDTH);
	}
	shmgc_store(edit->t, &children_of(edit->aged, *node)[digit], child);
	update_ages(edit, *node, old);
	return 0;
}

static int edit_trie(shmgc_thread *t, struct trie *trie, struct entry *added,
		     const struct entry *removed)
{
	struct edit edit = { t, trie->aged, head_of(trie->aged, added ?: removed)->hash, added,
			     removed };

	return edit_node(&edit, &trie->root, trie->published, 0);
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

/* A cursor is the digits that lead to a bucket, placed as in a hash, and then a place in it. */
static struct entry *next_under(bool aged, const void *node, unsigned int level, uint64_t *cursor)
{
	const struct bucket *bucket = body_of(aged, node);
	unsigned int shift;

	if (is_bucket(node))
		return (uint32_t)*cursor < shmgc_length(node) ?
			       bucket->entries[(uint32_t)(*cursor)++] :
			       NULL;
	shift = 32 + shift_at(level);
	for (unsigned int digit = digit_at(*cursor >> 32, level);; digit++) {
		const void *child = children_of(aged, node)[digit];
		struct entry *entry = child ? next_under(aged, child, level + 1, cursor) : NULL;

		if (entry || digit == TRIE_WIDTH - 1)
			return entry;
		*cursor = ((*cursor >> shift) + 1) << shift;
	}
}

struct entry *shmgc__trie_next(const struct trie *trie, uint64_t *cursor)
{
	return trie->root ? next_under(trie->aged, trie->root, 0, cursor) : NULL;
}

static struct entry *least_under(const void *node, bool expiry)
{
	const struct ages *least = node;
	size_t at = 0;

	for (; at < width_of(node) - 1; at++) {
		const struct ages *ages = ages_at(node, at);

		if (ages &&
		    (expiry ? ages->expires == least->expires : ages->written == least->written))
			break;
	}
	if (is_bucket(node))
		return ((const struct cache_bucket *)node)->entries[at];
	return least_under(children_of(true, node)[at], expiry);
}

struct entry *shmgc__trie_oldest(const struct trie *trie)
{
	return least_under(trie->root, false);
}

struct entry *shmgc__trie_soonest(const struct trie *trie)
{
	return least_under(trie->root, true);
}

bool shmgc__trie_any_expired(const struct trie *trie, uint64_t now)
{
	return ((const struct ages *)trie->root)->expires <= now;
}

static uint64_t expired_under(const void *node, uint64_t now)
{
	uint64_t count = 0;

	for (size_t at = 0; at < width_of(node); at++) {
		const struct ages *ages = ages_at(node, at);

		if (ages && ages->expires <= now)
			count += is_bucket(node) ? 1 : expired_under(ages, now);
	}
	return count;
}

uint64_t shmgc__trie_count_expired(const struct trie *trie, uint64_t now)
{
	return shmgc__trie_any_expired(trie, now) ? expired_under(trie->root, now) : 0;
}
