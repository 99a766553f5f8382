// SPDX-License-Identifier: MIT
/* Walking collections, a section for each item: iterators, and to_python(). */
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
		step->key = scalar_to_python(t, name, shmgc_value_kind_of(t, name));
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
	*key = step.key;
	return found;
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

struct copy {
	PyObject *keys; /* of dictionaries, so that records share them */
	unsigned int items;
};

static PyObject *copy_out(struct copy *copy, PyObject *object, unsigned int depth);

static int add_item(struct copy *copy, PyObject *to, PyObject *key, PyObject *value,
		    unsigned int depth)
{
	PyObject *plain = copy_out(copy, value, depth);
	int err;

	if (!plain)
		return -1;
	if (key) {
		key = PyDict_SetDefault(copy->keys, key, key);
		err = key ? PyDict_SetItem(to, key, plain) : -1;
	} else {
		err = PyList_Append(to, plain);
	}
	Py_DECREF(plain);
	return err ?: take_breath(&copy->items);
}

static PyObject *copy_out(struct copy *copy, PyObject *object, unsigned int depth)
{
	struct proxy *proxy = as_proxy(object);
	PyObject *result, *key, *value;
	struct walk walk = { 0 };

	if (!proxy || proxy->kind == SHMGC_VALUE_OBJECT) {
		Py_INCREF(object);
		return object;
	}
	if (proxy->kind == SHMGC_VALUE_BYTES || proxy->kind == SHMGC_VALUE_ARRAY)
		return PyObject_CallMethod(object, "_to_python", NULL);
	if (depth == SHMGC_DEPTH_MAX)
		return PyErr_Format(PyExc_ValueError,
				    "nesting is deeper than %d; does a map contain itself?",
				    SHMGC_DEPTH_MAX);
	walk.what = proxy->kind == SHMGC_VALUE_LIST ? ITERATE_VALUES : ITERATE_ITEMS;
	walk.frozen = collection_freeze(proxy);
	if (!walk.frozen)
		return NULL;
	result = walk.what == ITERATE_ITEMS ? PyDict_New() : PyList_New(0);
	while (result) {
		int found = walk_next(&walk, &key, &value);

		if (!found)
			break;
		if (found < 0 || add_item(copy, result, key, value, depth + 1))
			Py_CLEAR(result);
		Py_XDECREF(key);
		Py_XDECREF(value);
	}
	Py_DECREF(walk.frozen);
	return result;
}

PyObject *to_python(PyObject *module __always_unused, PyObject *object)
{
	struct copy copy = { .keys = PyDict_New() };
	PyObject *result = copy.keys ? copy_out(&copy, object, 0) : NULL;

	Py_XDECREF(copy.keys);
	return result;
}
