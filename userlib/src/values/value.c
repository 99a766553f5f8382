// SPDX-License-Identifier: MIT
/* What applies to values of every kind: length, equality and size. */
#include <math.h>

#include "base/error.h"
#include "runtime/handle.h"
#include "runtime/section.h"
#include "runtime/thread.h"
#include "runtime/type.h"
#include "values/array.h"
#include "values/dict.h"
#include "values/format.h"
#include "values/key.h"
#include "values/list.h"
#include "values/tagged.h"
#include "values/value.h"

int shmgc__too_deep(void)
{
	return shmgc__fail(ELOOP, "nesting is deeper than the limit of %d", SHMGC_DEPTH_MAX);
}

static SHMGC_COLD_ shmgc_value fail_handle(shmgc_thread *t, shmgc_handle handle, int error_if_empty)
{
	if (shmgc__need_reader(t, "read a handle"))
		return NULL;
	if (!handle)
		shmgc__fail(EINVAL, "the handle is 0; check the call that should have given it");
	else if (shmgc__handle_index(shmgc__heap_of(t), handle) >= 0)
		shmgc__fail(error_if_empty, "the handle holds no value");
	return NULL;
}

shmgc_value shmgc_handle_value(shmgc_thread *t, shmgc_handle handle)
{
	return shmgc_handle_get(t, handle) ?: fail_handle(t, handle, ENOENT);
}

shmgc_value shmgc__handle_value(shmgc_thread *t, shmgc_handle handle)
{
	return shmgc_handle_get(t, handle) ?: fail_handle(t, handle, EINVAL);
}

ssize_t shmgc_value_length(shmgc_thread *t, shmgc_value value)
{
	enum form form = content_form(t, &value);
	struct shmgc_array_info array;
	struct shmgc_text text;

	switch (shmgc__form_kind(form)) {
	case SHMGC_VALUE_STRING:
		string_of(value, &text);
		return text.size;
	case SHMGC_VALUE_BYTES:
		return shmgc_length(value);
	case SHMGC_VALUE_LIST:
		return items_of(value, form).length;
	case SHMGC_VALUE_DICT:
		return pairs_of(value, form).values.length;
	case SHMGC_VALUE_ARRAY:
		shmgc__array_of(value, &array);
		return array.size / (shmgc_dtype_size(array.dtype) ?: 1);
	default:
		return shmgc__wrong_kind(form, "a value that has a length");
	}
}

/* Besides 1, 0 and -1, a comparison can give this: the answer depends on what the two contain. */
#define IF_CONTENTS_ARE 2

/* Whether the form counts as a level of nesting. */
static bool nests(enum form form)
{
	return is_list(form) || is_dict(form) || form == FORM_TAGGED;
}

static bool equal_mixed(int64_t integer, double real)
{
	return real >= -0x1p63 && real < 0x1p63 && (int64_t)real == integer &&
	       real == (double)integer;
}

static bool equal_doubles(double a, double b)
{
	return a == b || (isnan(a) && isnan(b));
}

static bool equal_blobs(const void *a, const void *b)
{
	return shmgc_is_object(a) && shmgc_is_object(b) && shmgc_length(a) == shmgc_length(b) &&
	       !memcmp(a, b, shmgc_length(a));
}

static bool equal_arrays(shmgc_value left, shmgc_value right)
{
	struct shmgc_array_info a, b;

	shmgc__array_of(left, &a);
	shmgc__array_of(right, &b);
	return a.dtype == b.dtype && a.rank == b.rank &&
	       !memcmp(a.shape, b.shape, a.rank * sizeof(*a.shape)) &&
	       !memcmp(a.data, b.data, a.size);
}

static bool equal_tags(const struct tagged *a, const struct tagged *b)
{
	return a->tag == b->tag || equal_blobs(a->tag, b->tag);
}

static int equal_outside(shmgc_thread *t, shmgc_value a, shmgc_value b, unsigned int depth)
{
	enum form form, other;

	if (a == b)
		return a ? 1 : -1;
	form = form_of(t, a);
	other = form_of(t, b);
	if (form == FORM_ERROR || other == FORM_ERROR)
		return -1;
	if (form == FORM_INT && other == FORM_DOUBLE)
		return equal_mixed(int_of(a), shmgc__double_of(b));
	if (form == FORM_DOUBLE && other == FORM_INT)
		return equal_mixed(int_of(b), shmgc__double_of(a));
	if (is_array(form) && is_array(other))
		return equal_arrays(a, b);
	if (form != other)
		return 0;
	if (nests(form) && depth == SHMGC_DEPTH_MAX)
		return shmgc__too_deep();

	switch (shmgc__form_kind(form)) {
	case SHMGC_VALUE_INT:
		return int_of(a) == int_of(b);
	case SHMGC_VALUE_DOUBLE:
		return equal_doubles(shmgc__double_of(a), shmgc__double_of(b));
	case SHMGC_VALUE_STRING:
	case SHMGC_VALUE_BYTES:
	case SHMGC_VALUE_KEY:
		return equal_blobs(a, b);
	case SHMGC_VALUE_TAGGED:
		return equal_tags(object_of(a), object_of(b)) ? IF_CONTENTS_ARE : 0;
	case SHMGC_VALUE_LIST:
	case SHMGC_VALUE_DICT:
		return IF_CONTENTS_ARE;
	default:
		return 0;
	}
}

/* One level of a comparison: two values of one form, and the latest pair of their contents. */
struct comparison {
	shmgc_value a, b;
	size_t next;
	shmgc_value inner_a, inner_b;
};

