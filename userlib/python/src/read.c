// SPDX-License-Identifier: MIT
/*
 * Reading values that take more than one object: tagged ones, and the copies of to_python().
 *
 * A section may not make lists or call decoders, so reading has two steps. Inside one section a
 * part of the value is recorded on a tape, in document order, with its scalars already converted.
 * Outside, the tape is played back. What does not fit on it is held by a handle, and read later.
 */
#include "module.h"

#define TAPE_CELLS 1024
#define TUPLE_CELLS 64 /* of a tuple that is read as one, and not through a proxy */
#define TAPE_DEPTH 16
#define BATCH 8 /* items that are unpacked in one call */

enum cell_type {
	CELL_OBJECT,
	CELL_KEY, /* an object for key_finish() */
	CELL_TAG, /* a string, followed by the content */
	CELL_LIST, /* followed by the items */
	CELL_DICT, /* followed by the keys and values, in turn */
	CELL_PROXY,
	CELL_LATER, /* a handle, to be read on a tape of its own */
};

struct cell {
	enum cell_type type;
	enum reading reading; /* of what is read later */
	union {
		PyObject *object;
		size_t count;
		shmgc_handle handle;
	};
	enum proxy_class class_id;
};

struct tape {
	struct client *client;
	shmgc_handle source;
	enum reading reading;
	unsigned int depth; /* of the source, in the whole copy */
	bool in_parts; /* the source is a long list or dictionary, recorded from @cursor on */
	size_t cursor;
	struct shmgc_unpacked whole; /* only its kind and its length outlast the section */
	size_t room; /* the cells that no open container has been promised */
	size_t copied; /* bytes */
	size_t used, played;
	struct cell *cells;
};

static int record(shmgc_thread *t, struct tape *tape, const struct shmgc_unpacked *item,
		  enum reading reading, unsigned int depth);
static PyObject *read_nested(struct client *client, shmgc_handle handle, enum reading reading,
			     unsigned int depth);

static int add_object(struct tape *tape, enum cell_type type, PyObject *object)
{
	if (!object)
		return -1;
	tape->cells[tape->used].type = type;
	tape->cells[tape->used++].object = object;
	return 0;
}

static int add_handle(shmgc_thread *t, struct tape *tape, shmgc_value value, struct cell cell)
{
	cell.handle = shmgc_hold(t, value);
	if (!cell.handle)
		return -1;
	tape->cells[tape->used++] = cell;
	return 0;
}

static int add_proxy(shmgc_thread *t, struct tape *tape, shmgc_value value,
		     enum proxy_class class_id)
{
	return add_handle(t, tape, value,
			  (struct cell){ .type = CELL_PROXY, .class_id = class_id });
}

static int add_later(shmgc_thread *t, struct tape *tape, shmgc_value value, enum reading reading)
{
	return add_handle(t, tape, value, (struct cell){ .type = CELL_LATER, .reading = reading });
}

/* Promises a container its cells, so that its own items can always be recorded. */
static bool reserve(struct tape *tape, size_t cells, unsigned int depth)
{
	if (cells > tape->room || depth >= TAPE_DEPTH || tape->depth + depth >= SHMGC_DEPTH_MAX)
		return false;
	tape->room -= cells;
	return true;
}

static size_t cells_per_item(const struct shmgc_unpacked *container)
{
	return container->kind == SHMGC_VALUE_DICT ? 2 : 1;
}

static int record_key(shmgc_thread *t, struct tape *tape, const struct shmgc_unpacked *key)
{
	if (key->kind == SHMGC_VALUE_STRING)
		return add_object(tape, CELL_OBJECT, name_to_python(key->data, key->text.size));
	return add_object(tape, CELL_KEY, stored_key_to_python(t, key->value));
}

