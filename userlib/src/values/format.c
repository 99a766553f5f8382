// SPDX-License-Identifier: MIT
/* The types of values: defining them as they are needed, and recognizing those of others. */
#include <unistd.h>

#include "base/error.h"
#include "core/heap.h"
#include "runtime/bundle.h"
#include "runtime/section.h"
#include "runtime/thread.h"
#include "services/pin.h"
#include "values/format.h"

#define PREFIX "shmgc."
#define FIXED(name, ...) SHMGC_NAMED_TYPE(PREFIX name, FORMAT_VERSION, __VA_ARGS__)
#define SIZED(name, ...) SHMGC_NAMED_ARRAY_TYPE(PREFIX name, FORMAT_VERSION, __VA_ARGS__)

static const struct shmgc_type_spec *const specs[FORMS] = {
	[FORM_INT] = FIXED("int", struct boxed_int, SHMGC_I64(number)),
	[FORM_DOUBLE] = FIXED("double", struct boxed_double, SHMGC_F64(number)),
	[FORM_STRING] = SIZED("string", struct blob, data, SHMGC_U8(data[0])),
	[FORM_BYTES] = SIZED("bytes", struct blob, data, SHMGC_U8(data[0])),
	[FORM_ARRAY] = SIZED("array", struct array, body, SHMGC_U32(dtype), SHMGC_U32(rank),
			     SHMGC_U8(body[0])),
	[FORM_PADDED_ARRAY] = SIZED("padded_array", struct array, body, SHMGC_U32(dtype),
				    SHMGC_U32(rank), SHMGC_U8(body[0])),
	[FORM_KEY] = SIZED("key", struct blob, data, SHMGC_U8(data[0])),
	[FORM_TAGGED] = FIXED("tagged", struct tagged, SHMGC_REF(tag), SHMGC_REF(content)),
	[FORM_LIST] = SIZED("list", struct list, items, SHMGC_REF(items[0])),
	[FORM_LONG_LIST] = SIZED("long_list", struct long_list, parts, SHMGC_U64(length),
				 SHMGC_REF(parts[0])),
	[FORM_DICT] = SIZED("dict", struct dict, values, SHMGC_REF(keys), SHMGC_REF(values[0])),
	[FORM_LONG_DICT] = FIXED("long_dict", struct long_dict, SHMGC_REF(keys), SHMGC_REF(values)),
	[FORM_INDEX] = FIXED("index", struct index, SHMGC_REF(keys), SHMGC_REF(table),
			     SHMGC_U64(seed)),
	[FORM_TABLE] = SIZED("table", struct table, slots, SHMGC_U32(slots[0])),
	[FORM_SCRATCH] = SIZED("scratch", struct list, items, SHMGC_REF(items[0])),
	[FORM_MAP] = SHMGC_NAMED_TYPE(PREFIX "map", 2, struct map, SHMGC_REF(current),
				      SHMGC_REF(notes)),
	[FORM_MAP_1] = FIXED("map", struct map_1, SHMGC_REF(current), SHMGC_U64(seed)),
	[FORM_SNAPSHOT] = FIXED("map_snapshot", struct snapshot, SHMGC_REF(root), SHMGC_U64(seed),
				SHMGC_U64(count)),
	[FORM_MAP_BRANCH] = FIXED("map_branch", struct branch,
				  SHMGC_ARRAY(SHMGC_KIND_REF, children)),
	[FORM_MAP_BUCKET] = SIZED("map_bucket", struct bucket, entries, SHMGC_BYTES(tags),
				  SHMGC_REF(entries[0])),
	[FORM_MAP_ENTRY] = SIZED("map_entry", struct map_entry, key, SHMGC_REF(entry.value),
				 SHMGC_U32(head.hash), SHMGC_U8(head.kind), SHMGC_U8(key[0])),
	[FORM_CACHE] = SHMGC_NAMED_TYPE(PREFIX "cache", 2, struct cache, SHMGC_REF(base.current),
					SHMGC_REF(base.notes), SHMGC_U64(max_bytes),
					SHMGC_U64(ttl_ns)),
	[FORM_CACHE_1] = FIXED("cache", struct cache_1, SHMGC_REF(base.current),
			       SHMGC_U64(base.seed), SHMGC_U64(max_bytes), SHMGC_U64(ttl_ns)),
	[FORM_CACHE_SNAPSHOT] = FIXED("cache_snapshot", struct cache_snapshot, SHMGC_REF(base.root),
				      SHMGC_U64(base.seed), SHMGC_U64(base.count), SHMGC_U64(bytes),
				      SHMGC_U64(writes), SHMGC_U64(evictions),
				      SHMGC_U64(expirations)),
	[FORM_CACHE_BRANCH] = FIXED("cache_branch", struct cache_branch, SHMGC_U64(ages.written),
				    SHMGC_U64(ages.expires),
				    SHMGC_ARRAY(SHMGC_KIND_REF, branch.children)),
	[FORM_CACHE_BUCKET] = SIZED("cache_bucket", struct cache_bucket, entries,
				    SHMGC_U64(ages.written), SHMGC_U64(ages.expires),
				    SHMGC_BYTES(tags), SHMGC_REF(entries[0])),
	[FORM_CACHE_ENTRY] = SIZED("cache_entry", struct cache_entry, key, SHMGC_REF(entry.value),
				   SHMGC_U32(head.hash), SHMGC_U8(head.kind), SHMGC_U8(key[0]),
				   SHMGC_U64(ages.written), SHMGC_U64(ages.expires),
				   SHMGC_U64(charge)),
	[FORM_CACHE_NOTES] = SIZED("cache_notes", struct cache_notes, tallies,
				   SHMGC_U64(base.streak), SHMGC_U64(ceiling),
				   SHMGC_U64(tallies[0].hits), SHMGC_U64(tallies[0].misses)),
	[FORM_SORTED_MAP] = FIXED("sorted_map", struct map, SHMGC_REF(current), SHMGC_REF(notes)),
	[FORM_SORTED_SNAPSHOT] = FIXED("sorted_snapshot", struct snapshot, SHMGC_REF(root),
				       SHMGC_U64(seed), SHMGC_U64(count)),
	[FORM_BTREE_BRANCH] = SIZED("sorted_branch", struct btree_branch, children,
				    SHMGC_U64(height), SHMGC_REF(keys), SHMGC_REF(children[0])),
	[FORM_BTREE_LEAF] = SIZED("sorted_leaf", struct btree_leaf, slots, SHMGC_U64(height),
				  SHMGC_U64(slots[0].rank), SHMGC_REF(slots[0].entry)),
	[FORM_WEAK_MAP] = FIXED("weak_map", struct map, SHMGC_REF(current), SHMGC_REF(notes)),
	[FORM_WEAK_SNAPSHOT] = FIXED("weak_snapshot", struct snapshot, SHMGC_REF(root),
				     SHMGC_U64(seed), SHMGC_U64(count)),
	[FORM_WEAK_NOTES] = FIXED("weak_notes", struct weak_notes, SHMGC_U64(base.streak),
				  SHMGC_U64(changes), SHMGC_U64(cursor)),
	[FORM_LANES] = SIZED("lanes", struct lanes, words, SHMGC_REF(directory), SHMGC_U16(kind),
			     SHMGC_U16(level), SHMGC_U32(state), SHMGC_U64(seed), SHMGC_U64(count),
			     SHMGC_U64(sealed_count), SHMGC_U64(accounts.bytes),
			     SHMGC_U64(accounts.writes), SHMGC_U64(accounts.evictions),
			     SHMGC_U64(accounts.expirations), SHMGC_U64(bound), SHMGC_U64(credit),
			     SHMGC_U64(evicts_until), SHMGC_REF(words[0])),
	[FORM_ANNOUNCEMENT] = SIZED("announcement", struct announcement, changes, SHMGC_REF(base),
				    SHMGC_REF(outcome), SHMGC_REF(proposal), SHMGC_REF(expected),
				    SHMGC_U64(client), SHMGC_U64(now), SHMGC_U64(only_removes),
				    SHMGC_REF(changes[0].operand), SHMGC_REF(changes[0].previous),
				    SHMGC_REF(changes[0].result), SHMGC_U32(changes[0].op),
				    SHMGC_U32(changes[0].flags), SHMGC_I64(changes[0].delta),
				    SHMGC_U64(changes[0].ttl_ns), SHMGC_U64(changes[0].charge)),
};

