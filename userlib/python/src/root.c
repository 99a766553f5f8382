// SPDX-License-Identifier: MIT
/* Roots. A root is opened for each use, so that its name is always looked up afresh. */
#include "module.h"

struct access {
	char name[SHMGC_NAME_SIZE];
	unsigned int flags;
	shmgc_root *root;
	struct operand operand;
	int only_if_empty;
	uint32_t cursor;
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

	return shmgc_root_value(t, access->root);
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
	return shmgc_root_publish(t, access->root, value);
}

PyObject *client_set_root(struct client *client, PyObject *args)
{
	struct access access = { .flags = SHMGC_CREATE };
	PyObject *value;
	int result = -1;

	if (!PyArg_ParseTuple(args, "O&Op", convert_name, access.name, &value,
			      &access.only_if_empty) ||
	    client_check_writable(client) || client_begin(client))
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

	if (!PyArg_ParseTuple(args, "O&", convert_name, name) || client_check_writable(client))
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
