// SPDX-License-Identifier: MIT
/* Lookups and changed copies by path or by JSON pointer. */
#include <stdlib.h>

#include "base/error.h"
#include "json/decimal.h"
#include "json/field.h"
#include "values/dict.h"
#include "values/format.h"
#include "values/list.h"
#include "values/tagged.h"
#include "values/value.h"

#define SHOWN_KEY_MAX 64

struct path {
	const struct shmgc_key *steps;
	size_t count;
	bool textual; /* each step is a string, which may stand for a key of another kind */
};

static shmgc_value no_such_step(const struct path *path, size_t step, enum form form)
{
	const struct shmgc_key *key = &path->steps[step];
	const unsigned char *data = key->data;
	char shown[SHOWN_KEY_MAX + 1] = { 0 };

	if (key->kind == SHMGC_VALUE_INT)
		shmgc__print_int(shown, key->number);
	else
		for (size_t i = 0; i < key->size && i < SHOWN_KEY_MAX; i++)
			shown[i] = data[i] >= ' ' && data[i] <= '~' ? data[i] : '?';
	return no_value(shmgc__fail(ENOENT, "step %zu of the path, \"%s\", is not in the %s there",
				    step + 1, shown,
				    shmgc_value_kind_name(shmgc__form_kind(form))));
}

/* Makes an integer key of a textual step, if that is the integer's one way of being written. */
static bool read_as_int(struct shmgc_key *key)
{
	const char *text = key->data;
	int64_t number;

	if (!shmgc__parse_int(text, key->size, &number) || (!number && *text == '-'))
		return false;
	*key = shmgc_key_int(number);
	return true;
}

static shmgc_value list_step(struct items items, struct shmgc_key *key, bool textual)
{
	if (textual && key->size == 1 && *(const char *)key->data == '-')
		*key = shmgc_key_int(items.length);
	else if (textual)
		read_as_int(key);
	if (key->kind != SHMGC_VALUE_INT || (uint64_t)key->number >= items.length)
		return NULL;
	return *item_at(items, key->number);
}

static shmgc_value dict_step(struct pairs pairs, struct shmgc_key *key, bool textual)
{
	ssize_t place = shmgc__dict_find(&pairs, key);
	struct shmgc_key other = *key;

	if (place < 0 && textual && read_as_int(&other)) {
		place = shmgc__dict_find(&pairs, &other);
		if (place >= 0)
			*key = other;
	}
	return place < 0 ? NULL : *item_at(pairs.values, place);
}

static shmgc_value map_step(shmgc_thread *t, shmgc_value map, struct shmgc_key key, bool textual)
{
	shmgc_value found = shmgc_map_get(t, map, key);
	struct shmgc_key other = key;

	if (!found && textual && read_as_int(&other))
		found = shmgc_map_get(t, map, other);
	if (!found && textual)
		found = shmgc_map_get(t, map, shmgc_key_bytes(key.data, key.size));
	return found;
}

static int follow(shmgc_thread *t, shmgc_value value, const struct path *path,
		  struct shmgc_place *place)
{
	ssize_t taken;

	for (size_t step = 0; step < path->count; step++) {
		struct shmgc_key key = path->steps[step];
		enum form form = content_form(t, &value);

		switch (shmgc__form_kind(form)) {
		case SHMGC_VALUE_ERROR:
			return -1;
		case SHMGC_VALUE_LIST:
			value = list_step(items_of(value, form), &key, path->textual);
			break;
		case SHMGC_VALUE_DICT:
			value = dict_step(pairs_of(value, form), &key, path->textual);
			break;
		case SHMGC_VALUE_MAP:
		case SHMGC_VALUE_SORTED_MAP:
		case SHMGC_VALUE_WEAK_MAP:
		case SHMGC_VALUE_CACHE:
		case SHMGC_VALUE_SNAPSHOT:
			value = map_step(t, value, key, path->textual);
			if (!value && errno != ENOENT)
				return -1;
			break;
		case SHMGC_VALUE_OBJECT:
			taken = shmgc__field_find(t, value, path->steps + step, path->count - step,
						  place);
			if (taken < 0)
				return -1;
			if (taken && step + taken == path->count)
				return 0;
			value = taken ? place->value : NULL;
			step += value ? taken - 1 : taken;
			break;
		default:
			value = NULL;
		}
		if (!value) {
			no_such_step(path, step, form);
			return -1;
		}
	}
	*place = (struct shmgc_place){ .value = value };
	return value ? 0 : -1;
}