static const uint8_t kinds[FORMS] = {
	[FORM_NULL] = SHMGC_VALUE_NULL,
	[FORM_BOOL] = SHMGC_VALUE_BOOL,
	[FORM_INT] = SHMGC_VALUE_INT,
	[FORM_DOUBLE] = SHMGC_VALUE_DOUBLE,
	[FORM_STRING] = SHMGC_VALUE_STRING,
	[FORM_BYTES] = SHMGC_VALUE_BYTES,
	[FORM_KEY] = SHMGC_VALUE_KEY,
	[FORM_TAGGED] = SHMGC_VALUE_TAGGED,
	[FORM_ARRAY] = SHMGC_VALUE_ARRAY,
	[FORM_PADDED_ARRAY] = SHMGC_VALUE_ARRAY,
	[FORM_LIST] = SHMGC_VALUE_LIST,
	[FORM_LONG_LIST] = SHMGC_VALUE_LIST,
	[FORM_DICT] = SHMGC_VALUE_DICT,
	[FORM_LONG_DICT] = SHMGC_VALUE_DICT,
	[FORM_MAP] = SHMGC_VALUE_MAP,
	[FORM_SNAPSHOT] = SHMGC_VALUE_SNAPSHOT,
	[FORM_CACHE] = SHMGC_VALUE_CACHE,
	[FORM_CACHE_SNAPSHOT] = SHMGC_VALUE_SNAPSHOT,
	[FORM_SORTED_MAP] = SHMGC_VALUE_SORTED_MAP,
	[FORM_SORTED_SNAPSHOT] = SHMGC_VALUE_SNAPSHOT,
	[FORM_WEAK_MAP] = SHMGC_VALUE_WEAK_MAP,
	[FORM_WEAK_SNAPSHOT] = SHMGC_VALUE_SNAPSHOT,
	[FORM_LANES] = SHMGC_VALUE_SNAPSHOT,
	[FORM_BUNDLE] = SHMGC_VALUE_SNAPSHOT,
	[FORM_MAP_1] = SHMGC_VALUE_MAP,
	[FORM_CACHE_1] = SHMGC_VALUE_CACHE,
};