static int record_items(shmgc_thread *t, struct tape *tape, const struct shmgc_unpacked *container,
			size_t first, size_t count, enum reading reading, unsigned int depth)
{
	struct shmgc_unpacked names[BATCH], values[BATCH];
	struct shmgc_unpacked *keys = container->kind == SHMGC_VALUE_DICT ? names : NULL;

	for (size_t done = 0; done < count; done += BATCH) {
		size_t batch = Py_MIN(BATCH, count - done);

		if (shmgc_unpack_items(t, container->value, first + done, batch, keys, values))
			return -1;
		for (size_t i = 0; i < batch; i++)
			if ((keys && record_key(t, tape, &keys[i])) ||
			    record(t, tape, &values[i], reading, depth + 1))
				return -1;
	}
	return 0;
}

/* Its cells have been reserved. */
static int record_container(shmgc_thread *t, struct tape *tape, const struct shmgc_unpacked *item,
			    enum reading reading, unsigned int depth)
{
	tape->cells[tape->used].type = item->kind == SHMGC_VALUE_DICT ? CELL_DICT : CELL_LIST;
	tape->cells[tape->used++].count = item->length;
	return record_items(t, tape, item, 0, item->length, reading, depth);
}

static bool starts_with(const char *tag, const char *start)
{
	return !strncmp(tag, start, strlen(start));
}

/* Whether a tuple's items, and those of the tuples in it, are fewer than *@room. Uses that up. */
static bool fits_whole(shmgc_thread *t, const struct shmgc_unpacked *tuple, size_t *room)
{
	struct shmgc_unpacked item;

	if (tuple->length >= *room)
		return false;
	*room -= tuple->length + 1;
	for (size_t i = 0; i < tuple->length; i++) {
		if (shmgc_unpack_items(t, tuple->value, i, 1, NULL, &item))
			return false;
		if (item.kind != SHMGC_VALUE_TAGGED)
			continue;
		if (shmgc_unpack(t, shmgc_as_tagged(t, item.value, NULL), &item) ||
		    (item.kind == SHMGC_VALUE_LIST && !fits_whole(t, &item, room)))
			return false;
	}
	return true;
}

/* The class of a tagged value that is read in place, or 0. */
static enum proxy_class class_of_tagged(const char *tag, const struct shmgc_unpacked *content,
					size_t room)
{
	if (content->kind == SHMGC_VALUE_LIST && !strcmp(tag, SHMGC_TAG_TUPLE))
		return content->length < room ? 0 : CLASS_TUPLE;
	if (content->kind == SHMGC_VALUE_DICT && !strcmp(tag, SHMGC_TAG_SET))
		return CLASS_SET;
	if (content->kind == SHMGC_VALUE_DICT && !strcmp(tag, SHMGC_TAG_SET " frozen"))
		return CLASS_FROZENSET;
	if (content->kind == SHMGC_VALUE_ARRAY && starts_with(tag, "array "))
		return CLASS_TAGGED_ARRAY;
	return 0;
}

static int record_tagged(shmgc_thread *t, struct tape *tape, shmgc_value value,
			 enum reading reading, unsigned int depth)
{
	struct shmgc_unpacked tag, content;
	enum proxy_class class_id = 0;
	bool is_tuple;

	if (shmgc_unpack(t, shmgc_as_tagged(t, value, &tag.value), &content) ||
	    shmgc_unpack(t, tag.value, &tag))
		return -1;
	if (reading == READ_IN_PLACE)
		class_id = class_of_tagged(tag.data, &content, depth < TAPE_DEPTH ? tape->room : 0);
	/* A short tuple is never a proxy, even if the one around it has left it no room. */
	if (class_id == CLASS_TUPLE && fits_whole(t, &content, &(size_t){ TUPLE_CELLS + 1 }))
		return add_later(t, tape, value, reading);
	if (class_id)
		return add_proxy(t, tape, value, class_id);
	if (!reserve(tape, 1, depth))
		return add_later(t, tape, value, reading);
	if (add_object(tape, CELL_TAG, name_to_python(tag.data, tag.text.size)))
		return -1;
	is_tuple = starts_with(tag.data, SHMGC_TAG_TUPLE) && content.kind == SHMGC_VALUE_LIST;
	if (is_tuple && reserve(tape, content.length, depth))
		return record_container(t, tape, &content, reading, depth);
	return record(t, tape, &content, reading, depth + 1);
}

