// SPDX-License-Identifier: MIT
/*
 * A hash trie with path copying, whose leaves are buckets of entries.
 *
 * A lookup in a large trie spends its time on cache misses, one after the other. Buckets keep
 * those few: a trie of single entries ends in a level of tiny nodes, each one more miss.
 */
#include "tables/trie.h"
#include "values/format.h"
#include "values/key.h"

#define PREFETCH 3 /* lines after a node's first, which cover most buckets */

/* One change: @added takes the place of @removed, and either may be NULL. */
struct edit {
	shmgc_thread *t;
	const struct trie_type *type;
	uint32_t hash;
	struct entry *added;
	const struct entry *removed;
};

/* Where a node's struct branch or struct bucket starts, after its summary. */
static void *body_of(const struct trie_type *type, const void *node)
{
	return (char *)node + type->summary_size;
}

static void **children_of(const struct trie_type *type, const void *branch)
{
	return ((struct branch *)body_of(type, branch))->children;
}

static const struct trie_type *type_of(const struct tree_type *type)
{
	return (const struct trie_type *)type;
}

static uint32_t hash_of(const struct trie_type *type, const struct entry *entry)
{
	return head_of(&type->tree.entry, entry)->hash;
}

static unsigned int shift_at(unsigned int level)
{
	return 32 - TRIE_BITS * (level + 1);
}

static unsigned int digit_at(uint32_t hash, unsigned int level)
{
	return hash >> shift_at(level) & (TRIE_WIDTH - 1);
}

static bool has_key(const struct trie_type *type, const struct entry *entry,
		    const struct shmgc_key *key, uint32_t hash)
{
	struct shmgc_key stored;

	if (hash_of(type, entry) != hash)
		return false;
	stored = entry_key(&type->tree.entry, entry);
	return key_equal(&stored, key);
}

static struct entry *find_in_bucket(const struct trie_type *type, const void *node,
				    const struct shmgc_key *key, uint32_t hash)
{
	const struct bucket *bucket = body_of(type, node);

	for (size_t i = 0; i < shmgc_length(node); i++) {
		if (i < BUCKET_MAX && bucket->tags[i] != (uint8_t)hash)
			continue;
		/* A small value was usually allocated just before its entry, and is read next. */
		__builtin_prefetch((void *)((uintptr_t)bucket->entries[i] - CACHE_LINE));
		if (has_key(type, bucket->entries[i], key, hash))
			return bucket->entries[i];
	}
	return NULL;
}

struct entry *shmgc__trie_find(const struct tree *tree, const struct shmgc_key *key, uint32_t hash)
{
	const struct trie_type *type = type_of(tree->type);
	const void *node = tree->root;

	for (unsigned int level = tree->level; node; level++) {
		for (size_t line = 1; line <= PREFETCH; line++)
			__builtin_prefetch((void *)((uintptr_t)node + line * CACHE_LINE));
		if (is_bucket(node))
			return find_in_bucket(type, node, key, hash);
		node = children_of(type, node)[digit_at(hash, level)];
	}
	return NULL;
}

/* Finishes @node, which is @old after the edit, or else is new. */
static void *summarize(const struct edit *edit, void *node, const void *old)
{
	if (edit->type->summarize)
		edit->type->summarize(node, old, edit->added, edit->removed);
	return node;
}

static void *new_branch(const struct edit *edit)
{
	return form_new(edit->t, edit->type->branch, 0);
}

static void *new_bucket(const struct edit *edit, size_t length)
{
	return form_new(edit->t, edit->type->bucket, length);
}

static void set_entry(const struct edit *edit, void *node, size_t index, struct entry *entry)
{
	struct bucket *bucket = body_of(edit->type, node);

	if (index < BUCKET_MAX)
		bucket->tags[index] = hash_of(edit->type, entry);
	shmgc_store(edit->t, &bucket->entries[index], entry);
}

static void *bucket_of(const struct edit *edit, struct entry *const *entries, size_t count)
{
	void *node = new_bucket(edit, count);

	if (!node)
		return NULL;
	for (size_t i = 0; i < count; i++)
		set_entry(edit, node, i, entries[i]);
	return summarize(edit, node, NULL);
}