static const char *const kind_names[] = {
	[SHMGC_VALUE_ERROR] = "error",
	[SHMGC_VALUE_NULL] = "null",
	[SHMGC_VALUE_BOOL] = "boolean",
	[SHMGC_VALUE_INT] = "integer",
	[SHMGC_VALUE_DOUBLE] = "double",
	[SHMGC_VALUE_STRING] = "string",
	[SHMGC_VALUE_BYTES] = "bytes",
	[SHMGC_VALUE_LIST] = "list",
	[SHMGC_VALUE_DICT] = "dictionary",
	[SHMGC_VALUE_ARRAY] = "array",
	[SHMGC_VALUE_MAP] = "map",
	[SHMGC_VALUE_CACHE] = "cache",
	[SHMGC_VALUE_SNAPSHOT] = "snapshot",
	[SHMGC_VALUE_OBJECT] = "object",
	[SHMGC_VALUE_TAGGED] = "tagged",
	[SHMGC_VALUE_KEY] = "key",
	[SHMGC_VALUE_SORTED_MAP] = "sorted_map",
	[SHMGC_VALUE_WEAK_MAP] = "weak_map",
};

static struct formats *need_formats(shmgc_thread *t)
{
	static const struct shmgc__part part = {
		.id = SHMGC__PART_VALUES,
		.size = sizeof(struct formats),
	};

	if (shmgc__need_reader(t, "use a value"))
		return NULL;
	return shmgc__part_state(shmgc__heap_of(t), &part);
}

shmgc_type shmgc__form_type_slow(shmgc_thread *t, enum form form)
{
	struct formats *formats = need_formats(t);
	shmgc_type type = formats ? shmgc_define(shmgc__heap_of(t), specs[form]) : NULL;

	if (type)
		__atomic_store_n(&formats->types[form], type, __ATOMIC_RELEASE);
	return type;
}