static int record(shmgc_thread *t, struct tape *tape, const struct shmgc_unpacked *item,
		  enum reading reading, unsigned int depth)
{
	if (item->kind == SHMGC_VALUE_STRING || item->kind == SHMGC_VALUE_BYTES)
		tape->copied += item->text.size;
	if (is_copied(item))
		return add_object(tape, CELL_OBJECT, unpacked_to_python(item));
	if (item->kind == SHMGC_VALUE_KEY)
		return record_key(t, tape, item);
	if (item->kind == SHMGC_VALUE_TAGGED)
		return record_tagged(t, tape, item->value, reading, depth);
	if (reading == READ_IN_PLACE)
		return add_proxy(t, tape, item->value, (enum proxy_class)item->kind);
	if (item->kind != SHMGC_VALUE_LIST && item->kind != SHMGC_VALUE_DICT)
		return add_handle(t, tape, item->value,
				  (struct cell){ .type = CELL_PROXY,
						 .reading = reading,
						 .class_id = (enum proxy_class)item->kind });
	if (tape->copied > LONG_COPY || !reserve(tape, item->length * cells_per_item(item), depth))
		return add_later(t, tape, item->value, reading);
	return record_container(t, tape, item, reading, depth);
}

/* Records items of a long container while each is likely to fit whole. */
static int record_part(shmgc_thread *t, struct tape *tape)
{
	while (tape->cursor < tape->whole.length && tape->room > TAPE_CELLS / 2 &&
	       tape->copied <= LONG_COPY) {
		size_t count = Py_MIN(BATCH, tape->whole.length - tape->cursor);

		tape->room -= count * cells_per_item(&tape->whole);
		if (record_items(t, tape, &tape->whole, tape->cursor, count, tape->reading, 0))
			return -1;
		tape->cursor += count;
	}
	return 0;
}

static int record_source(shmgc_thread *t, void *context)
{
	struct tape *tape = context;
	struct shmgc_unpacked *whole = &tape->whole;

	tape->room = tape->reading == READ_IN_PLACE ? TUPLE_CELLS + 1 : TAPE_CELLS - 1;
	tape->used = 0;
	tape->played = 0;
	tape->copied = 0;
	if (shmgc_unpack(t, shmgc_handle_value(t, tape->source), whole))
		return -1;
	tape->in_parts = tape->reading != READ_IN_PLACE &&
			 (whole->kind == SHMGC_VALUE_LIST || whole->kind == SHMGC_VALUE_DICT) &&
			 whole->length > TAPE_CELLS / 16;
	return tape->in_parts ? record_part(t, tape) : record(t, tape, whole, tape->reading, 0);
}

/* Releases what a failure has left unplayed. */
static void discard(struct tape *tape)
{
	for (; tape->played < tape->used; tape->played++) {
		struct cell *cell = &tape->cells[tape->played];

		if (cell->type == CELL_PROXY || cell->type == CELL_LATER)
			shmgc_drop(tape->client->heap, cell->handle);
		else if (cell->type != CELL_LIST && cell->type != CELL_DICT)
			Py_DECREF(cell->object);
	}
}

static PyObject *play(struct tape *tape, unsigned int depth);

static inline PyObject *play_item(struct tape *tape, unsigned int depth)
{
	if (tape->cells[tape->played].type == CELL_OBJECT)
		return tape->cells[tape->played++].object;
	return play(tape, depth + 1);
}

static int play_pair(struct tape *tape, PyObject *dict, unsigned int depth)
{
	PyObject *key = play_item(tape, depth), *value = key ? play_item(tape, depth) : NULL;
	int err = value ? PyDict_SetItem(dict, key, value) : -1;

	Py_XDECREF(key);
	Py_XDECREF(value);
	return err;
}

static PyObject *play_dict(struct tape *tape, size_t count, unsigned int depth)
{
	PyObject *dict = PyDict_New();

	while (dict && count--)
		if (play_pair(tape, dict, depth))
			Py_CLEAR(dict);
	return dict;
}

