/* SPDX-License-Identifier: MIT */
/* One large table of entries, kept by a handle. */
#ifndef BENCH_TABLE_H
#define BENCH_TABLE_H

#include "tree.h"

/* The lengths that make entries of 64 and of 200 bytes, with their headers. */
#define SMALL_ENTRY 6
#define LARGE_ENTRY 23

#define ENTRY_BYTES 72 /* of a small one, with its slot */

struct entry {
	long key;
	long values[];
};

struct table {
	long size;
	struct entry *entries[];
};

static shmgc_type entry_type, table_type;

static inline void define_table(void)
{
	entry_type = shmgc_define(heap, SHMGC_ARRAY_TYPE(struct entry, values, SHMGC_I64(key)));
	table_type = shmgc_define(heap,
				  SHMGC_ARRAY_TYPE(struct table, entries, SHMGC_REF(entries[0])));
}

static inline shmgc_handle new_table(long size)
{
	section t = enter();
	struct table *table = shmgc_new_array(t, table_type, size);
	shmgc_handle handle;

	require(table);
	table->size = size;
	handle = shmgc_hold(t, table);
	require(handle);
	leave(t);
	return handle;
}

/* A @length of 0 removes the entry. */
static inline void replace_in(shmgc_handle handle, long key, long length)
{
	struct entry *entry;

	do {
		section t = enter();
		struct table *table = shmgc_handle_get(t, handle);

		entry = length ? shmgc_new_array(t, entry_type, length) : NULL;
		require(entry || !length || errno == EAGAIN);
		if (entry)
			entry->key = key;
		if (entry || !length)
			shmgc_store(t, &table->entries[key], entry);
		leave(t);
	} while (length && !entry);
}

static inline void replace(long key, long length)
{
	replace_in(kept_handle, key, length);
}

static inline void fill_table(long size)
{
	kept_handle = new_table(size);
	for (long key = 0; key < size; key++)
		replace(key, SMALL_ENTRY);
}

/* How many entries are in their own places. */
static inline long count_table(void)
{
	section t = enter();
	struct table *table = kept(t);
	long count = 0;

	for (long key = 0; key < table->size; key++)
		count += table->entries[key] && table->entries[key]->key == key;
	leave(t);
	return count;
}

#endif /* BENCH_TABLE_H */