/* A copy of @value with @item at the end of the path from @step on, or nothing there if NULL. */
static shmgc_value change(shmgc_thread *t, shmgc_value value, const struct path *path, size_t step,
			  shmgc_value item)
{
	struct shmgc_key key = path->steps[step];
	bool last = step + 1 == path->count, can_add = last && item;
	shmgc_value whole = value, old;
	enum form form = content_form(t, &value);

	if (is_list(form)) {
		struct items items = items_of(value, form);

		old = list_step(items, &key, path->textual);
		can_add &= key.kind == SHMGC_VALUE_INT && (uint64_t)key.number == items.length;
	} else if (is_dict(form)) {
		old = dict_step(pairs_of(value, form), &key, path->textual);
	} else {
		return no_value(shmgc__wrong_kind(form, "a list or a dictionary on the path"));
	}
	if (!old && !can_add)
		return no_such_step(path, step, form);
	if (!last) {
		item = change(t, old, path, step + 1, item);
		if (!item)
			return NULL;
	}
	if (is_list(form))
		item = shmgc_list_splice(t, value, key.number, !!old, &item, !!item);
	else if (item)
		item = shmgc_dict_with(t, value, key, item);
	else
		item = shmgc_dict_without(t, value, key);
	return whole == value ? item : shmgc_tagged(t, ((struct tagged *)whole)->tag, item);
}

static shmgc_value change_at(shmgc_thread *t, shmgc_value value, const struct path *path,
			     shmgc_value item)
{
	if (!value)
		return NULL;
	if (path->count > SHMGC_DEPTH_MAX)
		return no_value(shmgc__too_deep());
	if (path->count)
		return change(t, value, path, 0, item);
	return item ?: no_value(shmgc__fail(EINVAL, "an empty path leads to nothing to remove"));
}

shmgc_value shmgc_path_get(shmgc_thread *t, shmgc_value value, const struct shmgc_key *path,
			   size_t count)
{
	struct shmgc_place place;

	if (follow(t, value, &(struct path){ path, count, false }, &place))
		return NULL;
	return shmgc__place_value(t, &place);
}

shmgc_value shmgc_path_with(shmgc_thread *t, shmgc_value value, const struct shmgc_key *path,
			    size_t count, shmgc_value item)
{
	return item ? change_at(t, value, &(struct path){ path, count, false }, item) : NULL;
}

shmgc_value shmgc_path_without(shmgc_thread *t, shmgc_value value, const struct shmgc_key *path,
			       size_t count)
{
	return change_at(t, value, &(struct path){ path, count, false }, NULL);
}

/* Returns the path, its steps and their text in one block, for the caller to free. */
static struct path *parse_pointer(const char *pointer)
{
	struct shmgc_key *steps;
	struct path *path;
	size_t count = 0, size;
	char *text;

	if (*pointer && *pointer != '/')
		return no_value(
			shmgc__fail(EINVAL, "a JSON pointer must be empty or start with /"));
	for (size = 0; pointer[size]; size++) {
		count += pointer[size] == '/';
		if (pointer[size] == '~' && pointer[size + 1] != '0' && pointer[size + 1] != '1')
			return no_value(shmgc__fail(EINVAL, "write ~ as ~0 in a JSON pointer"));
	}
	path = malloc(sizeof(*path) + count * sizeof(*steps) + size);
	if (!path)
		return no_value(shmgc__fail_no_memory());
	steps = (struct shmgc_key *)(path + 1);
	text = (char *)(steps + count);
	*path = (struct path){ steps, count, true };
	for (size_t step = 0; step < count; step++) {
		steps[step] = shmgc_key_string_n(text, 0);
		for (pointer++; *pointer && *pointer != '/'; pointer++, steps[step].size++)
			*text++ = *pointer != '~' ? *pointer : *++pointer == '0' ? '~' : '/';
	}
	return path;
}

int shmgc_pointer_find(shmgc_thread *t, shmgc_value value, const char *pointer,
		       struct shmgc_place *place)
{
	struct path *path = value ? parse_pointer(pointer) : NULL;
	int err = path ? follow(t, value, path, place) : -1;

	free(path);
	return err;
}

shmgc_value shmgc_pointer_get(shmgc_thread *t, shmgc_value value, const char *pointer)
{
	struct shmgc_place place;

	return shmgc_pointer_find(t, value, pointer, &place) ? NULL : shmgc__place_value(t, &place);
}

static shmgc_value change_at_pointer(shmgc_thread *t, shmgc_value value, const char *pointer,
				     shmgc_value item)
{
	struct path *path = value ? parse_pointer(pointer) : NULL;

	value = path ? change_at(t, value, path, item) : NULL;
	free(path);
	return value;
}

shmgc_value shmgc_pointer_with(shmgc_thread *t, shmgc_value value, const char *pointer,
			       shmgc_value item)
{
	return item ? change_at_pointer(t, value, pointer, item) : NULL;
}

shmgc_value shmgc_pointer_without(shmgc_thread *t, shmgc_value value, const char *pointer)
{
	return change_at_pointer(t, value, pointer, NULL);
}
