// SPDX-License-Identifier: MIT
/* The calls of <shmgc/map.h>. Each takes any kind of table, and finds its policy by its form. */
#include "base/error.h"
#include "runtime/section.h"
#include "tables/batch.h"
#include "tables/cache.h"
#include "tables/map.h"
#include "tables/named.h"
#include "tables/policy.h"
#include "tables/trie.h"
#include "values/format.h"
#include "values/scalar.h"
#include "values/value.h"

/* The policy of a table or a snapshot, or NULL for any other form. */
static const struct map_policy *policy_of(enum form form)
{
	static const struct map_policy *const policies[FORMS] = {
		[FORM_MAP] = &shmgc__plain_map,
		[FORM_SNAPSHOT] = &shmgc__plain_map,
		[FORM_CACHE] = &shmgc__cache_policy,
		[FORM_CACHE_SNAPSHOT] = &shmgc__cache_policy,
	};

	return policies[form];
}

/* The policy of a table that can be changed, or NULL with an error. */
static inline const struct map_policy *need_table(shmgc_thread *t, shmgc_value map)
{
	enum form form = form_of(t, map);
	const struct map_policy *policy = policy_of(form);

	if (policy && policy->form == form)
		return policy;
	return no_value(shmgc__wrong_kind(form, "a map or a cache"));
}

static inline int read_version(shmgc_thread *t, shmgc_value map, struct version *version)
{
	enum form form = form_of(t, map);

	if (!policy_of(form)) {
		shmgc__wrong_kind(form, "a map, a cache or a snapshot");
		return -1;
	}
	*version = version_of(policy_of(form), map, form);
	return 0;
}

shmgc_value shmgc_map_new(shmgc_thread *t)
{
	return value_of(shmgc__map_new(t, &shmgc__plain_map));
}

shmgc_value shmgc_map_copy(shmgc_thread *t, shmgc_value map)
{
	const struct map_policy *policy = need_table(t, map);

	return policy ? value_of(shmgc__map_copy(t, policy, object_of(map))) : NULL;
}

static void *create_map(shmgc_thread *t, const struct table_request *request)
{
	(void)request;
	return shmgc_map_new(t);
}

static int check_table(enum form form)
{
	return policy_of(form) && policy_of(form)->form == form ? 0 :
								  shmgc__wrong_kind(form, "a map");
}

shmgc_handle shmgc_map_open(shmgc_heap *heap, const char *root, unsigned int flags)
{
	static const struct table_request request = { create_map, check_table };

	return shmgc__table_open(heap, root, flags, &request);
}

shmgc_value shmgc_map_get(shmgc_thread *t, shmgc_value map, struct shmgc_key key)
{
	struct version version;
	struct entry *entry;

	if (read_version(t, map, &version))
		return NULL;
	entry = shmgc__map_lookup(&version, &key);
	return entry ? entry->value : NULL;
}

ssize_t shmgc_map_count(shmgc_thread *t, shmgc_value map)
{
	struct version version;

	return read_version(t, map, &version) ? -1 : (ssize_t)shmgc__map_count(&version);
}

shmgc_value shmgc_map_snapshot(shmgc_thread *t, shmgc_value map)
{
	struct version version;

	if (read_version(t, map, &version))
		return NULL;
	return value_of(version.snapshot) ?: EMPTY_SNAPSHOT;
}

int shmgc_map_next(shmgc_thread *t, shmgc_value snapshot, uint64_t *cursor, struct shmgc_key *key,
		   shmgc_value *value)
{
	enum form form = form_of(t, snapshot);
	const struct map_policy *policy = policy_of(form);
	struct version version;
	struct entry *entry;

	if (!policy || policy->snapshot_form != form)
		return shmgc__wrong_kind(form, "a snapshot from shmgc_map_snapshot()");
	version = version_of(policy, snapshot, form);
	entry = shmgc__map_next(&version, cursor);
	if (!entry)
		return 0;
	if (key)
		*key = shmgc__entry_key(policy->trie, entry);
	if (value)
		*value = entry->value;
	return 1;
}

static inline int apply(shmgc_thread *t, shmgc_value map, struct batch *batch)
{
	const struct map_policy *policy = shmgc__batch_check(batch) ? NULL : need_table(t, map);

	return policy ? shmgc__batch_apply(t, policy, object_of(map), batch) : -1;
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
	struct shmgc_change change = { .op = SHMGC_OP_PUT, .key = key, .value = value };
	struct batch batch = { .changes = &change, .count = 1, .expected = expected };

	if (!expected || !value)
		return -1;
	if (!apply(t, map, &batch))
		return 1;
	return change.error == ESTALE ? 0 : -1;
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

int shmgc_map_delete(shmgc_thread *t, shmgc_value map, struct shmgc_key key)
{
	struct shmgc_change change = { .op = SHMGC_OP_DELETE, .key = key };

	if (shmgc_map_apply(t, map, &change, 1))
		return -1;
	return change.previous ? 0 : shmgc__fail(ENOENT, "the map has no such key");
}

int shmgc_map_clear(shmgc_thread *t, shmgc_value map)
{
	if (!need_table(t, map) || shmgc__need_writer(t, "change a map"))
		return -1;
	shmgc_store(t, &((struct map *)map)->current, NULL);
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
