// SPDX-License-Identifier: MIT
/*
 * The augmentation of a cache's trie. Each node has the first turn for eviction and the least
 * expiry time of the entries under it, so one walk from the root finds the entry to remove next.
 */
#include "tables/ages.h"
#include "tables/trie.h"
#include "values/format.h"

/* The ages of a node's entry or child at @index, or NULL if a branch has no child there. */
static struct ages *ages_at(const void *node, size_t index)
{
	if (is_bucket(node))
		return ages_of(((const struct cache_bucket *)node)->entries[index]);
	return ((const struct cache_branch *)node)->branch.children[index];
}

static void lower_ages(struct ages *ages, const struct ages *other)
{
	if (other && turn_of(other) < ages->written)
		ages->written = turn_of(other);
	if (other && other->expires < ages->expires)
		ages->expires = other->expires;
}

/* Whether a node's least ages may have come from the entry that has the ages @gone. */
static bool held_least(const struct ages *gone, const struct ages *least)
{
	return turn_of(gone) == least->written ||
	       (gone->expires == least->expires && gone->expires != SHMGC_FOREVER);
}

/* Reading every child misses the CPU's cache, so the old summary is used wherever it can be. */
static void summarize(void *node, const void *old, const struct entry *added,
		      const struct entry *removed)
{
	struct ages ages = { UINT64_MAX, SHMGC_FOREVER };

	if (old && !(removed && held_least(ages_of(removed), old))) {
		ages = *(const struct ages *)old;
		lower_ages(&ages, added ? ages_of(added) : NULL);
	} else {
		for (size_t i = 0; i < width_of(node); i++)
			lower_ages(&ages, ages_at(node, i));
	}
	*(struct ages *)node = ages;
}

const struct trie_type shmgc__aged_trie = {
	.tree = { .entry = { FORM_CACHE_ENTRY, offsetof(struct cache_entry, head) }, TRIE_CALLS },
	.branch = FORM_CACHE_BRANCH,
	.bucket = FORM_CACHE_BUCKET,
	.summary_size = sizeof(struct ages),
	.summarize = summarize,
};

static struct entry *least_under(const void *node, bool expiry)
{
	const struct ages *least = node;
	size_t at = 0;

	for (; at < width_of(node) - 1; at++) {
		const struct ages *ages = ages_at(node, at);

		if (ages &&
		    (expiry ? ages->expires == least->expires : turn_of(ages) == least->written))
			break;
	}
	if (is_bucket(node))
		return ((const struct cache_bucket *)node)->entries[at];
	return least_under(((const struct cache_branch *)node)->branch.children[at], expiry);
}

struct entry *shmgc__ages_oldest(const struct tree *tree)
{
	return least_under(tree->root, false);
}

struct entry *shmgc__ages_soonest(const struct tree *tree)
{
	return least_under(tree->root, true);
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

uint64_t shmgc__ages_count_expired(const struct tree *tree, uint64_t now)
{
	return ((const struct ages *)tree->root)->expires <= now ? expired_under(tree->root, now) :
								   0;
}
