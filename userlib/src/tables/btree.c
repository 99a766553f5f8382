// SPDX-License-Identifier: MIT
/*
 * A B+ tree with path copying. All leaves are at one depth, and no node is empty.
 *
 * Each slot has its key's rank, so a search seldom reads an entry other than the one that it finds.
 * A branch keeps its keys in an object of their own, which its copies share for as long as no child
 * splits or merges.
 */
#include <stdlib.h>

#include "base/error.h"
#include "tables/btree.h"
#include "values/format.h"
#include "values/key.h"
#include "values/rank.h"

#define SPARSE (BTREE_WIDTH / 4) /* a node with fewer slots merges with a neighbour, if it can */
#define JOIN_WIDTH (BTREE_WIDTH * 3 / 4)
#define CURSOR_BITS 6 /* for the place at each height, which may be one past the end */
#define CURSOR_LANE_SHIFT 52

static const struct entry_type entries = PLAIN_ENTRY;

/* A key that is looked for. */
struct probe {
	const struct shmgc_key *key;
	uint64_t rank;
};

/* A subtree, and a key that is at most its least. A run of these is made into a branch. */
struct part {
	struct btree_slot low;
	void *node;
};

/* What takes the place of a node that has been edited. The first part's key is not set. */
struct replacement {
	struct part parts[2];
	size_t count;
};

struct edit {
	shmgc_thread *t;
	struct probe probe;
	struct entry *added;
	bool removes;
};

static uint64_t height_of(const void *node)
{
	return ((const struct btree_leaf *)node)->height;
}

static void prefetch_node(const void *node, size_t bytes)
{
	for (size_t offset = 0; offset < bytes; offset += CACHE_LINE)
		__builtin_prefetch((const char *)node + offset);
}

static int compare_slot(const struct btree_slot *slot, const struct probe *probe)
{
	struct shmgc_key key;

	/* A small value was usually allocated just before its entry, and is read next. */
	__builtin_prefetch((void *)((uintptr_t)slot->entry - CACHE_LINE));
	key = entry_key(&entries, slot->entry);
	return shmgc__key_compare(&key, probe->key);
}

/* The first slot from @low on whose rank is not below @rank. */
static inline size_t search_ranks(const struct btree_leaf *leaf, size_t low, uint64_t rank)
{
	size_t left = shmgc_length(leaf) - low;

	if (!left)
		return low;
	/* With no branch that depends on the ranks, since the CPU could not predict one. */
	for (; left > 1; left -= left / 2)
		low += left / 2 & -(size_t)(leaf->slots[low + left / 2 - 1].rank < rank);
	return low + (leaf->slots[low].rank < rank);
}

