// SPDX-License-Identifier: MIT
/* Keys, from Python and to it. The package packs and unpacks all but the three plain kinds. */
#include "module.h"

#define NAMES 1024
#define NAME_MAX_SIZE 64

/* Records mostly repeat their keys, so this saves making and hashing a string for each. */
static PyObject *names[NAMES];

PyObject *name_to_python(const char *text, size_t size)
{
	uint64_t head = 0, tail = 0;
	PyObject **known, *name;

	if (size > NAME_MAX_SIZE)
		return PyUnicode_DecodeUTF8(text, size, NULL);
	if (size >= sizeof(tail)) {
		memcpy(&head, text, sizeof(head));
		memcpy(&tail, text + size - sizeof(tail), sizeof(tail));
	} else {
		for (size_t i = 0; i < size; i++)
			head = head << 8 | (uint8_t)text[i];
	}
	known = &names[((head + 31 * tail + size) * 0x9e3779b97f4a7c15 >> 48) % NAMES];
	name = *known;
	if (name && (size_t)PyUnicode_GET_LENGTH(name) == size &&
	    !memcmp(PyUnicode_DATA(name), text, size)) {
		Py_INCREF(name);
		return name;
	}
	name = PyUnicode_DecodeUTF8(text, size, NULL);
	if (name && PyUnicode_IS_ASCII(name)) {
		Py_INCREF(name);
		Py_XSETREF(*known, name); /* freeing a string runs no Python code */
	}
	return name;
}

/* A packed key becomes a bytearray, which no real key can be. */
PyObject *key_to_python(struct shmgc_key key)
{
	if (key.kind == SHMGC_VALUE_INT)
		return PyLong_FromLongLong(key.number);
	if (key.kind == SHMGC_VALUE_BYTES)
		return PyBytes_FromStringAndSize(key.data, key.size);
	if (key.kind == SHMGC_VALUE_KEY)
		return PyByteArray_FromStringAndSize(key.data, key.size);
	return PyUnicode_DecodeUTF8(key.data, key.size, NULL);
}

PyObject *stored_key_to_python(shmgc_thread *t, shmgc_value value)
{
	struct shmgc_text text;
	struct shmgc_key key;

	return shmgc_as_key(t, value, &text, &key) ? NULL : key_to_python(key);
}

PyObject *key_finish(PyObject *key)
{
	if (key && PyByteArray_CheckExact(key))
		Py_SETREF(key, PyObject_CallOneArg(package.unpack_key, key));
	return key;
}

/* Returns 1 for a key that needs no packing, and 0 for any other. */
static int plain_key(PyObject *object, struct shmgc_key *key)
{
	struct operand operand;
	int found = object == Py_True || object == Py_False ? 0 :
							      operand_from_scalar(object, &operand);

	if (found <= 0)
		return found;
	*key = (struct shmgc_key){ operand.kind, operand.data, operand.size, operand.integer };
	return key->kind == SHMGC_VALUE_STRING || key->kind == SHMGC_VALUE_INT ||
	       key->kind == SHMGC_VALUE_BYTES;
}

/* Returns 0 if the package answers None, which it does only for a lookup. */
static int pack(PyObject *object, bool for_lookup, struct shmgc_key *key, PyObject **owner)
{
	int found;

	*owner = PyObject_CallFunctionObjArgs(package.pack_key, object,
					      for_lookup ? Py_True : Py_False, NULL);
	if (!*owner)
		return -1;
	if (PyByteArray_CheckExact(*owner)) {
		*key = shmgc_key_packed(PyByteArray_AS_STRING(*owner),
					PyByteArray_GET_SIZE(*owner));
		return 1;
	}
	found = plain_key(*owner, key);
	if (found <= 0)
		Py_CLEAR(*owner);
	return found;
}

int key_from_python(PyObject *object, struct shmgc_key *key, PyObject **owner)
{
	*owner = NULL;
	return (plain_key(object, key) ?: pack(object, false, key, owner)) > 0 ? 0 : -1;
}

/* Whether @object equals an integer, for the types that data sets' labels often have. */
static bool equals_integer(PyObject *object, int64_t *integer)
{
	double real;

	if (PyBool_Check(object)) {
		*integer = object == Py_True;
		return true;
	}
	real = PyFloat_Check(object) ? PyFloat_AS_DOUBLE(object) : 0.5;
	if (!(real >= -0x1p63 && real < 0x1p63))
		return false;
	*integer = real;
	return *integer == real;
}

int key_for_lookup(PyObject *object, struct shmgc_key *key, PyObject **owner)
{
	int found;

	*owner = NULL;
	if (PyUnicode_CheckExact(object) && PyUnicode_IS_COMPACT_ASCII(object)) {
		*key = shmgc_key_string_n(PyUnicode_DATA(object), PyUnicode_GET_LENGTH(object));
		return 1;
	}
	found = plain_key(object, key);
	if (found)
		return found;
	*key = shmgc_key_int(0);
	return equals_integer(object, &key->number) ? 1 : pack(object, true, key, owner);
}

void raise_key_error(PyObject *key)
{
	/* A bare tuple would be taken for the exception's arguments. */
	PyObject *args = PyTuple_Pack(1, key);

	if (args)
		PyErr_SetObject(PyExc_KeyError, args);
	Py_XDECREF(args);
}
