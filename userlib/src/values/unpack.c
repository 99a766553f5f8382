// SPDX-License-Identifier: MIT
/* Reading values of any kind in one call, for programs that convert them wholesale. */
#include "base/error.h"
#include "values/dict.h"
#include "values/list.h"
#include "values/scalar.h"
#include "values/tagged.h"

static inline __attribute__((__always_inline__)) int unpack(shmgc_thread *t, shmgc_value value,
							    struct shmgc_unpacked *out)
{
	enum form form = form_of(t, value);

	out->value = value;
	switch (form) {
	case FORM_INT:
		out->kind = SHMGC_VALUE_INT;
		out->integer = int_of(value);
		return 0;
	case FORM_DOUBLE:
		out->kind = SHMGC_VALUE_DOUBLE;
		out->real = shmgc__double_of(value);
		return 0;
	case FORM_STRING:
		out->kind = SHMGC_VALUE_STRING;
		out->data = string_of(value, &out->text);
		return 0;
	case FORM_BYTES:
		out->data = object_of(value);
		out->text.size = shmgc_length(value);
		break;
	case FORM_LIST:
	case FORM_LONG_LIST:
		out->length = items_of(value, form).length;
		break;
	case FORM_DICT:
	case FORM_LONG_DICT:
		out->length = pairs_of(value, form).values.length;
		break;
	default:
		break;
	}
	out->kind = shmgc__form_kind(form);
	return form == FORM_ERROR ? -1 : 0;
}

int shmgc_unpack(shmgc_thread *t, shmgc_value value, struct shmgc_unpacked *out)
{
	return unpack(t, value, out);
}

static int unpack_range(shmgc_thread *t, struct items items, size_t first, size_t count,
			struct shmgc_unpacked *out)
{
	if (first > items.length || count > items.length - first)
		return shmgc__fail(ENOENT, "%zu items from %zu on were asked for, of %zu", count,
				   first, items.length);
	for (size_t i = 0; out && i < count; i++)
		if (unpack(t, *item_at(items, first + i), &out[i]))
			return -1;
	return 0;
}

int shmgc_unpack_items(shmgc_thread *t, shmgc_value value, size_t first, size_t count,
		       struct shmgc_unpacked *keys, struct shmgc_unpacked *values)
{
	enum form form = content_form(t, &value);
	struct pairs pairs;

	if (is_list(form) && !keys)
		return unpack_range(t, items_of(value, form), first, count, values);
	if (!is_dict(form))
		return shmgc__wrong_kind(form, keys ? "a dictionary" : "a list or a dictionary");
	pairs = pairs_of(value, form);
	return unpack_range(t, pairs.keys, first, count, keys) ?:
		       unpack_range(t, pairs.values, first, count, values);
}
