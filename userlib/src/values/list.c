// SPDX-License-Identifier: MIT
/* Immutable lists: flat if they are short, and otherwise a tree of parts. */
#include "base/error.h"
#include "values/format.h"
#include "values/list.h"
#include "values/tagged.h"

struct splice {
	struct items old;
	size_t index;
	size_t removed;
	const shmgc_value *added;
	size_t count;
};

static shmgc_value spliced_item(const struct splice *splice, size_t index)
{
	if (index < splice->index)
		return *item_at(splice->old, index);
	if (index - splice->index < splice->count)
		return splice->added[index - splice->index];
	return *item_at(splice->old, index - splice->count + splice->removed);
}

/* The part of the old list that has just these items of the new one, if there is such a part. */
static void *unchanged_part(const struct splice *splice, size_t first, size_t length)
{
	bool before = first + length <= splice->index;
	bool after = first >= splice->index + splice->count && splice->count == splice->removed;
	struct items part = splice->old;

	if (!length || (!before && !after))
		return NULL;
	while (part.length > length && part.length > LIST_FLAT_MAX)
		part = part_with(part, &first);
	return part.length == length && !first ? part.list : NULL;
}

static void *make_flat(shmgc_thread *t, const struct splice *splice, size_t first, size_t length)
{
	shmgc_value *items = form_new(t, FORM_LIST, length);

	for (size_t i = 0; items && i < length; i++)
		shmgc_store(t, &items[i], spliced_item(splice, first + i));
	return items;
}

static void *make_part(shmgc_thread *t, const struct splice *splice, size_t first, size_t length)
{
	void *part = unchanged_part(splice, first, length);
	struct long_list *list;
	size_t span;

	if (part)
		return part;
	if (length <= LIST_FLAT_MAX)
		return make_flat(t, splice, first, length);
	span = (size_t)1 << part_shift(length);
	list = form_new(t, FORM_LONG_LIST, (length - 1) / span + 1);
	if (!list)
		return NULL;
	list->length = length;
	for (size_t done = 0; done < length; done += span) {
		part = make_part(t, splice, first + done,
				 length - done < span ? length - done : span);
		if (!part)
			return NULL;
		shmgc_store(t, &list->parts[done / span], part);
	}
	return list;
}

void *shmgc__splice(shmgc_thread *t, struct items old, size_t index, size_t removed,
		    const shmgc_value *added, size_t count)
{
	struct splice splice = { old, index, removed, added, count };

	return make_part(t, &splice, 0, old.length - removed + count);
}

shmgc_value shmgc_list(shmgc_thread *t, const shmgc_value *items, size_t count)
{
	if (!all_values(items, count))
		return NULL;
	return shmgc__splice(t, (struct items){ NULL, 0 }, 0, 0, items, count);
}

/* Fails unless @list is a list that has @count items from @index on. */
static int open_range(shmgc_thread *t, shmgc_value list, size_t index, size_t count,
		      struct items *items)
{
	enum form form = content_form(t, &list);

	if (!is_list(form))
		return shmgc__wrong_kind(form, "a list");
	*items = items_of(list, form);
	if (index <= items->length && count <= items->length - index)
		return 0;
	return shmgc__fail(ENOENT, "a list of %zu items has no item %zu", items->length,
			   index > items->length ? index : items->length);
}

shmgc_value shmgc_list_get(shmgc_thread *t, shmgc_value list, size_t index)
{
	struct items items = { 0 };

	return open_range(t, list, index, 1, &items) ? NULL : *item_at(items, index);
}

shmgc_value shmgc_list_splice(shmgc_thread *t, shmgc_value list, size_t index, size_t removed,
			      const shmgc_value *items, size_t count)
{
	struct items old = { 0 };

	if (!all_values(items, count) || open_range(t, list, index, removed, &old))
		return NULL;
	return shmgc__splice(t, old, index, removed, items, count);
}

shmgc_value shmgc_list_with(shmgc_thread *t, shmgc_value list, size_t index, shmgc_value item)
{
	return shmgc_list_splice(t, list, index, 1, &item, 1);
}
