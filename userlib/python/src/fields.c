// SPDX-License-Identifier: MIT
/*
 * The fields that a much-used dictionary proxy remembers, such as a configuration's. A dictionary
 * is immutable, so they never go stale. Only keys that are literals in a program are kept, which
 * Python interns, so a search compares addresses. A row that is read once pays for none of this.
 */
#include "module.h"

#define READS_BEFORE_MEMO 32
#define FIELDS_MAX 16
#define TEXT_MAX 256 /* a longer string would be a private copy worth avoiding */

struct fields {
	unsigned int count;
	struct {
		PyObject *key;
		PyObject *value;
	} known[FIELDS_MAX];
};

PyObject *fields_find(const struct fields *fields, PyObject *key)
{
	for (unsigned int i = 0; i < fields->count; i++) {
		if (fields->known[i].key == key) {
			Py_INCREF(fields->known[i].value);
			return fields->known[i].value;
		}
	}
	return NULL;
}

/* Not a buffer, whose pin would then last as long as the dictionary's proxy. */
static bool is_worth_keeping(PyObject *value)
{
	const struct proxy *proxy = as_proxy(value);

	if (proxy)
		return proxy->kind == SHMGC_VALUE_LIST || proxy->kind == SHMGC_VALUE_DICT;
	if (PyUnicode_CheckExact(value))
		return PyUnicode_GET_LENGTH(value) <= TEXT_MAX;
	return PyLong_CheckExact(value) || PyFloat_CheckExact(value) || PyBool_Check(value) ||
	       value == Py_None;
}

void fields_note(struct proxy *dict, PyObject *key, PyObject *value)
{
	struct fields *fields = dict->fields;

	if (dict->reads < READS_BEFORE_MEMO) {
		dict->reads++;
		return;
	}
	if (!PyUnicode_CheckExact(key) || !PyUnicode_CHECK_INTERNED(key) ||
	    !is_worth_keeping(value))
		return;
	if (!fields)
		fields = dict->fields = PyMem_Calloc(1, sizeof(*fields));
	if (!fields || fields->count == FIELDS_MAX)
		return;
	Py_INCREF(key);
	Py_INCREF(value);
	fields->known[fields->count].key = key;
	fields->known[fields->count++].value = value;
}

void fields_free(struct fields *fields)
{
	for (unsigned int i = 0; i < fields->count; i++) {
		Py_DECREF(fields->known[i].key);
		Py_DECREF(fields->known[i].value);
	}
	PyMem_Free(fields);
}