/* The same by keys, and *@found is whether that slot's is the probe's. */
static size_t search(const struct btree_leaf *leaf, size_t low, const struct probe *probe,
		     bool *found)
{
	size_t length = shmgc_length(leaf), high;

	low = search_ranks(leaf, low, probe->rank);
	high = low + (low < length && leaf->slots[low].rank == probe->rank);
	if (high < length && leaf->slots[high].rank == probe->rank)
		high = probe->rank == UINT64_MAX ? length :
						   search_ranks(leaf, high, probe->rank + 1);
	*found = false;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int order = compare_slot(&leaf->slots[middle], probe);

		*found = !order;
		if (!order)
			return middle;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The child or the lane whose range has the probe's key. */
static size_t place_in(const struct btree_leaf *keys, const struct probe *probe)
{
	bool found;
	size_t at = search(keys, 1, probe, &found);

	return found ? at : at - 1;
}

static struct entry *find(const struct tree *tree, const struct shmgc_key *key, uint32_t hash)
{
	struct probe probe = { key, shmgc__key_rank(key) };
	const struct btree_branch *branch = tree->root;
	const struct btree_leaf *leaf;
	bool found;
	size_t at;

	(void)hash;
	if (!branch)
		return NULL;
	prefetch_node(branch, BTREE_WIDTH * sizeof(void *));
	while (branch->height) {
		prefetch_node(branch->keys, BTREE_WIDTH * sizeof(struct btree_slot));
		branch = branch->children[place_in(branch->keys, &probe)];
		prefetch_node(branch, BTREE_WIDTH * sizeof(struct btree_slot));
	}
	leaf = (const struct btree_leaf *)branch;
	at = search(leaf, 0, &probe, &found);
	return found ? leaf->slots[at].entry : NULL;
}

static void copy_slots(shmgc_thread *t, struct btree_slot *to, const struct btree_slot *from,
		       size_t count)
{
	/* Only the checking mode's hook minds that every other word is no reference. */
	if (likely(!t->hook)) {
		shmgc_copy_refs(t, to, from, count * 2);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		to[i].rank = from[i].rank;
		shmgc_store(t, &to[i].entry, from[i].entry);
	}
}

static struct btree_leaf *leaf_of(shmgc_thread *t, const struct btree_slot *slots, size_t count)
{
	struct btree_leaf *leaf = form_new(t, FORM_BTREE_LEAF, count);

	if (leaf)
		copy_slots(t, leaf->slots, slots, count);
	return leaf;
}

static struct btree_leaf *keys_of(shmgc_thread *t, const struct part *parts, size_t count)
{
	struct btree_leaf *keys = form_new(t, FORM_BTREE_LEAF, count);

	for (size_t i = 1; keys && i < count; i++)
		copy_slots(t, &keys->slots[i], &parts[i].low, 1);
	return keys;
}

static struct btree_branch *branch_of(shmgc_thread *t, const struct part *parts, size_t count)
{
	struct btree_leaf *keys = keys_of(t, parts, count);
	struct btree_branch *branch = keys ? form_new(t, FORM_BTREE_BRANCH, count) : NULL;

	if (!branch)
		return NULL;
	branch->height = height_of(parts[0].node) + 1;
	shmgc_store(t, &branch->keys, keys);
	for (size_t i = 0; i < count; i++)
		shmgc_store(t, &branch->children[i], parts[i].node);
	return branch;
}

/* Lists a branch's children, the first of which has the key @low. Returns their number. */
static size_t parts_of(const struct btree_branch *branch, struct btree_slot low, struct part *parts)
{
	for (size_t i = 0; i < shmgc_length(branch); i++)
		parts[i] = (struct part){ i ? branch->keys->slots[i] : low, branch->children[i] };
	return shmgc_length(branch);
}

/* Keys that arrive in order leave full nodes behind them. */
static size_t split_point(size_t changed)
{
	return changed == BTREE_WIDTH ? BTREE_WIDTH : BTREE_WIDTH / 2;
}

static int split_leaf(const struct edit *edit, const struct btree_leaf *old, size_t at,
		      struct replacement *result)
{
	struct btree_slot all[BTREE_WIDTH + 1];
	size_t left = split_point(at);
	struct shmgc_key key;

	for (size_t i = 0; i < BTREE_WIDTH; i++)
		all[i + (i >= at)] = old->slots[i];
	all[at] = (struct btree_slot){ edit->probe.rank, edit->added };
	/* The parent gets a copy without the value, which it would otherwise keep alive. */
	key = entry_key(&entries, all[left].entry);
	result->count = 2;
	result->parts[1].low.rank = all[left].rank;
	result->parts[1].low.entry = entry_new(edit->t, &entries, &key, 0, NULL);
	if (!result->parts[1].low.entry)
		return -1;
	result->parts[0].node = leaf_of(edit->t, all, left);
	if (!result->parts[0].node)
		return -1;
	result->parts[1].node = leaf_of(edit->t, all + left, BTREE_WIDTH + 1 - left);
	return result->parts[1].node ? 0 : -1;
}

static int edit_leaf(const struct edit *edit, const struct btree_leaf *old,
		     struct replacement *result)
{
	size_t added = !!edit->added, length = shmgc_length(old) + added - edit->removes;
	struct btree_slot slot = { edit->probe.rank, edit->added };
	struct btree_leaf *leaf;
	bool found;
	size_t at = search(old, 0, &edit->probe, &found);

	result->count = !!length;
	if (!length)
		return 0;
	if (length > BTREE_WIDTH)
		return split_leaf(edit, old, at, result);
	leaf = form_new(edit->t, FORM_BTREE_LEAF, length);
	if (!leaf)
		return -1;
	copy_slots(edit->t, leaf->slots, old->slots, at);
	copy_slots(edit->t, leaf->slots + at, &slot, added);
	copy_slots(edit->t, leaf->slots + at + added, old->slots + at + edit->removes,
		   length - at - added);
	result->parts[0].node = leaf;
	return 0;
}

/* Makes the first of two neighbours hold the contents of both. */
static int merge(shmgc_thread *t, struct part *pair)
{
	size_t left = shmgc_length(pair[0].node), right = shmgc_length(pair[1].node);
	struct part parts[BTREE_WIDTH];
	struct btree_leaf *leaf;

	if (height_of(pair[0].node)) {
		parts_of(pair[0].node, pair[0].low, parts);
		parts_of(pair[1].node, pair[1].low, parts + left);
		pair[0].node = branch_of(t, parts, left + right);
		return pair[0].node ? 0 : -1;
	}
	leaf = form_new(t, FORM_BTREE_LEAF, left + right);
	if (!leaf)
		return -1;
	copy_slots(t, leaf->slots, ((struct btree_leaf *)pair[0].node)->slots, left);
	copy_slots(t, leaf->slots + left, ((struct btree_leaf *)pair[1].node)->slots, right);
	pair[0].node = leaf;
	return 0;
}

/* The first of the two children that merge once the one at @at has become @node, or -1. */
static ssize_t merge_point(const struct btree_branch *branch, size_t at, const void *node)
{
	size_t room = BTREE_WIDTH - shmgc_length(node);

	if (shmgc_length(node) >= SPARSE)
		return -1;
	if (at && shmgc_length(branch->children[at - 1]) <= room)
		return at - 1;
	if (at + 1 < shmgc_length(branch) && shmgc_length(branch->children[at + 1]) <= room)
		return at;
	return -1;
}

/* The child at @at has split or gone, or is to merge. @result is first its replacement. */
static int reshape(shmgc_thread *t, const struct btree_branch *old, size_t at, ssize_t merge_at,
		   struct replacement *result)
{
	struct part parts[BTREE_WIDTH + 1];
	size_t count = parts_of(old, (struct btree_slot){ 0 }, parts), left;

	parts[at].node = result->parts[0].node;
	if (result->count == 2) {
		memmove(parts + at + 2, parts + at + 1, (count++ - at - 1) * sizeof(*parts));
		parts[at + 1] = result->parts[1];
	} else {
		size_t gone = result->count ? (size_t)merge_at + 1 : at;

		if (result->count && merge(t, parts + merge_at))
			return -1;
		memmove(parts + gone, parts + gone + 1, (--count - gone) * sizeof(*parts));
	}
	result->count = !!count + (count > BTREE_WIDTH);
	if (!count)
		return 0;
	left = count > BTREE_WIDTH ? split_point(at + 1) : count;
	result->parts[0].node = branch_of(t, parts, left);
	if (!result->parts[0].node || left == count)
		return result->parts[0].node ? 0 : -1;
	result->parts[1].low = parts[left].low;
	result->parts[1].node = branch_of(t, parts + left, count - left);
	return result->parts[1].node ? 0 : -1;
}

static int edit_node(const struct edit *edit, const void *node, struct replacement *result)
{
	const struct btree_branch *old = node;
	struct btree_branch *branch;
	ssize_t merge_at = -1;
	size_t at;

	if (!height_of(node))
		return edit_leaf(edit, node, result);
	at = place_in(old->keys, &edit->probe);
	result->parts[0].node = NULL;
	if (edit_node(edit, old->children[at], result))
		return -1;
	if (result->count == 1 && !edit->added)
		merge_at = merge_point(old, at, result->parts[0].node);
	if (result->count != 1 || merge_at >= 0)
		return reshape(edit->t, old, at, merge_at, result);

	branch = form_new(edit->t, FORM_BTREE_BRANCH, shmgc_length(old));
	if (!branch)
		return -1;
	branch->height = old->height;
	shmgc_store(edit->t, &branch->keys, old->keys);
	shmgc_copy_refs(edit->t, branch->children, old->children, shmgc_length(old));
	shmgc_store(edit->t, &branch->children[at], result->parts[0].node);
	result->parts[0].node = branch;
	return 0;
}

/* A root with one child gives way to it. */
static void *collapse(void *root)
{
	while (height_of(root) && shmgc_length(root) == 1)
		root = ((struct btree_branch *)root)->children[0];
	return root;
}

static int edit_tree(shmgc_thread *t, struct tree *tree, struct entry *added,
		     const struct entry *removed)
{
	struct shmgc_key key = entry_key(&entries, added ?: removed);
	struct edit edit = { t, { &key, shmgc__key_rank(&key) }, added, removed };
	struct replacement result;

	if (!tree->root) {
		tree->root = leaf_of(t, &(struct btree_slot){ edit.probe.rank, added }, 1);
		return tree->root ? 0 : -1;
	}
	if (edit_node(&edit, tree->root, &result))
		return -1;
	if (result.count < 2) {
		tree->root = result.count ? collapse(result.parts[0].node) : NULL;
		return 0;
	}
	tree->root = branch_of(t, result.parts, 2);
	return tree->root ? 0 : -1;
}

/* A cursor has the place in the leaf in its lowest bits, and that in each branch above those. */
static struct entry *next_under(const void *node, uint64_t *cursor)
{
	unsigned int shift = height_of(node) * CURSOR_BITS;

	for (;;) {
		size_t at = *cursor >> shift & ((1 << CURSOR_BITS) - 1);
		struct entry *entry;

		if (at >= shmgc_length(node))
			return NULL;
		if (!shift) {
			++*cursor;
			return ((const struct btree_leaf *)node)->slots[at].entry;
		}
		entry = next_under(((const struct btree_branch *)node)->children[at], cursor);
		if (entry)
			return entry;
		*cursor = ((*cursor >> shift) + 1) << shift;
	}
}

static struct entry *next(const struct tree *tree, uint64_t *cursor)
{
	return tree->root ? next_under(tree->root, cursor) : NULL;
}

static void scan_leaf(const struct btree_leaf *leaf, const struct probe *from,
		      struct btree_scan *scan)
{
	size_t length = shmgc_length(leaf), edge = scan->reverse ? length : 0, count;
	ssize_t step = scan->reverse ? -1 : 1;
	const struct btree_slot *first;
	bool found;

	/* The scan takes the slots from the edge on, or in reverse those before it. */
	if (from) {
		edge = search(leaf, 0, from, &found);
		edge += found && scan->after != scan->reverse;
	}
	count = scan->reverse ? edge : length - edge;
	if (count > scan->most - scan->count)
		count = scan->most - scan->count;
	if (!count)
		return;
	first = leaf->slots + edge - scan->reverse;
	/* The entries are scattered, so all their cache misses are started at once. */
	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(first[step * (ssize_t)i].entry);
	for (size_t i = 0; i < count; i++) {
		const struct entry *entry = first[step * (ssize_t)i].entry;

		__builtin_prefetch(entry->value);
		scan->items[scan->count++] = (struct shmgc_item){ entry_key(&entries, entry),
								  entry->value };
	}
}

static void scan_node(const void *node, const struct probe *from, struct btree_scan *scan)
{
	const struct btree_branch *branch = node;
	size_t length = shmgc_length(node), at = scan->reverse ? length - 1 : 0;
	size_t step = scan->reverse ? -1 : 1;

	if (!height_of(node)) {
		scan_leaf(node, from, scan);
		return;
	}
	if (from)
		at = place_in(branch->keys, from);
	prefetch_node(branch->children[at], BTREE_WIDTH * sizeof(struct btree_slot));
	for (; at < length && scan->count < scan->most; at += step, from = NULL) {
		if (branch->height == 1 && at + step < length)
			prefetch_node(branch->children[at + step],
				      BTREE_WIDTH * sizeof(struct btree_slot));
		scan_node(branch->children[at], from, scan);
	}
}

void shmgc__btree_scan(const struct tree *tree, struct btree_scan *scan)
{
	struct probe from = { scan->from, scan->from ? shmgc__key_rank(scan->from) : 0 };

	if (tree->root)
		scan_node(tree->root, scan->from ? &from : NULL, scan);
}

/* A lane is a subtree whose height was the lanes' level, and their directory has its least key. */

static unsigned int cursor_shift(const struct lanes *lanes)
{
	(void)lanes;
	return CURSOR_LANE_SHIFT;
}

static size_t route(const struct lanes *lanes, const struct shmgc_key *key, uint32_t hash)
{
	(void)hash;
	return place_in(lanes->directory, &(struct probe){ key, shmgc__key_rank(key) });
}

/* Counts the subtrees of at most @height in @whole, and lists them unless @parts is NULL. */
static size_t list_subtrees(struct part whole, uint64_t height, struct part *parts)
{
	struct part children[BTREE_WIDTH];
	size_t width, count = 0;

	if (!whole.node)
		return 0;
	if (height_of(whole.node) <= height) {
		if (parts)
			*parts = whole;
		return 1;
	}
	width = parts_of(whole.node, whole.low, children);
	for (size_t i = 0; i < width; i++)
		count += list_subtrees(children[i], height, parts ? parts + count : NULL);
	return count;
}

static struct lanes *split(shmgc_thread *t, const struct tree *tree, unsigned int depth)
{
	struct part whole = { .node = tree->root }, *parts;
	uint64_t height = whole.node ? height_of(whole.node) : 0;
	struct btree_leaf *directory;
	struct lanes *lanes;
	size_t count;

	while (height && list_subtrees(whole, height - 1, NULL) <= 1UL << TRIE_BITS * depth)
		height--;
	count = list_subtrees(whole, height, NULL) ?: 1;
	parts = calloc(count, sizeof(*parts));
	if (!parts)
		return no_value(shmgc__fail_no_memory());
	list_subtrees(whole, height, parts);
	directory = keys_of(t, parts, count);
	lanes = directory ? form_new(t, FORM_LANES, 2 * count) : NULL;
	if (lanes) {
		lanes->level = height;
		shmgc_store(t, &lanes->directory, directory);
		for (size_t i = 0; i < count; i++)
			shmgc_store(t, &lanes->words[i], parts[i].node);
	}
	free(parts);
	return lanes;
}

static size_t list_lanes(const struct lanes *lanes, struct part *parts)
{
	size_t count = 0;

	for (size_t i = 0; i < lane_count(lanes); i++) {
		struct part lane = { lanes->directory->slots[i], sealed_lane(lanes, i)->root };

		count += list_subtrees(lane, lanes->level, parts ? parts + count : NULL);
	}
	return count;
}

/* Builds the tree's upper levels on subtrees of at most @height, and leaves it in @parts[0]. */
static int build(shmgc_thread *t, struct part *parts, size_t count, uint64_t height)
{
	for (struct part *part = parts; part < parts + count; part++) {
		while (height_of(part->node) < height) {
			part->node = branch_of(t, part, 1);
			if (!part->node)
				return -1;
		}
	}
	while (count > 1) {
		size_t branches = (count + JOIN_WIDTH - 1) / JOIN_WIDTH;

		for (size_t i = 0; i < branches; i++) {
			size_t first = i * count / branches, end = (i + 1) * count / branches;
			void *branch = branch_of(t, parts + first, end - first);

			if (!branch)
				return -1;
			parts[i] = (struct part){ parts[first].low, branch };
		}
		count = branches;
	}
	return 0;
}

static int join(shmgc_thread *t, const struct tree_type *type, const struct lanes *lanes,
		void **root)
{
	size_t count = list_lanes(lanes, NULL);
	struct part *parts;
	int err;

	(void)type;
	*root = NULL;
	if (!count)
		return 0;
	parts = calloc(count, sizeof(*parts));
	if (!parts)
		return shmgc__fail_no_memory();
	list_lanes(lanes, parts);
	err = build(t, parts, count, lanes->level);
	if (!err)
		*root = collapse(parts[0].node);
	free(parts);
	return err;
}

const struct tree_type shmgc__btree = {
	.entry = PLAIN_ENTRY,
	.find = find,
	.edit = edit_tree,
	.next = next,
	.split = split,
	.join = join,
	.route = route,
	.cursor_shift = cursor_shift,
};
