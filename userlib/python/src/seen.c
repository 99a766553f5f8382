// SPDX-License-Identifier: MIT
/* The objects that one put has stored, by identity: a hash table with linear probing. */
#include "module.h"

#define SEEN_MIN 16

struct sighting {
	PyObject *object; /* owned, so that no other can get its address */
	size_t mark;
};

static struct sighting *slot_for(const struct seen *seen, PyObject *object)
{
	size_t at = (uintptr_t)object * 0x9e3779b97f4a7c15 >> 24 & (seen->size - 1);

	while (seen->slots[at].object && seen->slots[at].object != object)
		at = (at + 1) & (seen->size - 1);
	return &seen->slots[at];
}

bool seen_find(const struct seen *seen, PyObject *object, size_t *mark)
{
	const struct sighting *slot = seen->count ? slot_for(seen, object) : NULL;

	if (!slot || !slot->object)
		return false;
	*mark = slot->mark;
	return true;
}

static int grow(struct seen *seen)
{
	struct seen larger = { .size = 2 * seen->size ?: SEEN_MIN, .count = seen->count };

	larger.slots = PyMem_Calloc(larger.size, sizeof(*larger.slots));
	if (!larger.slots) {
		PyErr_NoMemory();
		return -1;
	}
	for (size_t i = 0; i < seen->size; i++)
		if (seen->slots[i].object)
			*slot_for(&larger, seen->slots[i].object) = seen->slots[i];
	PyMem_Free(seen->slots);
	*seen = larger;
	return 0;
}

int seen_add(struct seen *seen, PyObject *object, size_t mark)
{
	struct sighting *slot;

	if (seen->count >= seen->size / 4 * 3 && grow(seen))
		return -1;
	slot = slot_for(seen, object);
	if (!slot->object) {
		Py_INCREF(object);
		*slot = (struct sighting){ object, mark };
		seen->count++;
	}
	return 0;
}

void seen_clear(struct seen *seen)
{
	for (size_t i = 0; i < seen->size; i++)
		Py_XDECREF(seen->slots[i].object);
	PyMem_Free(seen->slots);
}
