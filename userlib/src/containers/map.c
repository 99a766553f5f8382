// SPDX-License-Identifier: MIT
/* Making, opening and reading maps. */
#include "map.h"
#include "value.h"

shmgc_value shmgc__map_new(shmgc_thread *t, const struct cache *model)
{
	struct map *map = form_new(t, model ? FORM_CACHE : FORM_MAP, 0);

	if (!map || shmgc__seed(t, &map->seed))
		return NULL;
	if (model) {
		((struct cache *)map)->max_bytes = model->max_bytes;
		((struct cache *)map)->ttl_ns = model->ttl_ns;
	}
	return value_of(map);
}

shmgc_value shmgc_map_new(shmgc_thread *t)
{
	return shmgc__map_new(t, NULL);
}

shmgc_value shmgc_map_copy(shmgc_thread *t, shmgc_value map)
{
	enum form form = form_of(t, map);
	struct map *from = object_of(map), *copy;

	if (form != FORM_MAP && form != FORM_CACHE)
		return no_value(shmgc__wrong_kind(form, "a map or a cache"));
	copy = object_of(shmgc__map_new(t, form == FORM_CACHE ? object_of(map) : NULL));
	if (copy) {
		copy->seed = from->seed;
		shmgc_store(t, &copy->current, shmgc_load(&from->current));
	}
	return value_of(copy);
}

int shmgc__map_version(shmgc_thread *t, shmgc_value map, struct version *version)
{
	enum form form = form_of(t, map);
	struct snapshot *snapshot;

	if (form == FORM_MAP || form == FORM_CACHE) {
		snapshot = shmgc_load(&((struct map *)map)->current);
	} else if (form == FORM_SNAPSHOT || form == FORM_CACHE_SNAPSHOT) {
		snapshot = map == EMPTY_SNAPSHOT ? NULL : object_of(map);
	} else {
		shmgc__wrong_kind(form, "a map, a cache or a snapshot");
		return -1;
	}
	version->snapshot = snapshot;
	version->trie.root = snapshot ? snapshot->root : NULL;
	version->trie.published = version->trie.root;
	version->trie.aged = form == FORM_CACHE || form == FORM_CACHE_SNAPSHOT;
	return 0;
}

static bool is_live(const struct trie *trie, const struct entry *entry)
{
	return !trie->aged || ages_of(entry)->expires == SHMGC_FOREVER ||
	       !has_expired(entry, shmgc__cache_now());
}

struct entry *shmgc__map_lookup(const struct version *version, const struct shmgc_key *key)
{
	const struct trie *trie = &version->trie;
	struct entry *entry = NULL;

	if (trie->root)
		entry = shmgc__trie_find(trie, key, trie_hash(key, version->snapshot->seed));
	if (entry && is_live(trie, entry))
		return entry;
	return no_value(shmgc__fail(ENOENT, "the map has no such key"));
}

shmgc_value shmgc_map_get(shmgc_thread *t, shmgc_value map, struct shmgc_key key)
{
	struct version version;
	struct entry *entry;

	if (shmgc__map_version(t, map, &version))
		return NULL;
	entry = shmgc__map_lookup(&version, &key);
	return entry ? entry->value : NULL;
}

ssize_t shmgc_map_count(shmgc_thread *t, shmgc_value map)
{
	struct version version;

	if (shmgc__map_version(t, map, &version))
		return -1;
	if (!version.trie.root)
		return 0;
	if (!version.trie.aged)
		return version.snapshot->count;
	return version.snapshot->count -
	       shmgc__trie_count_expired(&version.trie, shmgc__cache_now());
}

shmgc_value shmgc_map_snapshot(shmgc_thread *t, shmgc_value map)
{
	struct version version;

	if (shmgc__map_version(t, map, &version))
		return NULL;
	return value_of(version.snapshot) ?: EMPTY_SNAPSHOT;
}

int shmgc_map_next(shmgc_thread *t, shmgc_value snapshot, uint64_t *cursor, struct shmgc_key *key,
		   shmgc_value *value)
{
	enum form form = form_of(t, snapshot);
	struct version version;
	struct entry *entry;

	if (form != FORM_SNAPSHOT && form != FORM_CACHE_SNAPSHOT)
		return shmgc__wrong_kind(form, "a snapshot from shmgc_map_snapshot()");
	if (shmgc__map_version(t, snapshot, &version))
		return -1;
	do {
		entry = shmgc__trie_next(&version.trie, cursor);
	} while (entry && !is_live(&version.trie, entry));
	if (!entry)
		return 0;
	if (key)
		*key = shmgc__entry_key(version.trie.aged, entry);
	if (value)
		*value = entry->value;
	return 1;
}

struct opening {
	shmgc_root *root;
	unsigned int flags;
	const struct cache *model;
	shmgc_handle handle;
};

static int try_open(shmgc_thread *t, void *context)
{
	struct opening *opening = context;
	shmgc_value map;
	enum form form;

	if (shmgc__need_reader(t, "open a map"))
		return -1;
	while (!(map = shmgc_root_get(t, opening->root))) {
		if (!(opening->flags & SHMGC_CREATE))
			return shmgc__fail(ENOENT, "the root is empty");
		map = shmgc__map_new(t, opening->model);
		if (!map || shmgc_root_cas(t, opening->root, NULL, map) < 0)
			return -1;
	}
	form = form_of(t, map);
	if (form != FORM_CACHE && (form != FORM_MAP || opening->model))
		return shmgc__wrong_kind(form, opening->model ? "a cache" : "a map");
	opening->handle = shmgc_hold(t, map);
	return opening->handle ? 0 : -1;
}

shmgc_handle shmgc__map_open(shmgc_heap *heap, const char *root, unsigned int flags,
			     const struct cache *model)
{
	struct opening opening = { shmgc_root_open(heap, root, flags), flags, model, 0 };

	if (opening.root)
		shmgc__retry(heap, try_open, &opening);
	shmgc_root_close(opening.root);
	return opening.handle;
}

shmgc_handle shmgc_map_open(shmgc_heap *heap, const char *root, unsigned int flags)
{
	return shmgc__map_open(heap, root, flags, NULL);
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
