// SPDX-License-Identifier: MIT
/*
 * Copying Python objects into a heap through a builder.
 *
 * Each short call to the builder gets a section of its own, so that the walk between calls may run
 * Python code. Long calls run without the GIL, in sections that the builder opens.
 */
#include "module.h"

#define LONG_CONTAINER 4096
#define IMMEDIATE_STRING 7 /* takes no room of its own */
#define SHARED_STRING 128 /* the builder shares these by content, up to a point */
#define FEW_ITEMS 1024 /* which is beyond this */

struct put {
	struct client *client;
	shmgc_builder *builder;
	size_t items;
	struct seen seen;
	PyObject *path; /* the keys that lead to a failure, innermost first */
};

struct ancestor {
	PyObject *object;
	const struct ancestor *parent;
};

struct call {
	shmgc_builder *builder;
	int (*plain)(shmgc_builder *b);
	const struct operand *operand;
	struct shmgc_array_info array;
	shmgc_handle result;
	struct shmgc_key key;
	size_t mark;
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

static int add_key(shmgc_thread *t, void *context)
{
	const struct call *call = context;
	shmgc_value key = shmgc_key_value(t, call->key);

	return key ? shmgc_build_value(call->builder, key) : -1;
}

static int add_again(shmgc_thread *t __always_unused, void *context)
{
	const struct call *call = context;

	return shmgc_build_again(call->builder, call->mark);
}

static int mark_last(shmgc_thread *t __always_unused, void *context)
{
	struct call *call = context;
	ssize_t mark = shmgc_builder_mark(call->builder);

	call->mark = mark;
	return mark < 0 ? -1 : 0;
}

static int emit_again(struct put *put, size_t mark)
{
	return section_run(put->client, add_again,
			   &(struct call){ .builder = put->builder, .mark = mark });
}

/* Notes that the builder's last value is @object. */
static int remember(struct put *put, PyObject *object)
{
	struct call call = { .builder = put->builder };

	return section_run(put->client, mark_last, &call) ?:
							    seen_add(&put->seen, object, call.mark);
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
	struct call call = { .builder = put->builder };
	PyObject *owner;
	int err;

	if (key_from_python(key, &call.key, &owner))
		return -1;
	if (call.key.kind == SHMGC_VALUE_STRING)
		err = put_object(put, owner ?: key, NULL);
	else
		err = section_run(put->client, add_key, &call);
	Py_XDECREF(owner);
	return err;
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

static int open_tagged(struct put *put, const char *tag, Py_ssize_t size)
{
	struct operand operand = { .kind = SHMGC_VALUE_STRING, .data = tag, .size = size };

	return emit_plain(put, shmgc_build_tagged, 0) ?: emit_operand(put, &operand);
}

static int put_tuple(struct put *put, PyObject *tuple, const struct ancestor *self)
{
	if (open_tagged(put, SHMGC_TAG_TUPLE, strlen(SHMGC_TAG_TUPLE)) ||
	    put_sequence(put, tuple, self))
		return -1;
	return emit_plain(put, shmgc_build_end, 0);
}

static int put_tagged(struct put *put, PyObject *pair, const struct ancestor *self)
{
	PyObject *content;
	Py_ssize_t size;
	const char *tag;

	if (!PyArg_ParseTuple(pair, "s#O", &tag, &size, &content) || open_tagged(put, tag, size) ||
	    put_object(put, content, self))
		return -1;
	return emit_plain(put, shmgc_build_end, 0);
}

/* The package gives a built-in object, (tag, content), or (dtype, shape, data). */
static int put_simplified(struct put *put, const struct ancestor *self)
{
	PyObject *simple = PyObject_CallOneArg(package.simplify, self->object);
	int err;

	if (!simple)
		return -1;
	if (!PyTuple_CheckExact(simple))
		err = put_object(put, simple, self);
	else if (PyTuple_GET_SIZE(simple) == 2)
		err = put_tagged(put, simple, self);
	else
		err = put_buffer(put, simple);
	Py_DECREF(simple);
	return err;
}

static int put_composite(struct put *put, PyObject *object, const struct ancestor *parent)
{
	struct ancestor self = { object, parent };

	for (; parent; parent = parent->parent) {
		if (parent->object == object) {
			PyErr_Format(PyExc_ValueError, "cannot store a %s that contains itself",
				     Py_TYPE(object)->tp_name);
			return -1;
		}
	}
	if (PyDict_CheckExact(object))
		return put_dict(put, object, &self);
	if (PyList_CheckExact(object))
		return put_sequence(put, object, &self);
	if (PyTuple_CheckExact(object))
		return put_tuple(put, object, &self);
	return put_simplified(put, &self);
}

/* One reference is the container's and one the caller's, so only a third can be a repetition. */
static bool may_repeat(const struct put *put, PyObject *object, const struct operand *leaf)
{
	if (Py_REFCNT(object) <= 2 || put->items == 1)
		return false;
	if (!leaf || leaf->kind == SHMGC_VALUE_BYTES)
		return true;
	return leaf->size > (put->items < FEW_ITEMS ? SHARED_STRING : IMMEDIATE_STRING);
}

static int put_object(struct put *put, PyObject *object, const struct ancestor *parent)
{
	struct operand operand;
	int is_leaf = take_breaths(1) ?: operand_from_leaf(put->client, object, &operand);
	bool repeats;
	size_t mark;

	if (is_leaf < 0)
		return -1;
	put->items++;
	repeats = may_repeat(put, object, is_leaf ? &operand : NULL);
	if (repeats && seen_find(&put->seen, object, &mark))
		return emit_again(put, mark);
	if (is_leaf ? emit_operand(put, &operand) : put_composite(put, object, parent))
		return -1;
	return repeats ? remember(put, object) : 0;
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

/* A cache makes room only once a failed builder is finished. Cache._could_fit() judges the rest. */
static void finish_failed(shmgc_builder *builder)
{
	errno = ENOMEM;
	shmgc_build_value(builder, NULL);
	shmgc_builder_finish(builder);
}

static shmgc_handle build(struct client *client, PyObject *object)
{
	struct put put = { .client = client, .builder = shmgc_builder_new(client->heap) };
	struct call call = { .builder = put.builder };

	if (!put.builder)
		raise_library_error();
	else if (!put_object(&put, object, NULL))
		section_run(client, finish, &call);
	else if (PyErr_ExceptionMatches(PyExc_MemoryError))
		finish_failed(put.builder);
	shmgc_builder_free(put.builder);
	seen_clear(&put.seen);
	if (put.path)
		locate_failure(put.path);
	Py_XDECREF(put.path);
	return call.result;
}

int operand_prepare(struct client *client, PyObject *object, struct operand *operand)
{
	int leaf = operand_from_leaf(client, object, operand);

	/* A reader can still send a proxy or a number. */
	if (leaf < 0 || ((!leaf || operand->data) && client_check_writable(client)))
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
