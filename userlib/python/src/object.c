// SPDX-License-Identifier: MIT
/* Raw access to objects of a program's own types. The package knows where their fields are. */
#include "module.h"

struct access {
	struct proxy *proxy;
	size_t offset, size;
	PyObject *result;
	uint32_t type_id;
	size_t length;
};

static const char *locate(shmgc_thread *t, const struct access *access)
{
	const char *object = shmgc_handle_get(t, access->proxy->handle);
	shmgc_type type;
	size_t size;

	if (!object)
		return NULL;
	type = shmgc_type_by_id(access->proxy->client->heap, shmgc_type_id_of(object));
	if (!type)
		return NULL;
	size = type->size + shmgc_length(object) * type->element_size;
	if (access->offset > size || access->size > size - access->offset) {
		PyErr_SetString(PyExc_IndexError, "the field lies outside its object");
		return NULL;
	}
	return object + access->offset;
}

static int read_bytes(shmgc_thread *t, void *context)
{
	struct access *access = context;
	const char *data = locate(t, access);
	uint64_t word;

	if (!data)
		return -1;
	/* In one load, since the program may be changing a number. */
	if (access->offset % sizeof(word) + access->size <= sizeof(word) && access->size) {
		size_t skipped = access->offset % sizeof(word);

		word = __atomic_load_n((const uint64_t *)(data - skipped), __ATOMIC_ACQUIRE);
		data = (const char *)&word + skipped;
	}
	access->result = PyBytes_FromStringAndSize(data, access->size);
	return access->result ? 0 : -1;
}

static PyObject *object_read(struct proxy *proxy, PyObject *args)
{
	struct access access = { .proxy = proxy };

	if (PyArg_ParseTuple(args, "kk", &access.offset, &access.size))
		section_run(proxy->client, read_bytes, &access);
	return access.result;
}

static shmgc_value read_reference(shmgc_thread *t, void *access)
{
	void *const *field = (void *const *)locate(t, access);

	return field ? shmgc_load(field) ?: SHMGC_NULL : NULL;
}

static PyObject *object_follow(struct proxy *proxy, PyObject *args)
{
	struct access access = { .proxy = proxy, .size = sizeof(void *) };

	if (!PyArg_ParseTuple(args, "k", &access.offset))
		return NULL;
	return section_fetch_value(proxy->client, read_reference, &access);
}

static int read_header(shmgc_thread *t, void *context)
{
	struct access *access = context;
	const void *object = proxy_value(t, access->proxy);

	if (!object)
		return -1;
	access->type_id = shmgc_type_id_of(object);
	access->length = shmgc_length(object);
	return 0;
}

static PyObject *object_header(struct proxy *proxy, PyObject *unused __always_unused)
{
	struct access access = { .proxy = proxy };

	if (section_run(proxy->client, read_header, &access))
		return NULL;
	return Py_BuildValue("Ik", access.type_id, access.length);
}

struct lookup {
	uint32_t id;
	shmgc_type type;
};

static int find_type(shmgc_heap *heap, void *context)
{
	struct lookup *lookup = context;

	lookup->type = shmgc_type_by_id(heap, lookup->id);
	return lookup->type ? 0 : -1;
}

static PyObject *describe(const struct shmgc_type_spec *spec)
{
	PyObject *fields = PyList_New(0);

	for (const struct shmgc_field *f = spec->fields; fields && f->name; f++) {
		PyObject *field = Py_BuildValue("NIIII", PyUnicode_DecodeFSDefault(f->name),
						f->kind, f->offset, f->size, f->count);

		if (!field || PyList_Append(fields, field))
			Py_CLEAR(fields);
		Py_XDECREF(field);
	}
	if (!fields)
		return NULL;
	return Py_BuildValue("NkkNkN", PyUnicode_DecodeFSDefault(spec->name), spec->version,
			     spec->size, PyUnicode_DecodeFSDefault(spec->array_name ?: ""),
			     spec->element_size, fields);
}

PyObject *client_describe(struct client *client, PyObject *args)
{
	PyObject *result = NULL;
	struct lookup lookup;

	if (!PyArg_ParseTuple(args, "I", &lookup.id) || client_begin(client))
		return NULL;
	if (!client_call(client, find_type, &lookup))
		result = describe(shmgc_type_describe(lookup.type));
	client_end(client);
	return result;
}

static PyMethodDef object_methods[] = {
	METHOD("_read", object_read, METH_VARARGS, NULL),
	METHOD("_follow", object_follow, METH_VARARGS, NULL),
	METHOD("_header", object_header, METH_NOARGS, NULL),
	{ NULL },
};

static PyType_Slot object_slots[] = {
	{ Py_tp_methods, object_methods },
	{ 0 },
};

PyType_Spec object_spec = PROXY_SPEC("ObjectBase", object_slots);
