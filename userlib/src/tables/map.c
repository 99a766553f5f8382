// SPDX-License-Identifier: MIT
/* Making and reading maps, of any policy. */
#include "runtime/bundle.h"
#include "tables/btree.h"
#include "tables/map.h"
#include "tables/notes.h"
#include "tables/trie.h"

const struct map_policy shmgc__plain_map = {
	.kind = SHMGC_VALUE_MAP,
	.form = FORM_MAP,
	.snapshot_form = FORM_SNAPSHOT,
	.tree = &shmgc__plain_trie.tree,
};

const struct map_policy shmgc__sorted_map = {
	.kind = SHMGC_VALUE_SORTED_MAP,
	.form = FORM_SORTED_MAP,
	.snapshot_form = FORM_SORTED_SNAPSHOT,
	.tree = &shmgc__btree,
};

struct map *shmgc__map_new(shmgc_thread *t, const struct map_policy *policy)
{
	void *notes = policy->new_notes ? policy->new_notes(t) : (void *)STREAK_NONE;
	struct map *map = notes ? form_new(t, policy->form, 0) : NULL;

	if (map)
		shmgc_store(t, &map->notes, notes);
	return map;
}

struct snapshot *shmgc__view_part(const struct view *view, size_t index)
{
	if (!view->lanes)
		return view->version;
	if (unlikely(view->bundle))
		return shmgc__bundle_get(view->t, view->bundle, 1 + index);
	return lane_version(view->lanes, index);
}

int shmgc__view_freeze(struct view *view)
{
	if (view_is_frozen(view))
		return 0;
	if (!__atomic_load_n(&view->t->status, __ATOMIC_RELAXED)) {
		shmgc__lanes_seal(view->t, view->lanes);
		return 0;
	}
	view->bundle = shmgc__lanes_bundle(view->t, view->lanes);
	return view->bundle ? 0 : -1;
}

shmgc_value shmgc__view_snapshot(const struct view *view)
{
	if (view->lanes)
		return view->bundle ?: value_of(view->lanes);
	return value_of(view->version) ?: EMPTY_SNAPSHOT;
}

static bool is_hidden(const struct view *view, const struct entry *entry)
{
	return view->policy->is_hidden && view->policy->is_hidden(view->t, entry);
}

struct entry *shmgc__view_find(const struct view *view, const struct shmgc_key *key)
{
	const struct tree_type *type = view->policy->tree;
	const struct snapshot *part = view->version;
	struct entry *entry;
	struct tree tree;
	uint32_t hash;

	if (!part && !view->lanes)
		return NULL;
	hash = tree_hash(type, key, part ? part->seed : view->lanes->seed);
	if (!part) {
		part = shmgc__view_part(view, type->route(view->lanes, key, hash));
		prefetch_root(part);
	}
	tree = view_tree(view, part);
	entry = type->find(&tree, key, hash);
	return entry && !is_hidden(view, entry) ? entry : NULL;
}

uint64_t shmgc__view_totals(const struct view *view, struct accounts *accounts)
{
	uint64_t count = view->lanes ? view->lanes->count : 0;

	if (view->lanes && !view->bundle && !accounts)
		return __atomic_load_n(&view->lanes->sealed_count, __ATOMIC_RELAXED);
	if (accounts)
		*accounts = view->lanes ? view->lanes->accounts : (struct accounts){ 0 };
	for (size_t i = 0; i < view_parts(view); i++) {
		const struct snapshot *part = shmgc__view_part(view, i);

		count += part ? part->count : 0;
		if (part && accounts)
			view->policy->add_lane(accounts, part);
	}
	return count;
}

uint64_t shmgc__view_count(const struct view *view)
{
	uint64_t count = shmgc__view_totals(view, NULL);

	for (size_t i = 0; view->policy->count_hidden && i < view_parts(view); i++) {
		struct tree tree = view_tree(view, shmgc__view_part(view, i));

		count -= tree.root ? view->policy->count_hidden(view->t, &tree) : 0;
	}
	return count;
}

inline struct entry *shmgc__view_next_stored(const struct view *view, uint64_t *cursor)
{
	const struct tree_type *type = view->policy->tree;
	unsigned int shift = view->lanes ? type->cursor_shift(view->lanes) : 0;

	for (size_t at = view->lanes ? *cursor >> shift : 0; at < view_parts(view);) {
		struct tree tree = view_tree(view, shmgc__view_part(view, at));
		struct entry *entry = type->next(&tree, cursor);

		if (entry || ++at == view_parts(view))
			return entry;
		*cursor = (uint64_t)at << shift;
	}
	return NULL;
}

struct entry *shmgc__view_next(const struct view *view, uint64_t *cursor)
{
	struct entry *entry;

	do {
		entry = shmgc__view_next_stored(view, cursor);
	} while (entry && is_hidden(view, entry));
	return entry;
}
