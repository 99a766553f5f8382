// SPDX-License-Identifier: MIT
/*
 * Copying Python objects into a heap through a builder.
 *
 * Each short call to the builder gets a section of its own, so that the walk between calls may run
 * Python code. Long calls run without the GIL, in sections that the builder opens.
 */
#include "module.h"

#define LONG_CONTAINER 4096

struct put {
	struct client *client;
	shmgc_builder *builder;
	unsigned int items;
	PyObject *path; /* the keys that lead to a failure, innermost first */
};

struct ancestor {
	PyObject *object;
	const struct ancestor *parent;
	unsigned int depth;
};

struct call {
	shmgc_builder *builder;
	int (*plain)(shmgc_builder *b);
	const struct operand *operand;
	struct shmgc_array_info array;
	shmgc_handle result;
};

static int put_object(struct put *put, PyObject *object, const struct ancestor *parent);

/* Needs a section only for operands that are neither strings nor bytes. */
static int make_call(shmgc_thread *t, void *context)
{
	const struct call *call = context;
	const struct shmgc_array_info *array = &call->array;
	const struct operand *operand = call->operand;
	shmgc_builder *b = call->builder;
	shmgc_value value;

	if (call->plain)
		return call->plain(b);
	if (!operand)
		return shmgc_build_array(b, array->dtype, array->rank, array->shape, array->data);
	if (operand->kind == SHMGC_VALUE_STRING)
		return shmgc_build_string(b, operand->data, operand->size);
	if (operand->kind == SHMGC_VALUE_BYTES)
		return shmgc_build_bytes(b, operand->data, operand->size);
	value = operand_value(t, operand);
	return value ? shmgc_build_value(b, value) : -1;
}

static int make_long_call(shmgc_heap *heap, void *context)
{
	(void)heap;
	return make_call(NULL, context);
}

static int emit(struct put *put, struct call call, bool is_long)
{
	call.builder = put->builder;
	if (is_long)
		return client_call(put->client, make_long_call, &call);
	return section_run(put->client, make_call, &call);
}

static int emit_operand(struct put *put, const struct operand *operand)
{
	return emit(put, (struct call){ .operand = operand }, operand->size > LONG_COPY);
}

static int emit_plain(struct put *put, int (*plain)(shmgc_builder *b), Py_ssize_t length)
{
	return emit(put, (struct call){ .plain = plain }, length > LONG_CONTAINER);
}

/* Adds @key, or if that is NULL @index, to the path of the exception that is set. */
static int note_step(struct put *put, PyObject *key, Py_ssize_t index)
{
	PyObject *type, *value, *traceback, *step;

	PyErr_Fetch(&type, &value, &traceback);
	step = key ? Py_BuildValue("O", key) : PyLong_FromSsize_t(index);
	if (!put->path)
		put->path = PyList_New(0);
	if (step && put->path)
		PyList_Append(put->path, step);
	Py_XDECREF(step);
	PyErr_Restore(type, value, traceback);
	return -1;
}

static int changed_size(PyObject *object)
{
	PyErr_Format(PyExc_RuntimeError, "a %s changed size while it was being stored",
		     Py_TYPE(object)->tp_name);
	return -1;
}

static int put_sequence(struct put *put, PyObject *sequence, const struct ancestor *self)
{
	Py_ssize_t length = PySequence_Fast_GET_SIZE(sequence);

	if (emit_plain(put, shmgc_build_list, 0))
		return -1;
	for (Py_ssize_t i = 0; i < length; i++) {
		PyObject *item;
		int err;

		if (PySequence_Fast_GET_SIZE(sequence) != length)
			return changed_size(sequence);
		item = PySequence_Fast_GET_ITEM(sequence, i);
		Py_INCREF(item);
		err = put_object(put, item, self);
		Py_DECREF(item);
		if (err)
			return note_step(put, NULL, i);
	}
	return emit_plain(put, shmgc_build_end, length);
}

static int put_key(struct put *put, PyObject *key)
{
	struct operand operand = { .kind = SHMGC_VALUE_INT };

	if (PyUnicode_Check(key))
		return put_object(put, key, NULL);
	if (!PyIndex_Check(key)) {
		PyErr_Format(PyExc_TypeError, "a dictionary's key must be a str or an int, not %s",
			     Py_TYPE(key)->tp_name);
		return -1;
	}
	return integer_from_python(key, &operand.integer) ?: emit_operand(put, &operand);
}

static int put_dict(struct put *put, PyObject *dict, const struct ancestor *self)
{
	Py_ssize_t length = PyDict_GET_SIZE(dict), position = 0;
	PyObject *key, *value;
	int err;

	err = emit_plain(put, shmgc_build_dict, 0);
	while (!err && PyDict_Next(dict, &position, &key, &value)) {
		Py_INCREF(key);
		Py_INCREF(value);
		if (put_key(put, key) || put_object(put, value, self))
			err = note_step(put, key, 0);
		else if (PyDict_GET_SIZE(dict) != length)
			err = changed_size(dict);
		Py_DECREF(key);
		Py_DECREF(value);
	}
	return err ?: emit_plain(put, shmgc_build_end, length);
}

