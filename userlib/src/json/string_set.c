// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "json/string_set.h"

struct member {
	size_t size;
	char data[];
};

static int compare(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	if (a->size != b->size)
		return a->size < b->size ? -1 : 1;
	return memcmp(a->data, b->data, a->size);
}

int shmgc__string_set_add(struct string_set *set, const char *data, size_t size)
{
	struct member *member = malloc(sizeof(*member) + size), **found;

	if (!member)
		return shmgc__fail_no_memory();
	member->size = size;
	memcpy(member->data, data, size);
	found = tsearch(member, &set->tree, compare);
	if (found && *found == member)
		return 0;
	free(member);
	return found ? 1 : shmgc__fail_no_memory();
}

void shmgc__string_set_free(struct string_set *set)
{
	if (set->tree)
		tdestroy(set->tree, free);
}
