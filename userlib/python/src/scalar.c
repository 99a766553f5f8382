// SPDX-License-Identifier: MIT
/* Scalars and keys, from Python and to it. */
#include "module.h"

PyObject *scalar_to_python(shmgc_thread *t, shmgc_value value, enum shmgc_value_kind kind)
{
	struct shmgc_text text;
	const char *string;
	int64_t integer;
	double real;

	switch (kind) {
	case SHMGC_VALUE_NULL:
		Py_RETURN_NONE;
	case SHMGC_VALUE_BOOL:
		return PyBool_FromLong(value == SHMGC_TRUE);
	case SHMGC_VALUE_INT:
		return shmgc_as_int(t, value, &integer) ? NULL : PyLong_FromLongLong(integer);
	case SHMGC_VALUE_DOUBLE:
		return shmgc_as_double(t, value, &real) ? NULL : PyFloat_FromDouble(real);
	default:
		string = shmgc_as_string(t, value, &text);
		return string ? PyUnicode_DecodeUTF8(string, text.size, NULL) : NULL;
	}
}

PyObject *key_to_python(struct shmgc_key key)
{
	if (key.kind == SHMGC_VALUE_INT)
		return PyLong_FromLongLong(key.number);
	if (key.kind == SHMGC_VALUE_BYTES)
		return PyBytes_FromStringAndSize(key.data, key.size);
	return PyUnicode_DecodeUTF8(key.data, key.size, NULL);
}

int integer_from_python(PyObject *object, int64_t *integer)
{
	int overflow;

	*integer = PyLong_AsLongLongAndOverflow(object, &overflow);
	if (overflow)
		PyErr_SetString(PyExc_OverflowError, "an integer does not fit in 64 signed bits");
	return *integer == -1 && PyErr_Occurred() ? -1 : 0;
}

int key_from_python(PyObject *object, struct shmgc_key *key, PyObject **owner)
{
	const struct proxy *proxy;
	Py_ssize_t size = 0;

	*owner = NULL;
	if (PyUnicode_Check(object)) {
		const char *text = PyUnicode_AsUTF8AndSize(object, &size);

		*key = shmgc_key_string_n(text, size);
		return text ? 0 : -1;
	}
	if (PyIndex_Check(object)) {
		*key = shmgc_key_int(0);
		return integer_from_python(object, &key->number);
	}
	proxy = as_proxy(object);
	if (!PyBytes_Check(object) && !(proxy && proxy->kind == SHMGC_VALUE_BYTES)) {
		PyErr_Format(PyExc_TypeError, "a key must be a str, bytes or an int, not %s",
			     Py_TYPE(object)->tp_name);
		return -1;
	}
	*owner = PyObject_Bytes(object);
	if (!*owner)
		return -1;
	*key = shmgc_key_bytes(PyBytes_AS_STRING(*owner), PyBytes_GET_SIZE(*owner));
	return 0;
}

int key_for_lookup(PyObject *object, struct shmgc_key *key, PyObject **owner)
{
	if (!key_from_python(object, key, owner))
		return 1;
	if (!PyErr_ExceptionMatches(PyExc_TypeError) &&
	    !PyErr_ExceptionMatches(PyExc_OverflowError) &&
	    !PyErr_ExceptionMatches(PyExc_UnicodeEncodeError))
		return -1;
	PyErr_Clear();
	return PyObject_Hash(object) == -1 ? -1 : 0;
}

void raise_key_error(PyObject *key)
{
	/* A bare tuple would be taken for the exception's arguments. */
	PyObject *args = PyTuple_Pack(1, key);

	if (args)
		PyErr_SetObject(PyExc_KeyError, args);
	Py_XDECREF(args);
}

int operand_from_leaf(struct client *client, PyObject *object, struct operand *operand)
{
	*operand = (struct operand){ .kind = SHMGC_VALUE_NULL };
	if (PyUnicode_Check(object)) {
		operand->kind = SHMGC_VALUE_STRING;
		operand->data = PyUnicode_AsUTF8AndSize(object, &operand->size);
		return operand->data ? 1 : -1;
	}
	if (PyLong_Check(object)) {
		operand->kind = PyBool_Check(object) ? SHMGC_VALUE_BOOL : SHMGC_VALUE_INT;
		return integer_from_python(object, &operand->integer) ?: 1;
	}
	if (PyBytes_Check(object)) {
		operand->kind = SHMGC_VALUE_BYTES;
		operand->data = PyBytes_AS_STRING(object);
		operand->size = PyBytes_GET_SIZE(object);
		return 1;
	}
	if (PyFloat_Check(object)) {
		operand->kind = SHMGC_VALUE_DOUBLE;
		operand->real = PyFloat_AS_DOUBLE(object);
		return 1;
	}
	operand->proxy = as_proxy(object);
	if (operand->proxy && operand->proxy->client->heap == client->heap) {
		operand->kind = SHMGC_VALUE_OBJECT;
		return 1;
	}
	return object == Py_None;
}

shmgc_value operand_value(shmgc_thread *t, const struct operand *operand)
{
	switch (operand->kind) {
	case SHMGC_VALUE_NULL:
		return SHMGC_NULL;
	case SHMGC_VALUE_BOOL:
		return shmgc_bool(operand->integer);
	case SHMGC_VALUE_INT:
		return shmgc_int(t, operand->integer);
	case SHMGC_VALUE_DOUBLE:
		return shmgc_double(t, operand->real);
	case SHMGC_VALUE_STRING:
		return shmgc_string_n(t, operand->data, operand->size);
	case SHMGC_VALUE_BYTES:
		return shmgc_bytes(t, operand->data, operand->size);
	default:
		if (operand->handle)
			return shmgc_handle_value(t, operand->handle);
		/* It may belong to another client of the heap, which can be closed at any time. */
		return client_check(operand->proxy->client) ? NULL : proxy_value(t, operand->proxy);
	}
}
