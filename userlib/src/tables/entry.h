/* SPDX-License-Identifier: MIT */
/* An entry is a key and its value. Every kind of table keeps them, and none changes them. */
#ifndef SHMGC_TABLES_ENTRY_H
#define SHMGC_TABLES_ENTRY_H

#include <shmgc.h>

#include "values/format.h"
#include "values/key.h"

/**
 * struct entry_type - how a table's entries are stored
 * @form: their form
 * @key_offset: where one has its struct entry_key
 */
struct entry_type {
	enum form form;
	size_t key_offset;
};

/* The key's bytes follow this. */
static inline struct entry_key *head_of(const struct entry_type *type, const struct entry *entry)
{
	return (struct entry_key *)((char *)entry + type->key_offset);
}

/* Sets the key and the value. Any other field of the entry is the caller's to set. */
static inline struct entry *entry_new(shmgc_thread *t, const struct entry_type *type,
				      const struct shmgc_key *key, uint32_t hash, shmgc_value value)
{
	size_t size;
	const void *data = key_data(key, &size);
	struct entry *entry = form_new(t, type->form, size);

	if (!entry)
		return NULL;
	*head_of(type, entry) = (struct entry_key){ hash, key->kind };
	if (key->kind == SHMGC_VALUE_INT)
		memcpy(head_of(type, entry) + 1, &key->number, sizeof(key->number));
	else
		memcpy(head_of(type, entry) + 1, data, size);
	shmgc_store(t, &entry->value, value);
	return entry;
}

static inline struct shmgc_key entry_key(const struct entry_type *type, const struct entry *entry)
{
	const struct entry_key *head = head_of(type, entry);
	int64_t number;

	if (head->kind != SHMGC_VALUE_INT)
		return (struct shmgc_key){ head->kind, head + 1, shmgc_length(entry), 0 };
	memcpy(&number, head + 1, sizeof(number));
	return shmgc_key_int(number);
}

#define PLAIN_ENTRY                                              \
	{                                                        \
		FORM_MAP_ENTRY, offsetof(struct map_entry, head) \
	}

#endif /* SHMGC_TABLES_ENTRY_H */
