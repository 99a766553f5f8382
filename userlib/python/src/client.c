// SPDX-License-Identifier: MIT
/* Opening and closing heaps, and the calls that concern a heap as a whole. */
#include "module.h"

static struct client *clients;

static void close_heap(shmgc_heap *heap)
{
	PyThreadState *state = PyEval_SaveThread();

	shmgc_close(heap);
	PyEval_RestoreThread(state);
}

bool client_has_heap(const shmgc_heap *heap)
{
	const struct client *client = clients;

	while (client && client->heap != heap)
		client = client->next;
	return client;
}

/* Runs no Python code, since Python's collector does not track clients. */
static struct client *add_client(shmgc_heap *heap)
{
	struct client *client = (struct client *)client_type->tp_alloc(client_type, 0);

	if (client) {
		client->heap = heap;
		client->heap_id = shmgc_heap_id(heap);
		client->read_only = shmgc_is_read_only(heap);
		client->next = clients;
		client->link = &clients;
		if (clients)
			clients->link = &client->next;
		clients = client;
	}
	return client;
}

struct client *client_new(shmgc_heap *heap)
{
	bool is_shared = client_has_heap(heap);
	struct client *client = add_client(heap);

	if (is_shared)
		shmgc_close(heap); /* not the last open, so it does not wait */
	else if (!client)
		close_heap(heap);
	return client;
}

/* A new client of a heap that the process has open, with the process's rights, or None. */
PyObject *client_of_heap(PyObject *module __always_unused, PyObject *args)
{
	unsigned long id;

	if (!PyArg_ParseTuple(args, "k", &id))
		return NULL;
	for (struct client *client = clients; client; client = client->next)
		if (client->heap_id == id)
			return (PyObject *)add_client(client->heap);
	Py_RETURN_NONE;
}

PyObject *client_heap_ids(PyObject *module __always_unused, PyObject *unused __always_unused)
{
	PyObject *ids = PySet_New(NULL);
	shmgc_heap *last = NULL;

	/* Neither integers nor adding them to a set can run Python code, and change the list. */
	for (struct client *client = clients; ids && client; client = client->next) {
		PyObject *id;

		if (client->heap == last)
			continue;
		last = client->heap;
		id = PyLong_FromUnsignedLong(shmgc_heap_id(last));
		if (!id || PySet_Add(ids, id))
			Py_CLEAR(ids);
		Py_XDECREF(id);
	}
	return ids;
}

static void client_settle(struct client *client)
{
	shmgc_heap *heap = client->heap;

	if (!client->closed || client->calls || !heap)
		return;
	while (client->proxies)
		proxy_drop_handle(client->proxies);
	*client->link = client->next;
	if (client->next)
		client->next->link = client->link;
	client->heap = NULL;
	if (!client_has_heap(heap))
		close_heap(heap);
}

int client_check(const struct client *client)
{
	if (!client->closed)
		return 0;
	PyErr_SetString(PyExc_ValueError, "the heap is closed");
	return -1;
}

int client_check_writable(const struct client *client)
{
	PyObject *args;

	if (client_check(client))
		return -1;
	/* Where the attachment is read-only too, the library knows best what that rules out. */
	if (!client->read_only || shmgc_is_read_only(client->heap))
		return 0;
	args = Py_BuildValue("is", EROFS, "cannot change a heap that was opened read-only");
	if (args)
		PyErr_SetObject(PyExc_PermissionError, args);
	Py_XDECREF(args);
	return -1;
}

static void end_call(void *object)
{
	struct client *client = object;

	if (!--client->calls && client->closed)
		client_settle(client);
}

int client_begin(struct client *client)
{
	if (client_check(client) || call_begin(client, end_call))
		return -1;
	client->calls++;
	return 0;
}

void client_end(struct client *client)
{
	call_end(client);
}

