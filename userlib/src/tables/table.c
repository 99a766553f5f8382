// SPDX-License-Identifier: MIT
/* The calls of <shmgc/map.h>. Each takes any kind of table, and finds its policy by its form. */
#include "base/error.h"
#include "runtime/bundle.h"
#include "runtime/section.h"
#include "tables/batch.h"
#include "tables/cache_policy.h"
#include "tables/map.h"
#include "tables/migrate.h"
#include "tables/named.h"
#include "tables/notes.h"
#include "tables/publish.h"
#include "tables/table.h"
#include "tables/weak_map.h"
#include "values/format.h"
#include "values/scalar.h"
#include "values/value.h"

/* The policy of a table that can be changed, or NULL for any other form. */
static const struct map_policy *policy_of(enum form form)
{
	static const struct map_policy *const policies[FORMS] = {
		[FORM_MAP] = &shmgc__plain_map,		[FORM_MAP_1] = &shmgc__plain_map,
		[FORM_CACHE] = &shmgc__cache_policy,	[FORM_CACHE_1] = &shmgc__cache_policy,
		[FORM_SORTED_MAP] = &shmgc__sorted_map, [FORM_WEAK_MAP] = &shmgc__weak_map,
	};

	return policies[form];
}

static int view_snapshot(struct view *view, shmgc_value snapshot, enum form form)
{
	static const struct map_policy *const all[] = { &shmgc__plain_map, &shmgc__cache_policy,
							&shmgc__sorted_map, &shmgc__weak_map };

	if (snapshot == EMPTY_SNAPSHOT)
		return 0;
	if (form == FORM_BUNDLE) {
		view->bundle = snapshot;
		view->lanes = shmgc__bundle_get(view->t, snapshot, 0);
		if (!view->lanes)
			return -1;
	} else if (form == FORM_LANES) {
		view->lanes = object_of(snapshot);
	} else {
		view->version = object_of(snapshot);
	}
	for (size_t i = 0; i < sizeof(all) / sizeof(*all); i++) {
		view->policy = all[i];
		if (view->lanes ? view->lanes->kind == all[i]->kind : form == all[i]->snapshot_form)
			return 0;
	}
	return shmgc__wrong_kind(form, "a map, a cache or a snapshot");
}

inline int shmgc__table_view(shmgc_thread *t, shmgc_value table, const struct map_policy *if_empty,
			     struct view *view)
{
	enum form form = form_of(t, table);

	*view = (struct view){ .t = t, .policy = policy_of(form) };
	if (likely(view->policy))
		return view_current(view, object_of(table));
	view->policy = if_empty;
	return view_snapshot(view, table, form);
}

inline struct entry *shmgc__table_lookup(const struct view *view, shmgc_value table,
					 const struct shmgc_key *key)
{
	struct entry *entry = shmgc__view_find(view, key);
	shmgc_thread *t = view->t;

	if (view->policy->looked_up && form_of(t, table) == view->policy->form &&
	    !__atomic_load_n(&t->status, __ATOMIC_RELAXED) && notes_of(object_of(table)))
		view->policy->looked_up(notes_of(object_of(table)), entry);
	return entry ?: no_value(shmgc__fail(ENOENT, "the map has no such key"));
}

inline const struct map_policy *shmgc__table_for_update(shmgc_thread *t, shmgc_value table)
{
	enum form form = form_of(t, table);
	const struct map_policy *policy = policy_of(form);

	if (!policy)
		return no_value(shmgc__wrong_kind(form, "a map or a cache"));
	if (shmgc__need_writer(t, "change a map") || migrate(t, policy, object_of(table), form))
		return NULL;
	return policy;
}

static int view_frozen(shmgc_thread *t, shmgc_value table, struct view *view)
{
	return shmgc__table_view(t, table, &shmgc__plain_map, view) ?: shmgc__view_freeze(view);
}

shmgc_value shmgc_map_new(shmgc_thread *t)
{
	return value_of(shmgc__map_new(t, &shmgc__plain_map));
}

