// SPDX-License-Identifier: MIT
/* The module's types, functions and exceptions. */
#include "module.h"

struct package package;
static PyTypeObject *table_type, *buffer_type;
PyTypeObject *client_type, *proxy_type, *iterator_type, *watch_type, *channel_type;
PyTypeObject *job_type, *lock_type, *claim_type;
PyObject *stale_ticket_error, *json_error;

PyObject *library_message(void)
{
	return PyUnicode_DecodeUTF8(shmgc_error(), strlen(shmgc_error()), "backslashreplace");
}

int raise_library_error_as(PyObject *type)
{
	int error = errno;
	PyObject *value = library_message();

	if (value && PyErr_GivenExceptionMatches(type, PyExc_OSError)) {
		/* Made here, or Python 3.9 would match handlers by OSError and not its subclass. */
		value = PyObject_CallFunction(type, "iN", error, value);
		type = value ? (PyObject *)Py_TYPE(value) : type;
	}
	if (value)
		PyErr_SetObject(type, value);
	Py_XDECREF(value);
	return -1;
}

int raise_library_error(void)
{
	switch (errno) {
	case ENOMEM:
		return raise_library_error_as(PyExc_MemoryError);
	case EOVERFLOW:
		return raise_library_error_as(PyExc_OverflowError);
	case EROFS:
		return raise_library_error_as(PyExc_PermissionError);
	case E2BIG:
	case EBADMSG:
	case EDOM:
	case EILSEQ:
	case EINVAL:
	case ELOOP:
	case ENAMETOOLONG:
	case ERANGE:
		return raise_library_error_as(PyExc_ValueError);
	default:
		return raise_library_error_as(PyExc_OSError);
	}
}

void *new_instance(PyTypeObject *type, PyTypeObject *base)
{
	if (PyType_IsSubtype(type, base))
		return type->tp_alloc(type, 0);
	return PyErr_Format(PyExc_TypeError, "%s is not a %s", type->tp_name, base->tp_name);
}

void free_instance(void *object)
{
	PyTypeObject *type = Py_TYPE(object);

	type->tp_free(object);
	Py_DECREF(type);
}

PyObject *refuse_new(PyTypeObject *type, PyObject *args __always_unused,
		     PyObject *keywords __always_unused)
{
	return PyErr_Format(PyExc_TypeError, "a %s can only be obtained from a heap",
			    type->tp_name);
}

int convert_name(PyObject *object, void *name)
{
	PyObject *bytes;
	Py_ssize_t size;

	if (!PyUnicode_Check(object)) {
		PyErr_Format(PyExc_TypeError, "a name must be a str, not %s",
			     Py_TYPE(object)->tp_name);
		return 0;
	}
	if (!PyUnicode_FSConverter(object, &bytes))
		return 0;
	size = PyBytes_GET_SIZE(bytes);
	if (size && size < SHMGC_NAME_SIZE)
		memcpy(name, PyBytes_AS_STRING(bytes), size + 1);
	else
		PyErr_Format(PyExc_ValueError, "a name must have 1 to %d bytes, not %zd",
			     SHMGC_NAME_SIZE - 1, size);
	Py_DECREF(bytes);
	return !PyErr_Occurred();
}

/* The module's state is the process's, so it serves the interpreter that first imports it. */
static int claim_interpreter(void)
{
	static int64_t owner = -1;
	int64_t id = PyInterpreterState_GetID(PyInterpreterState_Get());

	if (owner < 0)
		owner = id;
	if (owner == id)
		return 0;
	PyErr_SetString(PyExc_ImportError,
			"shmgc can be used by only one interpreter of a process");
	return -1;
}

static const char *class_name(int class_id)
{
	static const char *const names[CLASSES] = {
		[CLASS_TUPLE] = "tuple",
		[CLASS_SET] = "set",
		[CLASS_FROZENSET] = "frozenset",
		[CLASS_TAGGED_ARRAY] = "tagged array",
	};

	return names[class_id] ?: shmgc_value_kind_name(class_id);
}