static int equal_inner(shmgc_thread *t, struct comparison *c, shmgc_value a, shmgc_value b,
		       unsigned int depth)
{
	c->next++;
	c->inner_a = a;
	c->inner_b = b;
	return equal_outside(t, a, b, depth);
}

static int equal_items(shmgc_thread *t, struct comparison *c, struct items a, struct items b,
		       unsigned int depth)
{
	int same = a.length == b.length;

	while (same == 1 && c->next < a.length)
		same = equal_inner(t, c, *item_at(a, c->next), *item_at(b, c->next), depth);
	return same;
}

static int equal_pairs(shmgc_thread *t, struct comparison *c, struct pairs a, struct pairs b,
		       unsigned int depth)
{
	int same = a.keys.length == b.keys.length;

	if (a.keys.list == b.keys.list)
		return equal_items(t, c, a.values, b.values, depth);
	while (same == 1 && c->next < a.keys.length) {
		struct shmgc_text text;
		struct shmgc_key key = key_of(*item_at(a.keys, c->next), &text);
		ssize_t place = shmgc__dict_find(&b, &key);

		if (place < 0)
			return 0;
		same = equal_inner(t, c, *item_at(a.values, c->next), *item_at(b.values, place),
				   depth);
	}
	return same;
}

/* Goes on to the end, or to the next pair of contents that has contents of its own. */
static __attribute__((__noinline__)) int equal_onwards(shmgc_thread *t, struct comparison *c,
						       unsigned int depth)
{
	enum form form = form_of(t, c->a);
	const struct tagged *a = object_of(c->a), *b = object_of(c->b);

	if (is_list(form))
		return equal_items(t, c, items_of(c->a, form), items_of(c->b, form), depth);
	if (is_dict(form))
		return equal_pairs(t, c, pairs_of(c->a, form), pairs_of(c->b, form), depth);
	if (form != FORM_TAGGED)
		return -1;
	return c->next ? 1 : equal_inner(t, c, a->content, b->content, depth);
}

/* Only this small frame recurs, so the deepest value fits the stack of one of musl's threads. */
static __attribute__((__noinline__)) int equal_contents(shmgc_thread *t, shmgc_value a,
							shmgc_value b, unsigned int depth)
{
	struct comparison c = { .a = a, .b = b };
	int same;

	while ((same = equal_onwards(t, &c, depth)) == IF_CONTENTS_ARE) {
		same = equal_contents(t, c.inner_a, c.inner_b, depth + 1);
		if (same != 1)
			break;
	}
	return same;
}

int shmgc_equal(shmgc_thread *t, shmgc_value a, shmgc_value b)
{
	int same = equal_outside(t, a, b, 0);

	return same == IF_CONTENTS_ARE ? equal_contents(t, a, b, 1) : same;
}

uint64_t shmgc__object_size(shmgc_thread *t, const void *object)
{
	shmgc_type type = shmgc_type_by_id(shmgc__heap_of(t), shmgc_type_id_of(object));

	return SHMGC_HEADER_SIZE + (type ? shmgc__payload_size(type, shmgc_length(object)) : 0);
}

#define RECENT_KEYS 8

struct measure {
	shmgc_thread *t;
	uint64_t total;
	uint64_t limit;
	/* By depth, so that a run of records is charged once for the keys that it shares. */
	void *recent_keys[RECENT_KEYS];
};

static int measure(struct measure *m, shmgc_value value, unsigned int depth);

static int measure_all(struct measure *m, shmgc_value *refs, size_t count, unsigned int depth)
{
	for (size_t i = 0; i < count && m->total <= m->limit; i++)
		if (shmgc_is_object(refs[i]) && measure(m, refs[i], depth))
			return -1;
	return 0;
}

static int measure_keys(struct measure *m, void *keys, unsigned int depth)
{
	void **recent = &m->recent_keys[depth % RECENT_KEYS];

	if (*recent == keys)
		return 0;
	*recent = keys;
	return measure(m, keys, depth);
}

static int measure(struct measure *m, shmgc_value value, unsigned int depth)
{
	enum form form = form_of(m->t, value);
	struct long_list *long_list = object_of(value);
	struct long_dict *long_dict = object_of(value);
	struct index *index = object_of(value);
	struct dict *dict = object_of(value);

	if (form == FORM_ERROR)
		return -1;
	if (nests(form) && depth == SHMGC_DEPTH_MAX)
		return shmgc__too_deep();
	m->total += shmgc__object_size(m->t, value);

	switch (form) {
	case FORM_LIST:
		return measure_all(m, object_of(value), shmgc_length(value), depth + 1);
	case FORM_TAGGED:
		return measure_all(m, object_of(value), sizeof(struct tagged) / sizeof(value),
				   depth + 1);
	case FORM_LONG_LIST:
		return measure_all(m, long_list->parts, shmgc_length(value), depth);
	case FORM_DICT:
		return measure_keys(m, dict->keys, depth) ?:
			       measure_all(m, dict->values, shmgc_length(value), depth + 1);
	case FORM_LONG_DICT:
		return measure_keys(m, long_dict->keys, depth) ?:
			       measure(m, value_of(long_dict->values), depth);
	case FORM_INDEX:
		return measure(m, index->keys, depth) ?: measure(m, value_of(index->table), depth);
	default:
		return 0;
	}
}

int shmgc__measure(shmgc_thread *t, shmgc_value value, uint64_t limit, uint64_t *total)
{
	struct measure m = { .t = t, .total = *total, .limit = limit };
	int err = measure_all(&m, &value, 1, 0);

	*total = m.total;
	return err;
}