PyObject *client_open(PyObject *module __always_unused, PyObject *args)
{
	unsigned long long max_size, min_size, ceiling;
	char name[SHMGC_NAME_SIZE];
	unsigned int flags, mode;
	struct client *client;
	PyThreadState *state;
	shmgc_heap *heap;
	PyObject *given;

	if (!PyArg_ParseTuple(args, "OIKKKI", &given, &flags, &max_size, &min_size, &ceiling,
			      &mode) ||
	    (given != Py_None && !convert_name(given, name)))
		return NULL;
	state = PyEval_SaveThread();
	heap = shmgc_open(given == Py_None ? NULL : name, flags,
			  &SHMGC_OPTIONS(.max_size = max_size, .min_size = min_size, .mode = mode,
					 .size_ceiling = ceiling));
	/* A process attaches once. If that was for writing, the client keeps itself from it. */
	if (!heap && errno == EBUSY && (flags & SHMGC_READ_ONLY) && given != Py_None)
		heap = shmgc_open(name, 0, NULL);
	PyEval_RestoreThread(state);
	if (!heap)
		return none_unless(raise_library_error());
	client = client_new(heap);
	if (client && (flags & SHMGC_READ_ONLY))
		client->read_only = true;
	return (PyObject *)client;
}

PyObject *client_unlink(PyObject *module __always_unused, PyObject *args)
{
	char name[SHMGC_NAME_SIZE];
	PyThreadState *state;
	int err;

	if (!PyArg_ParseTuple(args, "O&", convert_name, name))
		return NULL;
	state = PyEval_SaveThread();
	err = shmgc_unlink(name);
	PyEval_RestoreThread(state);
	return none_unless(err && raise_library_error());
}

int client_call(struct client *client, int (*call)(shmgc_heap *heap, void *context), void *context)
{
	int result;

	if (client_begin(client))
		return -1;
	do {
		PyThreadState *state = PyEval_SaveThread();

		result = call(client->heap, context);
		PyEval_RestoreThread(state);
	} while (result < 0 && errno == EINTR && !PyErr_CheckSignals());
	if (result < 0 && !PyErr_Occurred())
		raise_library_error();
	client_end(client);
	return result;
}

static PyObject *client_close(struct client *client, PyObject *unused __always_unused)
{
	client->closed = true;
	while (client->channels)
		channel_close(client->channels);
	locks_close(client);
	client_settle(client);
	Py_RETURN_NONE;
}

static void client_dealloc(struct client *client)
{
	client->closed = true;
	client_settle(client);
	Py_XDECREF(client->layouts);
	free_instance(client);
}

static int collect(shmgc_heap *heap, void *resume)
{
	return shmgc_collect_with(heap, 0, resume);
}

static PyObject *client_collect(struct client *client, PyObject *unused __always_unused)
{
	uint64_t resume = 0;

	return none_unless(client_call(client, collect, &resume));
}

static int resize(shmgc_heap *heap, void *options)
{
	return shmgc_set_options(heap, SHMGC_SET_MAX_SIZE, options);
}

static PyObject *client_resize(struct client *client, PyObject *args)
{
	unsigned long long size;

	if (!PyArg_ParseTuple(args, "K", &size) || client_check_writable(client))
		return NULL;
	return none_unless(client_call(client, resize, &SHMGC_OPTIONS(.max_size = size)));
}

static int get_info(shmgc_heap *heap, void *info)
{
	return shmgc_get_info(heap, info);
}

static PyObject *client_name(struct client *client, PyObject *unused __always_unused)
{
	struct shmgc_heap_info info;

	if (client_call(client, get_info, &info))
		return NULL;
	return PyUnicode_DecodeFSDefault(info.name);
}

static PyObject *client_owner_and_mode(struct client *client, PyObject *unused __always_unused)
{
	struct shmgc_heap_info info;

	if (client_call(client, get_info, &info))
		return NULL;
	return Py_BuildValue("II", info.config.uid, info.config.mode);
}

static int get_stats(shmgc_heap *heap, void *stats)
{
	return shmgc_get_stats(heap, stats);
}

static PyObject *client_stats(struct client *client, PyObject *unused __always_unused)
{
	struct shmgc_heap_stats s;

	if (client_call(client, get_stats, &s))
		return NULL;
	return Py_BuildValue("KKKKKKKKKKKKKKKKKKKKNsKNKK", s.max_size, s.limit_bytes,
			     s.committed_bytes, s.used_bytes, s.live_bytes, s.metadata_bytes,
			     s.allocated_bytes, s.reclaimed_bytes, s.moved_bytes, s.cycles,
			     s.young_cycles, s.full_cycles, s.pause_total_ns, s.pause_max_ns,
			     s.clients, s.roots, s.pins, s.tickets, s.messages, s.evictions,
			     PyBool_FromLong(s.damage.cause),
			     s.host == SHMGC_HOST_DAEMON ? "daemon" : "module", s.traces,
			     PyBool_FromLong(s.tracing), s.delayed_ns, s.last_resorts);
}