/* Takes away what a class statement gives a class of proxies, and the plain type lacks. */
static void trim_class(PyTypeObject *type)
{
	/* numpy would take a table for the sequence of its keys. */
	if (PyType_IsSubtype(type, table_type))
		type->tp_as_sequence->sq_item = NULL;
#ifdef Py_TPFLAGS_SEQUENCE
	/* Bytes and arrays do not match sequence patterns. */
	if (PyType_IsSubtype(type, buffer_type))
		type->tp_flags &= ~Py_TPFLAGS_SEQUENCE;
#endif
}

static PyObject *configure(PyObject *module __always_unused, PyObject *args)
{
	struct package given = { 0 };
	PyObject *classes;

	if (claim_interpreter() ||
	    !PyArg_ParseTuple(args, "O!OOOOOO", &PyDict_Type, &classes, &given.simplify,
			      &given.locate, &given.restore, &given.copy_plain, &given.pack_key,
			      &given.unpack_key))
		return NULL;
	for (int class_id = 0; class_id < CLASSES; class_id++) {
		PyObject *type = PyDict_GetItemString(classes, class_name(class_id));

		if (type &&
		    (!PyType_Check(type) || !PyType_IsSubtype((PyTypeObject *)type, proxy_type)))
			return PyErr_Format(PyExc_TypeError, "%R is no class of proxies", type);
		if (type)
			trim_class((PyTypeObject *)type);
		given.classes[class_id] = type;
	}
	Py_INCREF(args); /* for good */
	package = given;
	Py_RETURN_NONE;
}

static PyObject *after_fork(PyObject *module __always_unused, PyObject *unused __always_unused)
{
	locks_forget_inherited();
	call_end_orphans();
	watch_renew_all();
	Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
	METHOD("after_fork", after_fork, METH_NOARGS, NULL),
	METHOD("configure", configure, METH_VARARGS, NULL),
	METHOD("open", client_open, METH_VARARGS, NULL),
	METHOD("restore", client_restore, METH_VARARGS, NULL),
	METHOD("unlink", client_unlink, METH_VARARGS, NULL),
	METHOD("client_of", client_of_heap, METH_VARARGS, NULL),
	METHOD("heap_ids", client_heap_ids, METH_NOARGS, NULL),
	METHOD("to_python_but_tables", to_python_but_tables, METH_O, NULL),
	METHOD("redeem", redeem_ticket, METH_VARARGS, NULL),
	METHOD("keys_in_range", keys_in_range, METH_VARARGS, NULL),
	METHOD("to_python", to_python, METH_O,
	       "to_python(value, /)\n--\n\nCopy a value as plain objects, with no proxy in it."),
	{ NULL },
};

static struct PyModuleDef definition = {
	.m_base = PyModuleDef_HEAD_INIT,
	.m_name = "shmgc._shmgc",
	.m_size = -1,
	.m_methods = functions,
};

/* The reference that this returns is never released. */
static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec, PyTypeObject *base)
{
	PyObject *bases = PyTuple_Pack(1, base ?: &PyBaseObject_Type);
	PyTypeObject *type = bases ? (PyTypeObject *)PyType_FromSpecWithBases(spec, bases) : NULL;

	Py_XDECREF(bases);
	return type && !PyModule_AddType(module, type) ? type : NULL;
}

static int add_types(PyObject *module)
{
	const struct {
		PyType_Spec *spec;
		PyTypeObject **type, **base;
	} types[] = {
		{ &client_spec, &client_type, NULL }, { &iterator_spec, &iterator_type, NULL },
		{ &watch_spec, &watch_type, NULL },   { &channel_spec, &channel_type, NULL },
		{ &proxy_spec, &proxy_type, NULL },   { &list_spec, NULL, &proxy_type },
		{ &set_spec, NULL, &proxy_type },     { &buffer_spec, &buffer_type, &proxy_type },
		{ &object_spec, NULL, &proxy_type },  { &table_spec, &table_type, &proxy_type },
		{ &map_spec, NULL, &table_type },     { &job_spec, &job_type, NULL },
		{ &lock_spec, &lock_type, NULL },     { &claim_spec, &claim_type, NULL },
	};

	for (size_t i = 0; i < Py_ARRAY_LENGTH(types); i++) {
		PyTypeObject *base = types[i].base ? *types[i].base : NULL;
		PyTypeObject *type = add_type(module, types[i].spec, base);

		if (!type)
			return -1;
		if (types[i].type)
			*types[i].type = type;
	}
	return 0;
}