/* A subtree at @level for up to BUCKET_MAX + 1 entries: a bucket if they fit, or a branch. */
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
		digits[i] = digit_at(hash_of(edit->type, entries[i]), level);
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
		shmgc_store(edit->t, &children_of(edit->type, node)[digit], child);
	}
	return summarize(edit, node, NULL);
}

/* The edits of nodes replace *@node, with NULL if nothing is left. */

static int edit_bucket(const struct edit *edit, void **node, unsigned int level)
{
	const void *old = *node;
	const struct bucket *from = body_of(edit->type, old);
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
	to = body_of(edit->type, *node);
	memcpy(to->tags, from->tags, sizeof(to->tags));
	shmgc_copy_refs(edit->t, to->entries, from->entries,
			length < new_length ? length : new_length);
	while (at < length && from->entries[at] != edit->removed)
		at++;
	if (at < new_length)
		set_entry(edit, *node, at, edit->added ?: from->entries[new_length]);
	summarize(edit, *node, old);
	return 0;
}

/* Makes one bucket of @children, without the one at @digit, if they have few enough entries. */
static int try_merge(const struct edit *edit, void *const *children, unsigned int digit,
		     void **node, bool *merged)
{
	struct entry *all[BUCKET_MAX / 2];
	size_t count = 0;

	for (unsigned int i = 0; i < TRIE_WIDTH; i++) {
		const struct bucket *bucket;

		if (i == digit || !children[i])
			continue;
		if (!is_bucket(children[i]) || shmgc_length(children[i]) > BUCKET_MAX / 2 - count)
			return 0;
		bucket = body_of(edit->type, children[i]);
		memcpy(all + count, bucket->entries, shmgc_length(children[i]) * sizeof(*all));
		count += shmgc_length(children[i]);
	}
	*merged = true;
	*node = count ? bucket_of(edit, all, count) : NULL;
	return count && !*node ? -1 : 0;
}

/*
 * @twin is the node at the same place in the published trie. A branch never moves to another place,
 * so it is shared with readers only if it is @twin. Then it is copied, and otherwise changed.
 */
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
	child = children_of(edit->type, old)[digit];
	if (twin && !is_bucket(twin))
		child_twin = children_of(edit->type, twin)[digit];
	if (edit_node(edit, &child, child_twin, level + 1) ||
	    (!child && try_merge(edit, children_of(edit->type, old), digit, node, &merged)))
		return -1;
	if (merged)
		return 0;
	if (old == twin) {
		*node = new_branch(edit);
		if (!*node)
			return -1;
		shmgc_copy_refs(edit->t, children_of(edit->type, *node),
				children_of(edit->type, old), TRIE_WIDTH);
	}
	shmgc_store(edit->t, &children_of(edit->type, *node)[digit], child);
	summarize(edit, *node, old);
	return 0;
}

int shmgc__trie_edit(shmgc_thread *t, struct tree *tree, struct entry *added,
		     const struct entry *removed)
{
	const struct trie_type *type = type_of(tree->type);
	struct edit edit = { t, type, hash_of(type, added ?: removed), added, removed };

	return edit_node(&edit, &tree->root, tree->published, tree->level);
}

/*
 * A cursor's upper half has the digits that lead to a bucket, placed as in a hash. Its lower half
 * is an index in that bucket.
 */
static struct entry *next_under(const struct trie_type *type, const void *node, unsigned int level,
				uint64_t *cursor)
{
	const struct bucket *bucket = body_of(type, node);
	unsigned int shift;

	if (is_bucket(node))
		return (uint32_t)*cursor < shmgc_length(node) ?
			       bucket->entries[(uint32_t)(*cursor)++] :
			       NULL;
	shift = 32 + shift_at(level);
	for (unsigned int digit = digit_at(*cursor >> 32, level);; digit++) {
		const void *child = children_of(type, node)[digit];
		struct entry *entry = child ? next_under(type, child, level + 1, cursor) : NULL;

		if (entry || digit == TRIE_WIDTH - 1)
			return entry;
		*cursor = ((*cursor >> shift) + 1) << shift;
	}
}

