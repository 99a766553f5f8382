// SPDX-License-Identifier: MIT
/* Reading lists, and tables: dictionaries, maps, caches and snapshots. */
#include "module.h"

struct query {
	struct proxy *proxy;
	struct shmgc_key key;
	Py_ssize_t number; /* an index or a length */
};

static int measure(shmgc_thread *t, void *context)
{
	struct query *query = context;
	shmgc_value value = proxy_value(t, query->proxy);

	if (query->proxy->kind == SHMGC_VALUE_LIST || query->proxy->kind == SHMGC_VALUE_DICT)
		query->number = shmgc_value_length(t, value);
	else
		query->number = shmgc_map_count(t, value);
	return query->number < 0 ? -1 : 0;
}

static Py_ssize_t collection_length(struct proxy *proxy)
{
	struct query query = { .proxy = proxy };

	return section_run(proxy->client, measure, &query) ?: query.number;
}

static shmgc_value read_item(shmgc_thread *t, void *context)
{
	struct query *query = context;
	shmgc_value list = proxy_value(t, query->proxy);
	Py_ssize_t from = query->number < 0 ? shmgc_value_length(t, list) : 0;

	return from < 0 ? NULL : shmgc_list_get(t, list, (size_t)from + query->number);
}

static PyObject *list_get(struct proxy *proxy, Py_ssize_t index)
{
	struct query query = { .proxy = proxy, .number = index };
	PyObject *item;

	if (!section_fetch(proxy->client, read_item, &query, &item))
		PyErr_SetString(PyExc_IndexError, "list index out of range");
	return item;
}

/* For PySequence_GetItem(), which has added the length to a negative index. */
static PyObject *list_item(struct proxy *proxy, Py_ssize_t index)
{
	return list_get(proxy, index < 0 ? PY_SSIZE_T_MAX : index);
}

static PyObject *list_slice(struct proxy *proxy, PyObject *slice)
{
	Py_ssize_t start, stop, step, length = collection_length(proxy);
	PyObject *list;

	if (length < 0 || PySlice_Unpack(slice, &start, &stop, &step))
		return NULL;
	length = PySlice_AdjustIndices(length, &start, &stop, step);
	list = PyList_New(0);
	for (Py_ssize_t i = 0; list && i < length; i++) {
		PyObject *item = list_get(proxy, start + i * step);

		if (!item || PyList_Append(list, item) || take_breaths(1))
			Py_CLEAR(list);
		Py_XDECREF(item);
	}
	return list;
}

static PyObject *list_subscript(struct proxy *proxy, PyObject *key)
{
	Py_ssize_t index;

	if (PySlice_Check(key))
		return list_slice(proxy, key);
	if (!PyIndex_Check(key))
		return PyErr_Format(PyExc_TypeError,
				    "list indices must be integers or slices, not %s",
				    Py_TYPE(key)->tp_name);
	index = PyNumber_AsSsize_t(key, PyExc_IndexError);
	return index == -1 && PyErr_Occurred() ? NULL : list_get(proxy, index);
}

static PyObject *list_iterate(struct proxy *proxy)
{
	return iterator_new(proxy, ITERATE_VALUES);
}

static PyType_Slot list_slots[] = {
	{ Py_mp_length, collection_length }, { Py_sq_length, collection_length },
	{ Py_mp_subscript, list_subscript }, { Py_sq_item, list_item },
	{ Py_tp_iter, list_iterate },	     { 0 },
};

PyType_Spec list_spec = PROXY_SPEC("ListBase", list_slots);

static shmgc_value read_entry(shmgc_thread *t, void *context)
{
	struct query *query = context;
	shmgc_value table = proxy_value(t, query->proxy);

	if (query->proxy->kind == SHMGC_VALUE_DICT)
		return shmgc_dict_get(t, table, query->key);
	return shmgc_map_get(t, table, query->key);
}

static int has_entry(shmgc_thread *t, void *query)
{
	if (read_entry(t, query))
		return 1;
	return errno == ENOENT ? 0 : -1;
}

