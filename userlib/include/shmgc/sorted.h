/* SPDX-License-Identifier: MIT */
/*
 * An ordered map is a map whose keys are kept in order. Use it through <shmgc/map.h>, whose calls
 * and guarantees all apply; shmgc_map_next() lists its snapshots in ascending order.
 *
 * Numbers come first, by value, then strings, then bytes, and then other packed keys. Strings and
 * bytes sort as memcmp() has it, which for UTF-8 is by code point. A get or a put takes logarithmic
 * time.
 */
#ifndef SHMGC_SORTED_H
#define SHMGC_SORTED_H

#include <shmgc/map.h>

SHMGC_BEGIN_DECLS_

shmgc_value shmgc_sorted_new(shmgc_thread *t);

/* As shmgc_map_open(). A root that holds anything but an ordered map is EINVAL. */
shmgc_handle shmgc_sorted_open(shmgc_heap *heap, const char *root, unsigned int flags);

#define SHMGC_REVERSE (1U << 0)
#define SHMGC_EXCLUDE_MIN (1U << 1)
#define SHMGC_EXCLUDE_MAX (1U << 2)

/**
 * struct shmgc_range - the keys that meet all of these; zero what is not used. The layout is fixed.
 * @min: the least key, or NULL
 * @max: the greatest key, or NULL
 * @prefix: a string or bytes that the keys begin with, and whose kind they have, or NULL
 * @flags: SHMGC_REVERSE lists them from the greatest down, and the others leave an end out
 */
struct shmgc_range {
	const struct shmgc_key *min;
	const struct shmgc_key *max;
	const struct shmgc_key *prefix;
	unsigned int flags;
};

/* The key's data lies in the heap. The layout is fixed. */
struct shmgc_item {
	struct shmgc_key key;
	shmgc_value value;
};

/*
 * Fills @items with the first @count entries of a range, or all if there are fewer, and returns how
 * many. @map is an ordered map, whose entries are those of one moment, or a snapshot of one. To go
 * on, make the last key the range's start, and exclude it.
 */
ssize_t shmgc_sorted_range(shmgc_thread *t, shmgc_value map, const struct shmgc_range *range,
			   struct shmgc_item *items, size_t count);

/* These return the value of the least or the greatest key, and set @key unless that is NULL. */
shmgc_value shmgc_sorted_first(shmgc_thread *t, shmgc_value map, struct shmgc_key *key);
shmgc_value shmgc_sorted_last(shmgc_thread *t, shmgc_value map, struct shmgc_key *key);

SHMGC_END_DECLS_

#endif /* SHMGC_SORTED_H */