struct entry *shmgc__trie_next(const struct tree *tree, uint64_t *cursor)
{
	return tree->root ? next_under(type_of(tree->type), tree->root, tree->level, cursor) : NULL;
}

/* A lane is a subtree at the lanes' level, and its number is the digits that lead there. */

unsigned int shmgc__trie_cursor_shift(const struct lanes *lanes)
{
	return 64 - TRIE_BITS * lanes->level;
}

size_t shmgc__trie_route(const struct lanes *lanes, const struct shmgc_key *key, uint32_t hash)
{
	(void)key;
	return hash >> shift_at(lanes->level - 1);
}

/* Shares a bucket that lies above the lanes' level out among them. */
static int split_bucket(const struct edit *edit, struct lanes *lanes, const void *node)
{
	const struct bucket *bucket = body_of(edit->type, node);
	unsigned int shift = shift_at(lanes->level - 1);

	for (size_t first = 0; first < shmgc_length(node); first++) {
		size_t lane = hash_of(edit->type, bucket->entries[first]) >> shift, members = 0;
		struct entry *group[BUCKET_MAX];
		void *part;

		if (lanes->words[lane])
			continue;
		for (size_t i = first; i < shmgc_length(node); i++)
			if (hash_of(edit->type, bucket->entries[i]) >> shift == lane)
				group[members++] = bucket->entries[i];
		part = bucket_of(edit, group, members);
		if (!part)
			return -1;
		shmgc_store(edit->t, &lanes->words[lane], part);
	}
	return 0;
}

static int split_node(const struct edit *edit, struct lanes *lanes, void *node, unsigned int level,
		      size_t digits)
{
	if (!node)
		return 0;
	if (level == lanes->level) {
		shmgc_store(edit->t, &lanes->words[digits], node);
		return 0;
	}
	if (is_bucket(node))
		return split_bucket(edit, lanes, node);
	for (unsigned int digit = 0; digit < TRIE_WIDTH; digit++)
		if (split_node(edit, lanes, children_of(edit->type, node)[digit], level + 1,
			       digits * TRIE_WIDTH + digit))
			return -1;
	return 0;
}

struct lanes *shmgc__trie_split(shmgc_thread *t, const struct tree *tree, unsigned int depth)
{
	struct lanes *lanes = form_new(t, FORM_LANES, 2UL << TRIE_BITS * depth);
	struct edit edit = { .t = t, .type = type_of(tree->type) };

	if (!lanes)
		return NULL;
	lanes->level = depth;
	return split_node(&edit, lanes, tree->root, 0, 0) ? NULL : lanes;
}

static int join_node(const struct edit *edit, const struct lanes *lanes, unsigned int level,
		     size_t digits, void **node)
{
	void *children[TRIE_WIDTH];
	bool merged = false;

	if (level == lanes->level) {
		*node = sealed_lane(lanes, digits)->root;
		return 0;
	}
	for (unsigned int digit = 0; digit < TRIE_WIDTH; digit++)
		if (join_node(edit, lanes, level + 1, digits * TRIE_WIDTH + digit,
			      &children[digit]))
			return -1;
	if (try_merge(edit, children, TRIE_WIDTH, node, &merged))
		return -1;
	if (merged)
		return 0;
	*node = new_branch(edit);
	if (!*node)
		return -1;
	shmgc_copy_refs(edit->t, children_of(edit->type, *node), children, TRIE_WIDTH);
	summarize(edit, *node, NULL);
	return 0;
}

int shmgc__trie_join(shmgc_thread *t, const struct tree_type *type, const struct lanes *lanes,
		     void **root)
{
	return join_node(&(struct edit){ .t = t, .type = type_of(type) }, lanes, 0, 0, root);
}

const struct trie_type shmgc__plain_trie = {
	.tree = { .entry = PLAIN_ENTRY, TRIE_CALLS },
	.branch = FORM_MAP_BRANCH,
	.bucket = FORM_MAP_BUCKET,
};