static PyObject *client_identity(struct client *client, PyObject *unused __always_unused)
{
	if (client_check(client))
		return NULL;
	return Py_BuildValue("kN", shmgc_heap_id(client->heap), PyBool_FromLong(client->read_only));
}

static PyObject *client_closed(struct client *client, void *unused __always_unused)
{
	return PyBool_FromLong(client->closed);
}

static PyObject *client_heap_id(struct client *client, void *unused __always_unused)
{
	return PyLong_FromUnsignedLong(client->heap_id);
}

static PyObject *client_layouts(struct client *client, void *unused __always_unused)
{
	if (!client->layouts) {
		PyObject *layouts = PyDict_New(); /* may run a finalizer that comes here too */

		if (!layouts)
			return NULL;
		if (client->layouts)
			Py_DECREF(layouts);
		else
			client->layouts = layouts;
	}
	Py_INCREF(client->layouts);
	return client->layouts;
}

static PyMethodDef client_methods[] = {
	METHOD("close", client_close, METH_NOARGS, NULL),
	METHOD("collect", client_collect, METH_NOARGS, NULL),
	METHOD("resize", client_resize, METH_VARARGS, NULL),
	METHOD("save", client_save, METH_VARARGS, NULL),
	METHOD("name", client_name, METH_NOARGS, NULL),
	METHOD("owner_and_mode", client_owner_and_mode, METH_NOARGS, NULL),
	METHOD("identity", client_identity, METH_NOARGS, NULL),
	METHOD("stats", client_stats, METH_NOARGS, NULL),
	METHOD("put", client_put, METH_O, NULL),
	METHOD("read_json", client_read_json, METH_VARARGS, NULL),
	METHOD("new_map", client_new_map, METH_NOARGS, NULL),
	METHOD("new_weak_map", client_new_weak_map, METH_NOARGS, NULL),
	METHOD("new_sorted_map", client_new_sorted_map, METH_NOARGS, NULL),
	METHOD("new_cache", client_new_cache, METH_VARARGS, NULL),
	METHOD("describe", client_describe, METH_VARARGS, NULL),
	METHOD("get_root", client_get_root, METH_VARARGS, NULL),
	METHOD("set_root", client_set_root, METH_VARARGS, NULL),
	METHOD("unlink_root", client_unlink_root, METH_VARARGS, NULL),
	METHOD("root_names", client_root_names, METH_NOARGS, NULL),
	METHOD("watch", client_watch, METH_VARARGS, NULL),
	METHOD("open_channel", client_open_channel, METH_VARARGS, NULL),
	METHOD("unlink_channel", client_unlink_channel, METH_VARARGS, NULL),
	METHOD("new_lock", client_new_lock, METH_VARARGS, NULL),
	METHOD("ticket", client_issue_ticket, METH_VARARGS, NULL),
	METHOD("bind_ticket", client_bind_ticket, METH_VARARGS, NULL),
	METHOD("revoke_ticket", client_revoke_ticket, METH_VARARGS, NULL),
	METHOD("end_carrier", client_end_carrier, METH_VARARGS, NULL),
	METHOD("join_family", client_join_family, METH_VARARGS, NULL),
	{ NULL },
};

static PyGetSetDef client_attributes[] = {
	{ .name = "closed", .get = (getter)client_closed },
	{ .name = "heap_id", .get = (getter)client_heap_id },
	{ .name = "layouts", .get = (getter)client_layouts },
	{ NULL },
};

static PyType_Slot client_slots[] = {
	{ Py_tp_new, refuse_new },
	{ Py_tp_dealloc, client_dealloc },
	{ Py_tp_methods, client_methods },
	{ Py_tp_getset, client_attributes },
	{ 0 },
};

PyType_Spec client_spec = {
	.name = "shmgc._shmgc.Client",
	.basicsize = sizeof(struct client),
	.flags = Py_TPFLAGS_DEFAULT,
	.slots = client_slots,
};