shmgc_value shmgc_map_copy(shmgc_thread *t, shmgc_value map)
{
	enum form form = form_of(t, map);
	struct view view;
	struct map *copy;

	if (!policy_of(form))
		return no_value(shmgc__wrong_kind(form, "a map or a cache"));
	copy = shmgc__map_new(t, policy_of(form));
	if (!copy || view_frozen(t, map, &view) || shmgc__need_writer(t, "copy a map"))
		return NULL;
	if (view.policy == &shmgc__cache_policy) {
		((struct cache *)copy)->max_bytes = bound_of(object_of(map));
		((struct cache *)copy)->ttl_ns = default_ttl_of(object_of(map));
	}
	shmgc_store(t, &copy->current, view.lanes ? (void *)view.lanes : view.version);
	return value_of(copy);
}

static void *create_map(shmgc_thread *t, const struct table_request *request)
{
	(void)request;
	return shmgc_map_new(t);
}

static int check_table(enum form form)
{
	return policy_of(form) ? 0 : shmgc__wrong_kind(form, "a map");
}

shmgc_handle shmgc_map_open(shmgc_heap *heap, const char *root, unsigned int flags)
{
	static const struct table_request request = { create_map, check_table, NULL };

	return shmgc__table_open(heap, root, flags, &request);
}

shmgc_value shmgc_map_get(shmgc_thread *t, shmgc_value map, struct shmgc_key key)
{
	struct entry *entry;
	struct view view;

	if (shmgc__table_view(t, map, &shmgc__plain_map, &view))
		return NULL;
	entry = shmgc__table_lookup(&view, map, &key);
	return entry ? entry_value(t, view.policy, entry) : NULL;
}

ssize_t shmgc_map_count(shmgc_thread *t, shmgc_value map)
{
	struct view view;

	return view_frozen(t, map, &view) ? -1 : (ssize_t)shmgc__view_count(&view);
}

shmgc_value shmgc_map_snapshot(shmgc_thread *t, shmgc_value map)
{
	struct view view;

	return view_frozen(t, map, &view) ? NULL : shmgc__view_snapshot(&view);
}

int shmgc_map_next(shmgc_thread *t, shmgc_value snapshot, uint64_t *cursor, struct shmgc_key *key,
		   shmgc_value *value)
{
	enum form form = form_of(t, snapshot);
	struct entry *entry;
	struct view view;

	if (shmgc__form_kind(form) != SHMGC_VALUE_SNAPSHOT)
		return shmgc__wrong_kind(form, "a snapshot from shmgc_map_snapshot()");
	if (shmgc__table_view(t, snapshot, &shmgc__plain_map, &view))
		return -1;
	entry = shmgc__view_next(&view, cursor);
	if (!entry)
		return 0;
	if (key)
		*key = entry_key(&view.policy->tree->entry, entry);
	if (value)
		*value = entry_value(t, view.policy, entry);
	return !value || *value ? 1 : -1;
}

static int make_room(shmgc_thread *t, shmgc_value map, const struct batch *batch)
{
	const struct map_policy *policy = shmgc__table_for_update(t, map);

	if (!policy)
		return -1;
	return policy->make_room ? policy->make_room(t, object_of(map), batch) : 0;
}

int shmgc_map_make_room(shmgc_thread *t, shmgc_value map)
{
	return make_room(t, map, NULL);
}

/* The heap had no room for a batch, or for a value that the caller made for it. */
static SHMGC_COLD_ int fail_or_make_room(shmgc_thread *t, shmgc_value map, struct batch *batch)
{
	const struct map_policy *policy = policy_of(form_of(t, map));
	int made;

	if (!policy || !policy->make_room || batch->only_removes)
		return -1;
	made = make_room(t, map, batch);
	if (!made || (made < 0 && errno != EAGAIN)) {
		errno = ENOMEM;
		return -1;
	}
	for (size_t i = 0; i < batch->count; i++)
		batch->changes[i].error = batch->changes[i].error ? EAGAIN : 0;
	return shmgc__fail(EAGAIN, "the table has made room: leave the section and try again");
}

static inline int apply(shmgc_thread *t, shmgc_value map, struct batch *batch)
{
	const struct map_policy *policy = shmgc__batch_check(batch) ?
						  NULL :
						  shmgc__table_for_update(t, map);

	if (unlikely(!policy || shmgc__publish(t, policy, object_of(map), batch)))
		return errno == ENOMEM ? fail_or_make_room(t, map, batch) : -1;
	if (unlikely(policy->published))
		policy->published(t, object_of(map), batch->count);
	return 0;
}

