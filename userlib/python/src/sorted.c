// SPDX-License-Identifier: MIT
/* Making ordered maps, and listing the keys of a range. */
#include "module.h"

#define KEYS_MAX 128

enum {
	MINIMUM,
	MAXIMUM,
	PREFIX,
	LIMITS
};

struct listing {
	PyObject **keys;
	struct proxy *table;
	struct shmgc_range range;
	size_t most;
	size_t count;
};

static shmgc_value new_sorted_map(shmgc_thread *t, void *unused __always_unused)
{
	return shmgc_sorted_new(t);
}

PyObject *client_new_sorted_map(struct client *client, PyObject *unused __always_unused)
{
	return client_new_table(client, new_sorted_map);
}

static int read_keys(shmgc_thread *t, void *context)
{
	struct listing *listing = context;
	struct shmgc_item items[KEYS_MAX];
	ssize_t found = shmgc_sorted_range(t, proxy_value(t, listing->table), &listing->range,
					   items, listing->most);

	if (found < 0)
		return errno == EINVAL ? raise_library_error_as(PyExc_TypeError) : -1;
	for (; listing->count < (size_t)found; listing->count++) {
		listing->keys[listing->count] = key_to_python(items[listing->count].key);
		if (!listing->keys[listing->count])
			return -1;
	}
	return 0;
}

static PyObject *list_keys(struct listing *listing)
{
	int err = section_run(listing->table->client, read_keys, listing);
	PyObject *list = err ? NULL : PyList_New(0);

	for (size_t i = 0; i < listing->count; i++) {
		PyObject *key = key_finish(listing->keys[i]);

		if (list && (!key || PyList_Append(list, key)))
			Py_CLEAR(list);
		Py_XDECREF(key);
	}
	return list;
}

/* Each limit comes in a tuple, which is empty if there is none. */
PyObject *keys_in_range(PyObject *module __always_unused, PyObject *args)
{
	PyObject *found[KEYS_MAX];
	struct listing listing = { .keys = found };
	const struct shmgc_key **places[] = { &listing.range.min, &listing.range.max,
					      &listing.range.prefix };
	PyObject *limits[LIMITS], *owners[LIMITS] = { 0 }, *list = NULL;
	struct shmgc_key keys[LIMITS];
	int err = 0;

	if (!PyArg_ParseTuple(args, "O!O!O!O!Ik", proxy_type, &listing.table, &PyTuple_Type,
			      &limits[MINIMUM], &PyTuple_Type, &limits[MAXIMUM], &PyTuple_Type,
			      &limits[PREFIX], &listing.range.flags, &listing.most))
		return NULL;
	if (listing.most > KEYS_MAX)
		return PyErr_Format(PyExc_ValueError, "one call lists at most %d keys", KEYS_MAX);
	for (int i = 0; i < LIMITS && !err; i++) {
		if (!PyTuple_GET_SIZE(limits[i]))
			continue;
		err = key_from_python(PyTuple_GET_ITEM(limits[i], 0), &keys[i], &owners[i]);
		*places[i] = &keys[i];
	}
	if (!err)
		list = list_keys(&listing);
	for (int i = 0; i < LIMITS; i++)
		Py_XDECREF(owners[i]);
	return list;
}