/* For those that form_of() does not know by their low bits. */
static enum form form_of_immediate(shmgc_value value)
{
	if (value == ZERO_DOUBLE)
		return FORM_DOUBLE;
	if (value == SHMGC_NULL)
		return FORM_NULL;
	if (value == SHMGC_FALSE || value == SHMGC_TRUE)
		return FORM_BOOL;
	if (value == EMPTY_SNAPSHOT)
		return FORM_SNAPSHOT;
	if (shmgc__is_bundle(value))
		return FORM_BUNDLE;
	shmgc__fail(EPROTO, "the tagged word %p is no value that this libshmgc knows", value);
	return FORM_ERROR;
}

static enum form form_of_type(shmgc_thread *t, const struct shmgc_type_spec *spec)
{
	const struct shmgc_type_spec *newest = NULL;

	if (strncmp(spec->name, PREFIX, strlen(PREFIX)) || !strcmp(spec->name, SHMGC__PINNED_TYPE))
		return FORM_FOREIGN;
	/* It is not foreign, since whoever followed its field could get a dead object. */
	if (!strcmp(spec->name, SHMGC_WEAK_TYPE_NAME)) {
		shmgc__fail(EPROTO,
			    "a weak reference is no value; only shmgc_weak_get() reads one");
		return FORM_ERROR;
	}
	for (enum form form = FORM_INT; form < FORMS; form++) {
		if (strcmp(spec->name, specs[form]->name))
			continue;
		/* Repeating the definition checks the layout. */
		if (spec->version == specs[form]->version)
			return shmgc__form_type_slow(t, form) ? form : FORM_ERROR;
		newest = newest ?: specs[form];
	}
	if (newest) {
		shmgc__fail(EPROTO,
			    "cannot read %s version %llu, only version %llu: upgrade libshmgc",
			    newest->name, (unsigned long long)spec->version,
			    (unsigned long long)newest->version);
		return FORM_ERROR;
	}
	shmgc__fail(EPROTO, "cannot read a newer kind of value: upgrade libshmgc");
	return FORM_ERROR;
}

enum form shmgc__form_slow(shmgc_thread *t, shmgc_value value)
{
	struct formats *formats;
	shmgc_type type;
	enum form form;

	if (!value)
		return FORM_ERROR;
	if (!shmgc_is_object(value))
		return form_of_immediate(value);
	formats = need_formats(t);
	type = formats ? shmgc_type_by_id(shmgc__heap_of(t), shmgc_type_id_of(value)) : NULL;
	if (!type)
		return FORM_ERROR;
	form = form_of_type(t, shmgc_type_describe(type));
	__atomic_store_n(&formats->forms[shmgc_type_id(type)], form, __ATOMIC_RELAXED);
	return form;
}

enum shmgc_value_kind shmgc__form_kind(enum form form)
{
	return form == FORM_ERROR ? SHMGC_VALUE_ERROR : kinds[form] ?: SHMGC_VALUE_OBJECT;
}

enum shmgc_value_kind shmgc_value_kind_of(shmgc_thread *t, shmgc_value value)
{
	return shmgc__form_kind(form_of(t, value));
}

const char *shmgc_value_kind_name(enum shmgc_value_kind kind)
{
	bool known = (size_t)kind < sizeof(kind_names) / sizeof(*kind_names) && kind_names[kind];

	return known ? kind_names[kind] : "unknown";
}

int shmgc__wrong_kind(enum form form, const char *wanted)
{
	if (form == FORM_ERROR)
		return -1;
	return shmgc__fail(EINVAL, "expected %s, but the value's kind is %s", wanted,
			   kind_names[shmgc__form_kind(form)]);
}

int shmgc__seed(shmgc_thread *t, uint64_t *seed)
{
	struct formats *formats = need_formats(t);

	if (!formats)
		return -1;
	*seed = __atomic_load_n(&formats->seed, __ATOMIC_RELAXED);
	if (*seed)
		return 0;
	if (getentropy(seed, sizeof(*seed)))
		return shmgc__fail_system("get a random seed");
	__atomic_store_n(&formats->seed, *seed, __ATOMIC_RELAXED);
	return 0;
}