static PyObject *play_sequence(struct tape *tape, PyObject *sequence, unsigned int depth)
{
	for (Py_ssize_t i = 0; sequence && i < Py_SIZE(sequence); i++) {
		PyObject *item = play_item(tape, depth);

		if (item)
			PySequence_Fast_ITEMS(sequence)[i] = item;
		else
			Py_CLEAR(sequence);
	}
	return sequence;
}

static PyObject *play_tagged(struct tape *tape, PyObject *tag, unsigned int depth)
{
	const struct cell *next = &tape->cells[tape->played];
	PyObject *content, *result = NULL;

	if (next->type == CELL_LIST && !PyUnicode_CompareWithASCIIString(tag, SHMGC_TAG_TUPLE)) {
		tape->played++;
		result = play_sequence(tape, PyTuple_New(next->count), depth);
	} else {
		content = play_item(tape, depth);
		if (content)
			result = PyObject_CallFunctionObjArgs(package.restore, tag, content, NULL);
		Py_XDECREF(content);
	}
	Py_DECREF(tag);
	return result;
}

static PyObject *copy_proxy(struct proxy *proxy, enum reading reading, unsigned int depth);

static PyObject *play_proxy(struct tape *tape, const struct cell *cell, unsigned int depth)
{
	PyObject *proxy = proxy_of_class(tape->client, cell->handle, cell->class_id), *copy;

	if (!proxy || cell->reading == READ_IN_PLACE)
		return proxy;
	copy = copy_proxy((struct proxy *)proxy, cell->reading, depth);
	Py_DECREF(proxy);
	return copy;
}

static PyObject *play(struct tape *tape, unsigned int depth)
{
	struct cell *cell = &tape->cells[tape->played++];
	PyObject *result;

	switch (cell->type) {
	case CELL_OBJECT:
		return cell->object;
	case CELL_KEY:
		return key_finish(cell->object);
	case CELL_TAG:
		return play_tagged(tape, cell->object, depth);
	case CELL_LIST:
		return play_sequence(tape, PyList_New(cell->count), depth);
	case CELL_DICT:
		return play_dict(tape, cell->count, depth);
	case CELL_PROXY:
		return play_proxy(tape, cell, depth);
	default:
		result = read_nested(tape->client, cell->handle, cell->reading, depth);
		shmgc_drop(tape->client->heap, cell->handle);
		return result;
	}
}

static int play_part(struct tape *tape, PyObject *into)
{
	while (tape->played < tape->used) {
		PyObject *item;
		int err;

		if (tape->whole.kind == SHMGC_VALUE_DICT) {
			err = play_pair(tape, into, tape->depth);
		} else {
			item = play_item(tape, tape->depth);
			err = item ? PyList_Append(into, item) : -1;
			Py_XDECREF(item);
		}
		if (err)
			return -1;
	}
	return 0;
}

static PyObject *play_in_parts(struct tape *tape)
{
	PyObject *result = tape->whole.kind == SHMGC_VALUE_DICT ? PyDict_New() : PyList_New(0);

	while (result && !play_part(tape, result)) {
		if (tape->cursor == tape->whole.length)
			return result;
		if (section_run(tape->client, record_source, tape))
			break;
		if (take_breaths(tape->used))
			break;
	}
	Py_XDECREF(result);
	return NULL;
}

static PyObject *too_deep(void)
{
	return PyErr_Format(PyExc_ValueError,
			    "nesting is deeper than %d; does a map contain itself?",
			    SHMGC_DEPTH_MAX);
}

/* Tapes nest as deep as values do, which is too much for a thread's stack. One is kept. */
static struct cell *spare_cells;

