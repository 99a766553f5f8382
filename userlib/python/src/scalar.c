// SPDX-License-Identifier: MIT
/* Scalars, from Python and to it. */
#include "module.h"

PyObject *scalar_to_python(shmgc_thread *t, shmgc_value value,
			   enum shmgc_value_kind kind __always_unused)
{
	struct shmgc_unpacked item;

	return shmgc_unpack(t, value, &item) ? NULL : unpacked_to_python(&item);
}

int integer_from_python(PyObject *object, int64_t *integer)
{
	int overflow;

	*integer = PyLong_AsLongLongAndOverflow(object, &overflow);
	if (overflow)
		PyErr_SetString(PyExc_OverflowError, "an integer does not fit in 64 signed bits");
	return *integer == -1 && PyErr_Occurred() ? -1 : 0;
}

static int operand_from_string(PyObject *string, struct operand *operand)
{
	operand->kind = SHMGC_VALUE_STRING;
	operand->data = PyUnicode_AsUTF8AndSize(string, &operand->size);
	if (operand->data)
		return 1;
	if (!PyErr_ExceptionMatches(PyExc_UnicodeEncodeError))
		return -1;
	PyErr_Clear();
	return 0;
}

int operand_from_scalar(PyObject *object, struct operand *operand)
{
	int overflow;

	*operand = (struct operand){ .kind = SHMGC_VALUE_NULL };
	if (PyUnicode_CheckExact(object))
		return operand_from_string(object, operand);
	if (PyLong_CheckExact(object) || PyBool_Check(object)) {
		operand->kind = PyBool_Check(object) ? SHMGC_VALUE_BOOL : SHMGC_VALUE_INT;
		operand->integer = PyLong_AsLongLongAndOverflow(object, &overflow);
		return !overflow;
	}
	if (PyBytes_CheckExact(object)) {
		operand->kind = SHMGC_VALUE_BYTES;
		operand->data = PyBytes_AS_STRING(object);
		operand->size = PyBytes_GET_SIZE(object);
		return 1;
	}
	if (PyFloat_CheckExact(object)) {
		operand->kind = SHMGC_VALUE_DOUBLE;
		operand->real = PyFloat_AS_DOUBLE(object);
		return 1;
	}
	return object == Py_None;
}

int operand_from_leaf(struct client *client, PyObject *object, struct operand *operand)
{
	int found = operand_from_scalar(object, operand);

	if (found)
		return found;
	*operand = (struct operand){ .kind = SHMGC_VALUE_OBJECT, .proxy = as_proxy(object) };
	return operand->proxy && operand->proxy->client->heap == client->heap;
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
