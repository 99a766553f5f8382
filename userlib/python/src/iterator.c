// SPDX-License-Identifier: MIT
/* Iterators, which take a section for each item. */
#include "module.h"

struct walk {
	struct proxy *frozen;
	enum iteration what;
	uint64_t cursor;
};

struct iterator {
	PyObject base;
	struct walk walk; /* without a proxy once it has ended */
};

struct advance {
	struct walk *walk;
	PyObject *key;
};

/* Ends with ENOENT, as a list or a dictionary does. */
static shmgc_value next_entry(shmgc_thread *t, shmgc_value snapshot, uint64_t *cursor,
			      struct shmgc_key *key)
{
	shmgc_value value;
	int found = shmgc_map_next(t, snapshot, cursor, key, &value);

	if (!found)
		errno = ENOENT;
	return found > 0 ? value : NULL;
}

static shmgc_value advance(shmgc_thread *t, void *context)
{
	struct advance *step = context;
	struct walk *walk = step->walk;
	shmgc_value from = proxy_value(t, walk->frozen), value, name;
	struct shmgc_key key;

	if (walk->frozen->kind == SHMGC_VALUE_LIST)
		return shmgc_list_get(t, from, walk->cursor++);
	if (walk->frozen->kind == SHMGC_VALUE_DICT)
		value = shmgc_dict_at(t, from, walk->cursor++, &name);
	else
		value = next_entry(t, from, &walk->cursor, &key);
	if (!value || !(walk->what & ITERATE_KEYS))
		return value;
	if (walk->frozen->kind == SHMGC_VALUE_DICT)
		step->key = stored_key_to_python(t, name);
	else
		step->key = key_to_python(key);
	if (!step->key)
		return NULL;
	return walk->what & ITERATE_VALUES ? value : SHMGC_NULL;
}

/* Returns 1 with the next item, or 0 at the end. Unless keys were asked for, @key is NULL. */
static int walk_next(struct walk *walk, PyObject **key, PyObject **value)
{
	struct advance step = { .walk = walk };
	int found = section_fetch(walk->frozen->client, advance, &step, value);

	if (found <= 0)
		Py_CLEAR(step.key);
	*key = key_finish(step.key);
	if (!step.key || *key)
		return found;
	Py_CLEAR(*value);
	return -1;
}

PyObject *iterator_new(struct proxy *proxy, enum iteration what)
{
	struct proxy *frozen = collection_freeze(proxy);
	struct iterator *iterator = frozen ? PyObject_New(struct iterator, iterator_type) : NULL;

	if (iterator)
		iterator->walk = (struct walk){ .frozen = frozen, .what = what };
	else
		Py_XDECREF(frozen);
	return (PyObject *)iterator;
}

static PyObject *iterator_next(struct iterator *iterator)
{
	struct walk walk = iterator->walk;
	PyObject *key, *value;
	int found;

	if (!walk.frozen)
		return NULL;
	/* On a copy, since another thread may end the iterator while this one waits. */
	Py_INCREF(walk.frozen);
	found = walk_next(&walk, &key, &value);
	if (found > 0)
		iterator->walk.cursor = walk.cursor;
	else if (!found)
		Py_CLEAR(iterator->walk.frozen);
	Py_DECREF(walk.frozen);
	if (!key)
		return value;
	if (walk.what == ITERATE_ITEMS)
		return Py_BuildValue("NN", key, value);
	Py_DECREF(value);
	return key;
}

static void iterator_dealloc(struct iterator *iterator)
{
	Py_XDECREF(iterator->walk.frozen);
	free_instance(iterator);
}

static PyType_Slot iterator_slots[] = {
	{ Py_tp_new, refuse_new },
	{ Py_tp_dealloc, iterator_dealloc },
	{ Py_tp_iter, PyObject_SelfIter },
	{ Py_tp_iternext, iterator_next },
	{ 0 },
};

PyType_Spec iterator_spec = {
	.name = "shmgc._shmgc.Iterator",
	.basicsize = sizeof(struct iterator),
	.flags = Py_TPFLAGS_DEFAULT,
	.slots = iterator_slots,
};