int shmgc_map_apply(shmgc_thread *t, shmgc_value map, struct shmgc_change *changes, size_t count)
{
	return apply(t, map, &(struct batch){ .changes = changes, .count = count });
}

int shmgc_map_put(shmgc_thread *t, shmgc_value map, struct shmgc_key key, shmgc_value value)
{
	struct shmgc_change change = { .op = SHMGC_OP_PUT, .key = key, .value = value };

	return shmgc_map_apply(t, map, &change, 1);
}

int shmgc_map_add(shmgc_thread *t, shmgc_value map, struct shmgc_key key, shmgc_value value)
{
	struct shmgc_change change = { .op = SHMGC_OP_ADD, .key = key, .value = value };

	return shmgc_map_apply(t, map, &change, 1);
}

int shmgc_map_cas(shmgc_thread *t, shmgc_value map, struct shmgc_key key, shmgc_value expected,
		  shmgc_value value)
{
	struct shmgc_change change = { .key = key, .value = value, .flags = SHMGC_KEEP_TTL };
	struct batch batch = { .changes = &change, .count = 1, .expected = expected };

	if (!expected)
		return -1;
	if (!apply(t, map, &batch))
		return 1;
	return value && change.error == ESTALE ? 0 : -1;
}

int shmgc_map_incr(shmgc_thread *t, shmgc_value map, struct shmgc_key key, int64_t delta,
		   int64_t *sum)
{
	struct shmgc_change change = { .op = SHMGC_OP_INCR, .key = key, .delta = delta };

	if (shmgc_map_apply(t, map, &change, 1))
		return -1;
	if (sum)
		*sum = int_of(change.value);
	return 0;
}

int shmgc_map_incr_double(shmgc_thread *t, shmgc_value map, struct shmgc_key key, double amount,
			  double *sum)
{
	struct shmgc_change change = { .op = SHMGC_OP_INCR_DOUBLE, .key = key, .amount = amount };

	if (shmgc_map_apply(t, map, &change, 1))
		return -1;
	if (sum)
		*sum = shmgc__double_of(change.value);
	return 0;
}

int shmgc_map_delete(shmgc_thread *t, shmgc_value map, struct shmgc_key key)
{
	struct shmgc_change change = { .op = SHMGC_OP_DELETE, .key = key };

	if (shmgc_map_apply(t, map, &change, 1))
		return -1;
	return change.previous ? 0 : shmgc__fail(ENOENT, "the map has no such key");
}

int shmgc_map_clear(shmgc_thread *t, shmgc_value map)
{
	if (!shmgc__table_for_update(t, map))
		return -1;
	shmgc_store(t, &((struct map *)map)->current, NULL);
	set_streak(t, object_of(map), STREAK_NONE);
	return 0;
}

struct writing {
	shmgc_handle map;
	const struct shmgc_key *key;
	const void *data;
	size_t size;
};

static int try_write(shmgc_thread *t, void *context)
{
	struct writing *writing = context;
	shmgc_value map = shmgc__handle_value(t, writing->map);

	if (!map)
		return -1;
	return shmgc_map_put(t, map, *writing->key, shmgc_bytes(t, writing->data, writing->size));
}

int shmgc_map_write(shmgc_heap *heap, shmgc_handle map, struct shmgc_key key, const void *data,
		    size_t size)
{
	return shmgc__retry(heap, try_write, &(struct writing){ map, &key, data, size });
}

ssize_t shmgc_map_read(shmgc_heap *heap, shmgc_handle map, struct shmgc_key key, void *buffer,
		       size_t size)
{
	SHMGC_SCOPE(t, heap);
	shmgc_value value = t ? shmgc_map_get(t, shmgc__handle_value(t, map), key) : NULL;
	enum form form = value ? form_of(t, value) : FORM_ERROR;
	struct shmgc_text text;
	const void *data = value;

	if (form == FORM_STRING)
		data = string_of(value, &text);
	else if (form == FORM_BYTES)
		text.size = shmgc_length(value);
	else
		return shmgc__wrong_kind(form, "a string or bytes");
	if (size)
		memcpy(buffer, data, size < text.size ? size : text.size);
	return text.size;
}