static int add_constants(PyObject *module)
{
	return PyModule_AddIntConstant(module, "CREATE", SHMGC_CREATE) ||
	       PyModule_AddIntConstant(module, "EXCLUSIVE", SHMGC_EXCLUSIVE) ||
	       PyModule_AddIntConstant(module, "READ_ONLY", SHMGC_READ_ONLY) ||
	       PyModule_AddIntConstant(module, "PUT", SHMGC_OP_PUT) ||
	       PyModule_AddIntConstant(module, "ADD", SHMGC_OP_ADD) ||
	       PyModule_AddIntConstant(module, "INCR", SHMGC_OP_INCR) ||
	       PyModule_AddIntConstant(module, "DELETE", SHMGC_OP_DELETE) ||
	       PyModule_AddIntConstant(module, "EXPECT", SHMGC_OP_EXPECT) ||
	       PyModule_AddIntConstant(module, "ABSENT", SHMGC_OP_ABSENT) ||
	       PyModule_AddIntConstant(module, "TOUCH", SHMGC_OP_TOUCH) ||
	       PyModule_AddIntConstant(module, "KEEP_TTL", SHMGC_KEEP_TTL) ||
	       PyModule_AddIntConstant(module, "RENEW_TTL", SHMGC_RENEW_TTL) ||
	       PyModule_AddIntConstant(module, "REVERSE", SHMGC_REVERSE) ||
	       PyModule_AddIntConstant(module, "EXCLUDE_MIN", SHMGC_EXCLUDE_MIN) ||
	       PyModule_AddIntConstant(module, "EXCLUDE_MAX", SHMGC_EXCLUDE_MAX) ||
	       PyModule_AddIntConstant(module, "JSON_PRETTY", SHMGC_JSON_PRETTY) ||
	       PyModule_AddIntConstant(module, "JSON_NAN", SHMGC_JSON_NAN) ||
	       PyModule_AddIntConstant(module, "JSON_LOSSY", SHMGC_JSON_LOSSY) ||
	       PyModule_AddIntConstant(module, "ANY_TAG", SHMGC_ANY_TAG) ||
	       PyModule_AddIntConstant(module, "CAPACITY_MAX", SHMGC_CHANNEL_CAPACITY_MAX) ||
	       PyModule_AddIntConstant(module, "KEPT_BY_ALL", SHMGC_KEPT_BY_ALL) ||
	       PyModule_AddIntConstant(module, "KEPT_BY_FAMILY", SHMGC_KEPT_BY_FAMILY) ||
	       PyModule_AddIntConstant(module, "IN_PLACE_MIN", SHMGC_ARRAY_ALIGNED_MIN) ||
	       PyModule_AddIntConstant(module, "LINGER_MS", SHMGC_TICKET_LINGER_MS);
}

static int add_exceptions(PyObject *module)
{
	stale_ticket_error =
		PyErr_NewExceptionWithDoc("shmgc.StaleTicketError",
					  "A reference was loaded before, or has expired.",
					  PyExc_LookupError, NULL);
	if (!stale_ticket_error || PyModule_AddType(module, (PyTypeObject *)stale_ticket_error))
		return -1;
	json_error = PyErr_NewException("shmgc._shmgc.BadJSON", PyExc_ValueError, NULL);
	return json_error ? PyModule_AddType(module, (PyTypeObject *)json_error) : -1;
}

PyMODINIT_FUNC PyInit__shmgc(void)
{
	PyObject *module = claim_interpreter() || call_init() ? NULL : PyModule_Create(&definition);

	if (module && (add_types(module) || add_constants(module) || add_exceptions(module)))
		Py_CLEAR(module);
	return module;
}
