// SPDX-License-Identifier: MIT
/*
 * JSON in and out. The library works without the GIL, and calls back between its sections, which
 * is when Python's files are used and signals are noticed.
 */
#include "module.h"

struct stream {
	PyObject *function; /* read(size) or write(bytes) */
	PyThreadState *state;
};

static Py_ssize_t copy_chunk(PyObject *chunk, void *buffer, size_t size)
{
	Py_ssize_t got;
	char *data;

	if (PyBytes_AsStringAndSize(chunk, &data, &got))
		return -1;
	if ((size_t)got > size) {
		PyErr_SetString(PyExc_ValueError, "read() returned more than was asked for");
		return -1;
	}
	memcpy(buffer, data, got);
	return got;
}

static ssize_t read_chunk(void *context, void *buffer, size_t size)
{
	struct stream *stream = context;
	PyObject *chunk;
	ssize_t got;

	PyEval_RestoreThread(stream->state);
	chunk = PyErr_CheckSignals() ? NULL : PyObject_CallFunction(stream->function, "k", size);
	got = chunk ? copy_chunk(chunk, buffer, size) : -1;
	Py_XDECREF(chunk);
	stream->state = PyEval_SaveThread();
	errno = ECANCELED;
	return got;
}

static void raise_import_error(const struct shmgc_json_position *position)
{
	PyObject *args;

	if (errno != EBADMSG && errno != EILSEQ && errno != ERANGE && errno != ELOOP) {
		raise_library_error();
		return;
	}
	args = Py_BuildValue("Nkkk", library_message(), position->offset, position->line,
			     position->column);
	if (args)
		PyErr_SetObject(json_error, args);
	Py_XDECREF(args);
}

PyObject *client_read_json(struct client *client, PyObject *args)
{
	struct stream stream;
	struct shmgc_json_position position;
	PyObject *result = NULL;
	shmgc_handle handle;
	int lines;

	if (!PyArg_ParseTuple(args, "Op", &stream.function, &lines) || client_begin(client))
		return NULL;
	stream.state = PyEval_SaveThread();
	if (lines)
		handle = shmgc_json_read_lines(client->heap, read_chunk, &stream, &position);
	else
		handle = shmgc_json_read(client->heap, read_chunk, &stream, &position);
	PyEval_RestoreThread(stream.state);
	if (handle)
		result = section_fetch_handle(client, handle);
	else if (!PyErr_Occurred())
		raise_import_error(&position);
	client_end(client);
	return result;
}

static int write_chunk(void *context, const void *data, size_t size)
{
	struct stream *stream = context;
	PyObject *result = NULL;
	int err;

	PyEval_RestoreThread(stream->state);
	if (!PyErr_CheckSignals())
		result = PyObject_CallFunction(stream->function, "y#", data, (Py_ssize_t)size);
	err = result ? 0 : -1;
	Py_XDECREF(result);
	stream->state = PyEval_SaveThread();
	errno = ECANCELED;
	return err;
}

PyObject *proxy_write_json(struct proxy *proxy, PyObject *args)
{
	struct client *client = proxy->client;
	struct stream stream;
	unsigned int flags;
	int err;

	if (!PyArg_ParseTuple(args, "OI", &stream.function, &flags) || client_begin(client))
		return NULL;
	stream.state = PyEval_SaveThread();
	err = shmgc_json_write(client->heap, proxy->handle, flags, write_chunk, &stream);
	PyEval_RestoreThread(stream.state);
	if (err && !PyErr_Occurred())
		raise_library_error();
	client_end(client);
	return none_unless(err);
}
