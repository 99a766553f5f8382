/* SPDX-License-Identifier: GPL-2.0 */
/* The list of roots, messages and other references that the services fill in for a capture. */
#ifndef _SHMGC_ENTRIES_H
#define _SHMGC_ENTRIES_H

#include <linux/kernel.h>
#include <linux/string.h>

#include "uapi/shmgc.h"

/**
 * struct shmgc_entries - a series of struct shmgc_capture_entry
 * @bytes: the series
 * @capacity: their number
 * @size: how many the entries take, which may be more
 */
struct shmgc_entries {
	char *bytes;
	u64 capacity;
	u64 size;
};

/* @name may be NULL. An entry that does not fit is only counted. */
static inline void shmgc_entries_add(struct shmgc_entries *entries,
				     struct shmgc_capture_entry entry, const char *name)
{
	u64 start = entries->size;

	entry.name_size = name ? ALIGN(strlen(name) + 1, sizeof(u64)) : 0;
	entries->size += sizeof(entry) + entry.name_size;
	if (entries->size > entries->capacity)
		return;
	memcpy(entries->bytes + start, &entry, sizeof(entry));
	if (!name)
		return;
	memset(entries->bytes + start + sizeof(entry), 0, entry.name_size);
	memcpy(entries->bytes + start + sizeof(entry), name, strlen(name));
}

#endif /* _SHMGC_ENTRIES_H */