static int put_array(struct put *put, enum shmgc_dtype dtype, const Py_buffer *shape,
		     const Py_buffer *data)
{
	uint64_t lengths[SHMGC_RANK_MAX], size = shmgc_dtype_size(dtype);
	struct shmgc_array_info array = { dtype, shape->len / sizeof(*lengths), lengths, data->buf,
					  data->len };

	if (array.rank > SHMGC_RANK_MAX) {
		PyErr_Format(PyExc_ValueError, "an array has over %d dimensions", SHMGC_RANK_MAX);
		return -1;
	}
	memcpy(lengths, shape->buf, array.rank * sizeof(*lengths));
	for (unsigned int i = 0; i < array.rank; i++)
		size *= lengths[i];
	if (size != array.size) {
		PyErr_SetString(PyExc_ValueError, "a buffer's size does not match its shape");
		return -1;
	}
	return emit(put, (struct call){ .array = array }, data->len > LONG_COPY);
}

/* Not inlined, to keep its buffers out of the frames of the recursion. */
static __attribute__((__noinline__)) int put_buffer(struct put *put, PyObject *description)
{
	Py_buffer shape, data;
	int dtype, err;

	if (!PyArg_ParseTuple(description, "iy*y*", &dtype, &shape, &data))
		return -1;
	if (dtype)
		err = put_array(put, dtype, &shape, &data);
	else
		err = emit_operand(put, &(struct operand){ .kind = SHMGC_VALUE_BYTES,
							   .data = data.buf,
							   .size = data.len });
	PyBuffer_Release(&shape);
	PyBuffer_Release(&data);
	return err;
}

/* @container is @object, or what it was simplified to. */
static int put_container(struct put *put, PyObject *object, PyObject *container,
			 const struct ancestor *parent)
{
	struct ancestor self = { object, parent, parent ? parent->depth + 1 : 1 };

	for (; parent; parent = parent->parent) {
		if (parent->object == object) {
			PyErr_Format(PyExc_ValueError, "cannot store a %s that contains itself",
				     Py_TYPE(object)->tp_name);
			return -1;
		}
	}
	if (PyDict_Check(container))
		return put_dict(put, container, &self);
	return put_sequence(put, container, &self);
}

static int put_object(struct put *put, PyObject *object, const struct ancestor *parent)
{
	struct operand operand;
	PyObject *simple;
	int result;

	if (take_breath(&put->items))
		return -1;
	/* A subclass of dict may have an order of its own. */
	if (PyDict_CheckExact(object) || PyList_Check(object) || PyTuple_Check(object))
		return put_container(put, object, object, parent);
	result = operand_from_leaf(put->client, object, &operand);
	if (result)
		return result < 0 ? -1 : emit_operand(put, &operand);

	simple = PyObject_CallOneArg(package.simplify, object);
	if (!simple)
		return -1;
	if (PyTuple_Check(simple))
		result = put_buffer(put, simple);
	else if (PyDict_Check(simple) || PyList_Check(simple))
		result = put_container(put, object, simple, parent);
	else
		result = put_object(put, simple, parent);
	Py_DECREF(simple);
	return result;
}

/* Has the package add the path to the message of the exception that is set. */
static void locate_failure(PyObject *path)
{
	PyObject *type, *value, *traceback, *result;

	PyErr_Fetch(&type, &value, &traceback);
	PyErr_NormalizeException(&type, &value, &traceback);
	result = PyObject_CallFunctionObjArgs(package.locate, value, path, NULL);
	Py_XDECREF(result);
	PyErr_Restore(type, value, traceback);
}

static int finish(shmgc_thread *t __always_unused, void *context)
{
	struct call *call = context;

	call->result = shmgc_builder_finish(call->builder);
	return call->result ? 0 : -1;
}

static shmgc_handle build(struct client *client, PyObject *object)
{
	struct put put = { .client = client, .builder = shmgc_builder_new(client->heap) };
	struct call call = { .builder = put.builder };

	if (!put.builder)
		raise_library_error();
	else if (!put_object(&put, object, NULL))
		section_run(client, finish, &call);
	shmgc_builder_free(put.builder);
	if (put.path)
		locate_failure(put.path);
	Py_XDECREF(put.path);
	return call.result;
}

int operand_prepare(struct client *client, PyObject *object, struct operand *operand)
{
	int leaf = operand_from_leaf(client, object, operand);

	if (leaf < 0)
		return -1;
	if (leaf && operand->size <= LONG_COPY)
		return 0;
	*operand = (struct operand){ .kind = SHMGC_VALUE_OBJECT, .handle = build(client, object) };
	return operand->handle ? 0 : -1;
}

void operand_release(struct client *client, struct operand *operand)
{
	shmgc_drop(client->heap, operand->handle);
}

static shmgc_value make_operand(shmgc_thread *t, void *operand)
{
	return operand_value(t, operand);
}

PyObject *client_put(struct client *client, PyObject *object)
{
	struct operand operand;
	PyObject *result = NULL;

	if (client_begin(client))
		return NULL;
	if (!operand_prepare(client, object, &operand)) {
		result = section_fetch_value(client, make_operand, &operand);
		operand_release(client, &operand);
	}
	client_end(client);
	return result;
}
