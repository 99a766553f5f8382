// SPDX-License-Identifier: MIT
/*
 * A string is always its own name. Any other key's name is looked up in the object itself, so the
 * usual keys, strings and integers, need no record of what has been written.
 */
#include <stdlib.h>

#include "base/error.h"
#include "json/decimal.h"
#include "json/names.h"
#include "values/dict.h"
#include "values/key.h"

#define NAME_SHOWN 60 /* bytes */

/* Adds the unescaped name of a key. Of packed keys, only a scalar's is taken for exact. */
static void spell(struct json_text *name, struct shmgc_key key)
{
	const char *data;
	size_t size;

	if (key.kind == SHMGC_VALUE_STRING) {
		text_add(name, key_data(&key, &size), key.size);
	} else if (key.kind == SHMGC_VALUE_INT) {
		shmgc__text_int(name, key.number);
	} else if (key.kind == SHMGC_VALUE_BYTES) {
		if (shmgc__text_allows(name, "a key that is bytes"))
			shmgc__text_base64(name, key.data, key.size, SIZE_MAX);
	} else {
		data = shmgc__packed_text(&key, &size);
		if (!size || *data == '[' || *data == '{')
			shmgc__text_allows(name,
					   "a key that is no string, number, boolean or null");
		text_add(name, data, size);
	}
}

static void add_and_free(struct json_text *text, struct json_text *name)
{
	if (name->failed)
		text->failed = true;
	else
		shmgc__text_escaped(text, name->data, name->size, SIZE_MAX);
	free(name->data);
}

void shmgc__text_key(struct json_text *text, struct shmgc_key key)
{
	struct json_text name = { .flags = text->flags };

	if (key.kind == SHMGC_VALUE_STRING) {
		shmgc__text_escaped(text, key.data, key.size, SIZE_MAX);
	} else {
		spell(&name, key);
		add_and_free(text, &name);
	}
}

/* These two return 1, 0, or -1 for a failure. */
static int has_key(shmgc_thread *t, shmgc_value object, struct shmgc_key key)
{
	enum form form = form_of(t, object);
	struct pairs pairs;

	if (is_dict(form)) {
		pairs = pairs_of(object, form);
		return shmgc__dict_find(&pairs, &key) >= 0;
	}
	if (shmgc_map_get(t, object, key))
		return 1;
	return errno == ENOENT ? 0 : -1;
}

/* A name that was not taken is from now on. */
static int is_taken(struct json_names *names, shmgc_thread *t, shmgc_value object,
		    struct shmgc_key key, const struct json_text *name)
{
	struct shmgc_key integer = shmgc_key_int(0);
	int taken;

	if (key.kind == SHMGC_VALUE_STRING && name->size == key.size)
		return shmgc__string_set_add(&names->given, name->data, name->size);
	taken = has_key(t, object, shmgc_key_string_n(name->data, name->size));
	if (!taken && shmgc__parse_int(name->data, name->size, &integer.number)) {
		if (key.kind == SHMGC_VALUE_INT && !names->may_expire)
			return 0;
		taken = key_equal(&key, &integer) ? 0 : has_key(t, object, integer);
	}
	return taken ?: shmgc__string_set_add(&names->given, name->data, name->size);
}

void shmgc__text_name(struct json_text *text, struct json_names *names, shmgc_thread *t,
		      shmgc_value object, struct shmgc_key key)
{
	struct json_text name = { .flags = text->flags };
	size_t size;
	int taken;

	if (key.kind == SHMGC_VALUE_STRING && !names->may_expire)
		return shmgc__text_key(text, key);
	spell(&name, key);
	size = name.size;
	while (!name.failed && (taken = is_taken(names, t, object, key, &name))) {
		if (taken > 0 && !(name.flags & SHMGC_JSON_LOSSY))
			taken = shmgc__fail(
				EDOM, "JSON cannot hold two keys that are both written \"%.*s\"",
				size < NAME_SHOWN ? (int)size : NAME_SHOWN, name.data);
		name.failed = taken < 0;
		name.size = size;
		text_add_literal(&name, " (");
		shmgc__text_int(&name, ++names->renamed + 1);
		text_add_literal(&name, ")");
	}
	add_and_free(text, &name);
}
