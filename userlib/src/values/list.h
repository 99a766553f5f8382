/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_VALUES_LIST_H
#define SHMGC_VALUES_LIST_H

#include "values/format.h"

/* A list and its length, which tells its form. A short one can be any array of values. */
struct items {
	void *list;
	size_t length;
};

static inline bool is_list(enum form form)
{
	return form == FORM_LIST || form == FORM_LONG_LIST;
}

static inline struct items items_of(shmgc_value list, enum form form)
{
	if (form == FORM_LIST)
		return (struct items){ list, shmgc_length(list) };
	return (struct items){ list, ((struct long_list *)list)->length };
}

/* The logarithm of the length of a long list's parts. */
static inline unsigned int part_shift(size_t length)
{
	return (63 - __builtin_clzll(length - 1)) / LIST_BITS * LIST_BITS;
}

/* The part of a long list that has item *@index, which becomes its index there. */
static inline struct items part_with(struct items items, size_t *index)
{
	unsigned int shift = part_shift(items.length);
	size_t part = *index >> shift, span = (size_t)1 << shift;
	size_t rest = items.length - part * span;

	*index -= part * span;
	items.list = ((struct long_list *)items.list)->parts[part];
	items.length = rest < span ? rest : span;
	return items;
}

static inline shmgc_value *item_at(struct items items, size_t index)
{
	while (items.length > LIST_FLAT_MAX)
		items = part_with(items, &index);
	return (shmgc_value *)items.list + index;
}

/* Whether none is NULL, which would be an earlier failure. */
static inline bool all_values(const shmgc_value *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!values[i])
			return false;
	return true;
}

/* shmgc_list_splice() with arguments that are known to be good. @old must be a real list. */
void *shmgc__splice(shmgc_thread *t, struct items old, size_t index, size_t removed,
		    const shmgc_value *added, size_t count);

#endif /* SHMGC_VALUES_LIST_H */