/* Returns 1 if @key is there, and then sets @value unless that is NULL. */
static inline int table_find(struct proxy *proxy, PyObject *key, PyObject **value)
{
	struct query query = { .proxy = proxy };
	PyObject *owner;
	int found = key_for_lookup(key, &query.key, &owner);

	if (found <= 0)
		return found;
	if (value)
		found = section_fetch(proxy->client, read_entry, &query, value);
	else
		found = section_run(proxy->client, has_entry, &query);
	Py_XDECREF(owner);
	return found;
}

/* As table_find(), for a value that is wanted. */
static inline int table_read(struct proxy *proxy, PyObject *key, PyObject **value)
{
	int found;

	*value = proxy->fields && !proxy->client->closed ? fields_find(proxy->fields, key) : NULL;
	if (*value)
		return 1;
	found = table_find(proxy, key, value);
	if (found > 0 && proxy->kind == SHMGC_VALUE_DICT)
		fields_note(proxy, key, *value);
	return found;
}

static PyObject *table_subscript(struct proxy *proxy, PyObject *key)
{
	PyObject *value = NULL;

	if (!table_read(proxy, key, &value))
		raise_key_error(key);
	return value;
}

static PyObject *table_get(struct proxy *proxy, PyObject *const *args, Py_ssize_t count,
			   PyObject *names)
{
	Py_ssize_t named = names ? PyTuple_GET_SIZE(names) : 0;
	PyObject *value = NULL;

	if (count < 1 || count + named > 2 ||
	    (named && PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(names, 0), "default")))
		return PyErr_Format(PyExc_TypeError, "get() takes a key, and may take a default");
	if (!table_read(proxy, args[0], &value)) {
		value = count + named == 2 ? args[1] : Py_None;
		Py_INCREF(value);
	}
	return value;
}

static int table_contains(struct proxy *proxy, PyObject *key)
{
	return table_find(proxy, key, NULL);
}

static PyObject *table_iterate(struct proxy *proxy)
{
	return iterator_new(proxy, ITERATE_KEYS);
}

static PyObject *table_values(struct proxy *proxy, PyObject *unused __always_unused)
{
	return iterator_new(proxy, ITERATE_VALUES);
}

static PyObject *table_items(struct proxy *proxy, PyObject *unused __always_unused)
{
	return iterator_new(proxy, ITERATE_ITEMS);
}

static shmgc_value take_snapshot(shmgc_thread *t, void *proxy)
{
	return shmgc_map_snapshot(t, proxy_value(t, proxy));
}

struct proxy *collection_freeze(struct proxy *proxy)
{
	if (proxy->kind == SHMGC_VALUE_MAP || proxy->kind == SHMGC_VALUE_CACHE ||
	    proxy->kind == SHMGC_VALUE_SORTED_MAP || proxy->kind == SHMGC_VALUE_WEAK_MAP)
		return (struct proxy *)section_fetch_value(proxy->client, take_snapshot, proxy);
	Py_INCREF(proxy);
	return proxy;
}

static PyObject *table_frozen(struct proxy *proxy, PyObject *unused __always_unused)
{
	return (PyObject *)collection_freeze(proxy);
}

static PyMethodDef table_methods[] = {
	METHOD("get", table_get, METH_FASTCALL | METH_KEYWORDS,
	       "get($self, key, /, default=None)\n--\n\nThe key's value, or else the default."),
	METHOD("_values", table_values, METH_NOARGS, NULL),
	METHOD("_items", table_items, METH_NOARGS, NULL),
	METHOD("_frozen", table_frozen, METH_NOARGS, NULL),
	{ NULL },
};

static PyType_Slot table_slots[] = {
	{ Py_mp_length, collection_length },
	{ Py_sq_length, collection_length },
	{ Py_mp_subscript, table_subscript },
	{ Py_sq_contains, table_contains },
	{ Py_tp_iter, table_iterate },
	{ Py_tp_methods, table_methods },
	{ 0 },
};

PyType_Spec table_spec = PROXY_SPEC("TableBase", table_slots);

/* A set's content is a dictionary, whose values are of no interest. */
static PyType_Slot set_slots[] = {
	{ Py_sq_length, collection_length },
	{ Py_sq_contains, table_contains },
	{ Py_tp_iter, table_iterate },
	{ 0 },
};

PyType_Spec set_spec = PROXY_SPEC("SetBase", set_slots);
