// SPDX-License-Identifier: MIT
/* Making the next version of a map. Its count and its policy's accounts are part of it. */
#include "runtime/section.h"
#include "tables/map_update.h"
#include "tables/policy.h"
#include "tables/publish.h"
#include "tables/trie.h"
#include "values/format.h"

int shmgc__update_replace(struct update *update, const struct entry *old, struct entry *entry)
{
	if (entry ? shmgc__trie_put(update->t, &update->trie, entry, old) :
		    shmgc__trie_remove(update->t, &update->trie, old))
		return -1;
	update->changed = true;
	update->count += !old - !entry;
	if (update->policy->replaced)
		update->policy->replaced(update, old, entry);
	return 0;
}

static void begin_update(struct update *update, const struct snapshot *base)
{
	void *root = base ? base->root : NULL;

	update->trie = (struct trie){ update->policy->trie, root, root };
	update->seed = base ? base->seed : update->map->seed;
	update->count = base ? base->count : 0;
	update->changed = false;
	if (update->policy->begin)
		update->policy->begin(update, base);
}

static struct snapshot *seal_update(struct update *update)
{
	struct snapshot *next = form_new(update->t, update->policy->snapshot_form, 0);

	if (!next)
		return NULL;
	next->seed = update->seed;
	next->count = update->count;
	if (update->policy->seal)
		update->policy->seal(update, next);
	shmgc_store(update->t, &next->root, update->trie.root);
	return next;
}

static int make_version(void *base, void **next, void *context)
{
	struct update *update = context;

	begin_update(update, base);
	if (update->change(update, update->context))
		return -1;
	if (!update->changed)
		return 0;
	*next = seal_update(update);
	return *next ? 0 : -1;
}

int shmgc__map_update(shmgc_thread *t, const struct map_policy *policy, struct map *map,
		      bool only_removes, int (*change)(struct update *update, void *context),
		      void *context)
{
	struct update update;

	if (shmgc__need_writer(t, "change a map"))
		return -1;
	update.t = t;
	update.policy = policy;
	update.map = map;
	update.change = change;
	update.context = context;
	return shmgc__publish(t, (void **)&map->current, only_removes, make_version, &update);
}
