// SPDX-License-Identifier: MIT
/* The calls of <shmgc/sorted.h>. */
#include <stdlib.h>

#include "base/error.h"
#include "tables/btree.h"
#include "tables/map.h"
#include "tables/named.h"
#include "tables/table.h"
#include "values/format.h"
#include "values/key.h"

#define RANGE_FLAGS (SHMGC_REVERSE | SHMGC_EXCLUDE_MIN | SHMGC_EXCLUDE_MAX)
#define CHECKED_LANES 64 /* a scan that reads more lanes than this uses a snapshot */

shmgc_value shmgc_sorted_new(shmgc_thread *t)
{
	return value_of(shmgc__map_new(t, &shmgc__sorted_map));
}

static void *create_sorted(shmgc_thread *t, const struct table_request *request)
{
	(void)request;
	return shmgc_sorted_new(t);
}

static int check_sorted(enum form form)
{
	return form == FORM_SORTED_MAP ? 0 : shmgc__wrong_kind(form, "an ordered map");
}

shmgc_handle shmgc_sorted_open(shmgc_heap *heap, const char *root, unsigned int flags)
{
	static const struct table_request request = { create_sorted, check_sorted, NULL };

	return shmgc__table_open(heap, root, flags, &request);
}

/* One end of a range. */
struct limit {
	const struct shmgc_key *key; /* NULL for none */
	bool excluded;
};

/* Whether @key lies beyond @limit, for a scan that runs towards it. */
static bool is_beyond(const struct shmgc_key *key, struct limit limit, bool reverse)
{
	int order;

	if (!limit.key)
		return false;
	order = shmgc__key_compare(key, limit.key);
	return order ? (order < 0) == reverse : limit.excluded;
}

/* Drops the items from the first that lies beyond @end, and says whether there was one. */
static bool cut_at(struct btree_scan *scan, size_t low, struct limit end)
{
	size_t high = scan->count;

	if (low == high || !is_beyond(&scan->items[high - 1].key, end, scan->reverse))
		return false;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (is_beyond(&scan->items[middle].key, end, scan->reverse))
			high = middle;
		else
			low = middle + 1;
	}
	scan->count = low;
	return true;
}

/* Returns whether the items are those of one moment, as they are if no lane changed meanwhile. */
static bool scan_parts(const struct view *view, struct btree_scan *scan, struct limit end)
{
	size_t parts = view_parts(view), step = scan->reverse ? -1 : 1, read = 0;
	size_t first = scan->reverse ? parts - 1 : 0;
	const struct snapshot *seen[CHECKED_LANES];
	bool frozen = view_is_frozen(view);

	if (view->lanes && scan->from)
		first = view->policy->tree->route(view->lanes, scan->from, 0);
	scan->count = 0;
	for (size_t at = first; at < parts && scan->count < scan->most; at += step) {
		const struct snapshot *part = shmgc__view_part(view, at);
		struct tree tree = view_tree(view, part);
		size_t before = scan->count;

		if (!frozen && read == CHECKED_LANES)
			return false;
		if (!frozen)
			seen[read++] = part;
		shmgc__btree_scan(&tree, scan);
		if (cut_at(scan, before, end))
			break;
	}
	for (size_t i = 0; i + 1 < read; i++)
		if (shmgc__view_part(view, first + i * step) != seen[i])
			return false;
	return true;
}

static ssize_t scan_between(struct view *view, struct limit low, struct limit high,
			    struct btree_scan *scan)
{
	struct limit start = scan->reverse ? high : low, end = scan->reverse ? low : high;

	scan->from = start.key;
	scan->after = start.excluded;
	while (!scan_parts(view, scan, end))
		if (shmgc__view_freeze(view))
			return -1;
	return scan->count;
}

/*
 * Sets @end to the least key that is above all those with @prefix: its last byte that is not 255 is
 * raised by one. Returns what to free, or NULL with an error.
 */
static void *end_of_prefix(const struct shmgc_key *prefix, struct shmgc_key *end)
{
	static const struct shmgc_packed_header first_other = { SHMGC_PACKED_MARK, SHMGC_VALUE_KEY,
								0, 0 };
	unsigned char *bytes;

	if (prefix->kind != SHMGC_VALUE_STRING && prefix->kind != SHMGC_VALUE_BYTES)
		return no_value(shmgc__fail(EINVAL, "a prefix must be a string or bytes"));
	bytes = malloc(prefix->size + 1);
	if (!bytes)
		return no_value(shmgc__fail_no_memory());
	*end = (struct shmgc_key){ prefix->kind, bytes, prefix->size, 0 };
	if (prefix->size)
		memcpy(bytes, prefix->data, prefix->size);
	while (end->size && bytes[end->size - 1] == UINT8_MAX)
		end->size--;
	if (end->size)
		bytes[end->size - 1]++;
	else if (prefix->kind == SHMGC_VALUE_STRING)
		*end = shmgc_key_bytes("", 0);
	else
		*end = shmgc_key_packed(&first_other, sizeof(first_other));
	return bytes;
}

ssize_t shmgc_sorted_range(shmgc_thread *t, shmgc_value map, const struct shmgc_range *range,
			   struct shmgc_item *items, size_t count)
{
	struct limit low = { range->min, range->flags & SHMGC_EXCLUDE_MIN };
	struct limit high = { range->max, range->flags & SHMGC_EXCLUDE_MAX };
	struct btree_scan scan = { .reverse = range->flags & SHMGC_REVERSE, items, .most = count };
	struct shmgc_key end;
	struct view view;
	ssize_t found;
	void *bytes;

	if (shmgc__table_view(t, map, &shmgc__sorted_map, &view) ||
	    shmgc__need_flags(range->flags, RANGE_FLAGS))
		return -1;
	if (view.policy != &shmgc__sorted_map)
		return shmgc__fail(EINVAL, "expected an ordered map or a snapshot of one");
	if (!range->prefix)
		return scan_between(&view, low, high, &scan);

	bytes = end_of_prefix(range->prefix, &end);
	if (!bytes)
		return -1;
	if (!is_beyond(range->prefix, low, true))
		low = (struct limit){ range->prefix, false };
	if (!is_beyond(&end, high, false))
		high = (struct limit){ &end, true };
	found = scan_between(&view, low, high, &scan);
	free(bytes);
	return found;
}

static shmgc_value end_of(shmgc_thread *t, shmgc_value map, unsigned int flags,
			  struct shmgc_key *key)
{
	struct shmgc_item item;
	ssize_t found = shmgc_sorted_range(t, map, &(struct shmgc_range){ .flags = flags }, &item,
					   1);

	if (found <= 0)
		return found ? NULL : no_value(shmgc__fail(ENOENT, "the map is empty"));
	if (key)
		*key = item.key;
	return item.value;
}

shmgc_value shmgc_sorted_first(shmgc_thread *t, shmgc_value map, struct shmgc_key *key)
{
	return end_of(t, map, 0, key);
}

shmgc_value shmgc_sorted_last(shmgc_thread *t, shmgc_value map, struct shmgc_key *key)
{
	return end_of(t, map, SHMGC_REVERSE, key);
}
