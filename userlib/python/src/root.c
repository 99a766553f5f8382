// SPDX-License-Identifier: MIT
/* Roots and watches. A root is opened for each use, so that its name is always looked up afresh. */
#include "module.h"

struct access {
	char name[SHMGC_NAME_SIZE];
	unsigned int flags;
	shmgc_root *root;
	struct operand operand;
	int only_if_empty;
	uint32_t cursor;
	shmgc_watch *watch;
};

struct watch {
	PyObject base;
	shmgc_watch *watch; /* NULL once closed */
};

/* Returns 1, or 0 if there is no such root. */
static int open_root(shmgc_heap *heap, void *context)
{
	struct access *access = context;

	access->root = shmgc_root_open(heap, access->name, access->flags);
	if (access->root)
		return 1;
	return errno == ENOENT ? 0 : -1;
}

static void close_root(struct access *access)
{
	PyThreadState *state = PyEval_SaveThread();

	shmgc_root_close(access->root);
	PyEval_RestoreThread(state);
}

static shmgc_value read_root(shmgc_thread *t, void *context)
{
	struct access *access = context;

	errno = ENOENT;
	return shmgc_root_get(t, access->root);
}

PyObject *client_get_root(struct client *client, PyObject *args)
{
	struct access access = { .flags = 0 };
	PyObject *value = NULL;
	int found;

	if (!PyArg_ParseTuple(args, "O&", convert_name, access.name) || client_begin(client))
		return NULL;
	found = client_call(client, open_root, &access);
	if (found > 0) {
		found = section_fetch(client, read_root, &access, &value);
		close_root(&access);
	}
	client_end(client);
	if (!found)
		raise_key_error(PyTuple_GET_ITEM(args, 0));
	return value;
}

static int write_root(shmgc_thread *t, void *context)
{
	struct access *access = context;
	shmgc_value value = operand_value(t, &access->operand);

	if (!value)
		return -1;
	if (access->only_if_empty)
		return shmgc_root_cas(t, access->root, NULL, value);
	return shmgc_root_set(t, access->root, value);
}

PyObject *client_set_root(struct client *client, PyObject *args)
{
	struct access access = { .flags = SHMGC_CREATE };
	PyObject *value;
	int result = -1;

	if (!PyArg_ParseTuple(args, "O&Op", convert_name, access.name, &value,
			      &access.only_if_empty) ||
	    client_begin(client))
		return NULL;
	if (!operand_prepare(client, value, &access.operand) &&
	    client_call(client, open_root, &access) > 0) {
		result = section_run(client, write_root, &access);
		close_root(&access);
	}
	operand_release(client, &access.operand);
	client_end(client);
	return none_unless(result < 0);
}

static int unlink_root(shmgc_heap *heap, void *name)
{
	return shmgc_root_unlink(heap, name);
}

PyObject *client_unlink_root(struct client *client, PyObject *args)
{
	char name[SHMGC_NAME_SIZE];

	if (!PyArg_ParseTuple(args, "O&", convert_name, name))
		return NULL;
	return none_unless(client_call(client, unlink_root, name));
}

static int next_root(shmgc_heap *heap, void *context)
{
	struct access *access = context;

	return shmgc_root_next(heap, &access->cursor, access->name);
}

PyObject *client_root_names(struct client *client, PyObject *unused __always_unused)
{
	struct access access = { .cursor = 0 };
	PyObject *names = PyList_New(0);

	while (names) {
		int found = client_call(client, next_root, &access);
		PyObject *name;

		if (!found)
			break;
		name = found > 0 ? PyUnicode_DecodeFSDefault(access.name) : NULL;
		if (!name || PyList_Append(names, name))
			Py_CLEAR(names);
		Py_XDECREF(name);
	}
	return names;
}

static int open_watch(shmgc_heap *heap, void *context)
{
	struct access *access = context;
	unsigned int flags = shmgc_is_read_only(heap) ? 0 : SHMGC_CREATE;
	shmgc_root *root = shmgc_root_open(heap, access->name, flags);

	access->watch = root ? shmgc_watch_open(root) : NULL;
	shmgc_root_close(root);
	return access->watch ? 0 : -1;
}

PyObject *client_watch(struct client *client, PyObject *args)
{
	struct access access;
	struct watch *watch;

	if (!PyArg_ParseTuple(args, "O&", convert_name, access.name))
		return NULL;
	watch = (struct watch *)watch_type->tp_alloc(watch_type, 0);
	if (watch && !client_call(client, open_watch, &access))
		watch->watch = access.watch;
	else
		Py_CLEAR(watch);
	return (PyObject *)watch;
}

static int check_open(const struct watch *watch)
{
	if (watch->watch)
		return 0;
	PyErr_SetString(PyExc_ValueError, "the watch is closed");
	return -1;
}

static PyObject *watch_fileno(struct watch *watch, PyObject *unused __always_unused)
{
	return check_open(watch) ? NULL : PyLong_FromLong(shmgc_watch_fd(watch->watch));
}

static PyObject *watch_read(struct watch *watch, PyObject *unused __always_unused)
{
	if (check_open(watch))
		return NULL;
	if (!shmgc_watch_read(watch->watch, NULL))
		Py_RETURN_TRUE;
	if (errno == EAGAIN)
		Py_RETURN_FALSE;
	return none_unless(raise_library_error());
}

static void close_watch(struct watch *watch)
{
	shmgc_watch *closing = watch->watch;
	PyThreadState *state;

	watch->watch = NULL;
	state = PyEval_SaveThread();
	shmgc_watch_close(closing);
	PyEval_RestoreThread(state);
}

static PyObject *watch_close(struct watch *watch, PyObject *unused __always_unused)
{
	close_watch(watch);
	Py_RETURN_NONE;
}

static void watch_dealloc(struct watch *watch)
{
	close_watch(watch);
	free_instance(watch);
}

static PyMethodDef watch_methods[] = {
	METHOD("fileno", watch_fileno, METH_NOARGS, NULL),
	METHOD("read", watch_read, METH_NOARGS, NULL),
	METHOD("close", watch_close, METH_NOARGS, NULL),
	{ NULL },
};

static PyType_Slot watch_slots[] = {
	{ Py_tp_new, refuse_new },
	{ Py_tp_dealloc, watch_dealloc },
	{ Py_tp_methods, watch_methods },
	{ 0 },
};

PyType_Spec watch_spec = {
	.name = "shmgc._shmgc.RawWatch",
	.basicsize = sizeof(struct watch),
	.flags = Py_TPFLAGS_DEFAULT,
	.slots = watch_slots,
};