static PyObject *read_nested(struct client *client, shmgc_handle handle, enum reading reading,
			     unsigned int depth)
{
	struct tape tape = {
		.client = client, .source = handle, .reading = reading, .depth = depth
	};
	PyObject *result = NULL;

	if (depth >= SHMGC_DEPTH_MAX)
		return too_deep();
	tape.cells = spare_cells ?: PyMem_Malloc(TAPE_CELLS * sizeof(*tape.cells));
	spare_cells = NULL;
	if (!tape.cells)
		return PyErr_NoMemory();
	if (!section_run(client, record_source, &tape) && !take_breaths(tape.used))
		result = tape.in_parts ? play_in_parts(&tape) : play(&tape, depth);
	discard(&tape);
	if (spare_cells)
		PyMem_Free(tape.cells);
	else
		spare_cells = tape.cells;
	return result;
}

PyObject *read_tagged(struct client *client, shmgc_handle handle)
{
	return read_nested(client, handle, READ_IN_PLACE, 0);
}

static PyObject *copy_object(PyObject *object, enum reading reading, unsigned int depth);

static PyObject *copy_table(struct proxy *table, enum reading reading, unsigned int depth)
{
	PyObject *items = depth < SHMGC_DEPTH_MAX ? iterator_new(table, ITERATE_ITEMS) : too_deep();
	PyObject *dict = items ? PyDict_New() : NULL, *pair;

	while (dict && (pair = PyIter_Next(items))) {
		PyObject *value = copy_object(PyTuple_GET_ITEM(pair, 1), reading, depth + 1);

		if (!value || PyDict_SetItem(dict, PyTuple_GET_ITEM(pair, 0), value) ||
		    take_breaths(1))
			Py_CLEAR(dict);
		Py_XDECREF(value);
		Py_DECREF(pair);
	}
	Py_XDECREF(items);
	if (PyErr_Occurred())
		Py_CLEAR(dict);
	return dict;
}

static PyObject *copy_proxy(struct proxy *proxy, enum reading reading, unsigned int depth)
{
	PyObject *result;

	switch (proxy->kind) {
	case SHMGC_VALUE_LIST:
	case SHMGC_VALUE_DICT:
	case SHMGC_VALUE_TAGGED:
		if (client_begin(proxy->client))
			return NULL;
		result = read_nested(proxy->client, proxy->handle, reading, depth);
		client_end(proxy->client);
		return result;
	case SHMGC_VALUE_BYTES:
	case SHMGC_VALUE_ARRAY:
		return PyObject_CallMethod((PyObject *)proxy, "_to_python", NULL);
	case SHMGC_VALUE_SNAPSHOT:
		return copy_table(proxy, reading, depth);
	default:
		if (proxy->kind != SHMGC_VALUE_OBJECT && reading == READ_COPY)
			return copy_table(proxy, reading, depth);
		Py_INCREF(proxy);
		return (PyObject *)proxy;
	}
}

/* Short tuples are what reads give, so these do not wait for the package. */
static PyObject *copy_tuple(PyObject *tuple, enum reading reading, unsigned int depth)
{
	PyObject *copy = depth < SHMGC_DEPTH_MAX ? PyTuple_New(PyTuple_GET_SIZE(tuple)) :
						   too_deep();

	for (Py_ssize_t i = 0; copy && i < PyTuple_GET_SIZE(tuple); i++) {
		PyObject *item = copy_object(PyTuple_GET_ITEM(tuple, i), reading, depth + 1);

		if (item)
			PyTuple_SET_ITEM(copy, i, item);
		else
			Py_CLEAR(copy);
	}
	return copy;
}

static PyObject *copy_object(PyObject *object, enum reading reading, unsigned int depth)
{
	if (as_proxy(object))
		return copy_proxy((struct proxy *)object, reading, depth);
	if (PyTuple_CheckExact(object))
		return copy_tuple(object, reading, depth);
	if (PyObject_IS_GC(object))
		return PyObject_CallFunction(package.copy_plain, "Oi", object,
					     reading == READ_COPY_BUT_TABLES);
	Py_INCREF(object);
	return object;
}

PyObject *to_python(PyObject *module __always_unused, PyObject *object)
{
	return copy_object(object, READ_COPY, 0);
}

PyObject *to_python_but_tables(PyObject *module __always_unused, PyObject *object)
{
	return copy_object(object, READ_COPY_BUT_TABLES, 0);
}
