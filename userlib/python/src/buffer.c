// SPDX-License-Identifier: MIT
/*
 * Reading bytes and arrays, and exporting them as buffers.
 *
 * The first export pins the object until the proxy is freed, not just until the buffer is
 * released. Some consumers, numpy.ndarray(buffer=...) among them, release the buffer at once and
 * keep only the address and a reference to the proxy.
 *
 * An object that could share a region is copied instead. Its pin would keep the whole region from
 * being compacted, and the collector moves it without regard to alignment.
 */
#include "module.h"

/* As the struct module and PEP 3118 write them. */
static const char *const formats[] = {
	[SHMGC_DTYPE_BOOL] = "?",	[SHMGC_DTYPE_INT8] = "b",
	[SHMGC_DTYPE_INT16] = "h",	[SHMGC_DTYPE_INT32] = "i",
	[SHMGC_DTYPE_INT64] = "l",	[SHMGC_DTYPE_UINT8] = "B",
	[SHMGC_DTYPE_UINT16] = "H",	[SHMGC_DTYPE_UINT32] = "I",
	[SHMGC_DTYPE_UINT64] = "L",	[SHMGC_DTYPE_FLOAT16] = "e",
	[SHMGC_DTYPE_FLOAT32] = "f",	[SHMGC_DTYPE_FLOAT64] = "d",
	[SHMGC_DTYPE_COMPLEX64] = "Zf", [SHMGC_DTYPE_COMPLEX128] = "Zd",
};

#define ALIGNMENT 64

struct pinned {
	shmgc_pin *pin;
	void *copy; /* if there is no pin */
	Py_buffer view;
	Py_ssize_t axes[]; /* the shape, then the strides */
};

struct access {
	struct proxy *proxy;
	struct shmgc_array_info array; /* its data is good only in the section, or once pinned */
	uint64_t shape[SHMGC_RANK_MAX];
	size_t offset, size;
	char *to;
	shmgc_pin *pin;
	void *copy;
};

/* Describes bytes as an array too. Returns the object. */
static shmgc_value describe(shmgc_thread *t, struct access *access)
{
	shmgc_value value = proxy_value(t, access->proxy);
	struct shmgc_array_info *array = &access->array;

	if (access->proxy->kind == SHMGC_VALUE_BYTES) {
		*array = (struct shmgc_array_info){ .dtype = SHMGC_DTYPE_UINT8, .rank = 1 };
		array->data = shmgc_as_bytes(t, value, &array->size);
		access->shape[0] = array->size;
		return array->data ? value : NULL;
	}
	if (shmgc_as_array(t, value, array))
		return NULL;
	if (array->rank > SHMGC_RANK_MAX || array->dtype >= Py_ARRAY_LENGTH(formats) ||
	    !formats[array->dtype]) {
		PyErr_SetString(PyExc_TypeError, "this package cannot read an array of this type");
		return NULL;
	}
	memcpy(access->shape, array->shape, array->rank * sizeof(*access->shape));
	return value;
}

static int read_layout(shmgc_thread *t, void *access)
{
	return describe(t, access) ? 0 : -1;
}

static PyObject *buffer_layout(struct proxy *proxy, PyObject *unused __always_unused)
{
	struct access access = { .proxy = proxy };
	PyObject *shape;

	if (section_run(proxy->client, read_layout, &access))
		return NULL;
	shape = PyTuple_New(access.array.rank);
	for (unsigned int i = 0; shape && i < access.array.rank; i++) {
		PyObject *length = PyLong_FromUnsignedLong(access.shape[i]);

		if (!length || PyTuple_SetItem(shape, i, length))
			Py_CLEAR(shape);
	}
	if (!shape)
		return NULL;
	return Py_BuildValue("ssN", shmgc_dtype_name(access.array.dtype),
			     formats[access.array.dtype], shape);
}

static int copy_piece(shmgc_thread *t, void *context)
{
	struct access *access = context;
	size_t piece = Py_MIN(access->size, LONG_COPY);

	if (!describe(t, access))
		return -1;
	if (access->offset > access->array.size || piece > access->array.size - access->offset) {
		PyErr_SetString(PyExc_IndexError, "the range lies outside the data");
		return -1;
	}
	memcpy(access->to, (const char *)access->array.data + access->offset, piece);
	access->to += piece;
	access->offset += piece;
	access->size -= piece;
	return 0;
}

static PyObject *buffer_read(struct proxy *proxy, PyObject *args)
{
	struct access access = { .proxy = proxy };
	PyObject *bytes;

	if (!PyArg_ParseTuple(args, "kk", &access.offset, &access.size))
		return NULL;
	bytes = PyBytes_FromStringAndSize(NULL, access.size);
	access.to = bytes ? PyBytes_AS_STRING(bytes) : NULL;
	while (bytes && access.size)
		if (section_run(proxy->client, copy_piece, &access))
			Py_CLEAR(bytes);
	return bytes;
}

static PyObject *buffer_read_into(struct proxy *proxy, PyObject *args)
{
	struct access access = { .proxy = proxy };
	Py_buffer view;
	int err = 0;

	if (!PyArg_ParseTuple(args, "w*", &view))
		return NULL;
	access.to = view.buf;
	access.size = view.len;
	while (!err && access.size)
		err = section_run(proxy->client, copy_piece, &access);
	PyBuffer_Release(&view);
	return none_unless(err);
}

static int pin(shmgc_thread *t, void *context)
{
	struct access *access = context;
	struct shmgc_array_info *array = &access->array;
	shmgc_value object = describe(t, access);

	if (!object)
		return -1;
	if (array->size >= SHMGC_ARRAY_ALIGNED_MIN) {
		access->pin = shmgc_pin_open(t, object, array->data, array->size);
		return access->pin ? 0 : -1;
	}
	access->copy = PyMem_Malloc(array->size + ALIGNMENT);
	if (!access->copy) {
		PyErr_NoMemory();
		return -1;
	}
	array->data = memcpy((char *)access->copy + -(uintptr_t)access->copy % ALIGNMENT,
			     array->data, array->size);
	return 0;
}

static void unpin(shmgc_pin *pin, void *copy)
{
	PyThreadState *state;

	PyMem_Free(copy);
	if (!pin)
		return;
	state = PyEval_SaveThread();
	shmgc_pin_close(pin);
	PyEval_RestoreThread(state);
}

static struct pinned *pinned_new(const struct access *access)
{
	const struct shmgc_array_info *array = &access->array;
	struct pinned *pinned = PyMem_Malloc(sizeof(*pinned) + 2 * array->rank * sizeof(size_t));
	size_t stride = shmgc_dtype_size(array->dtype);

	if (!pinned)
		return (struct pinned *)PyErr_NoMemory();
	pinned->pin = access->pin;
	pinned->copy = access->copy;
	pinned->view = (Py_buffer){
		.buf = (void *)array->data,
		.len = array->size,
		.itemsize = stride,
		.readonly = 1,
		.ndim = array->rank,
		.format = (char *)formats[array->dtype],
		.shape = array->rank ? pinned->axes : NULL,
		.strides = array->rank ? pinned->axes + array->rank : NULL,
	};
	for (unsigned int i = array->rank; i--; stride *= access->shape[i]) {
		pinned->view.shape[i] = access->shape[i];
		pinned->view.strides[i] = stride;
	}
	return pinned;
}

static int need_pin(struct proxy *proxy)
{
	struct access access = { .proxy = proxy };

	if (proxy->pinned)
		return client_check(proxy->client);
	if (section_run(proxy->client, pin, &access))
		return -1;
	/* Another thread may have come first, while this one waited for a cycle. */
	if (!proxy->pinned) {
		proxy->pinned = pinned_new(&access);
		if (proxy->pinned)
			return 0;
	}
	unpin(access.pin, access.copy);
	return proxy->pinned ? 0 : -1;
}

static int refuse(const char *problem)
{
	PyErr_SetString(PyExc_BufferError, problem);
	return -1;
}

static int buffer_get(struct proxy *proxy, Py_buffer *view, int flags)
{
	view->obj = NULL;
	if (flags & PyBUF_WRITABLE)
		return refuse("a value in a heap is read-only");
	if (need_pin(proxy))
		return -1;
	*view = proxy->pinned->view;
	if ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS && !PyBuffer_IsContiguous(view, 'F'))
		return refuse("an array in a heap is in row-major order");
	if (!(flags & PyBUF_FORMAT))
		view->format = NULL;
	if ((flags & PyBUF_STRIDES) != PyBUF_STRIDES)
		view->strides = NULL;
	if (!(flags & PyBUF_ND)) {
		view->ndim = 1;
		view->shape = NULL;
	}
	Py_INCREF(proxy);
	view->obj = (PyObject *)proxy;
	return 0;
}

void buffer_unpin(struct proxy *proxy)
{
	unpin(proxy->pinned->pin, proxy->pinned->copy);
	PyMem_Free(proxy->pinned);
}

static PyMethodDef buffer_methods[] = {
	METHOD("_layout", buffer_layout, METH_NOARGS, NULL),
	METHOD("_read_into", buffer_read_into, METH_VARARGS, NULL),
	METHOD("_read", buffer_read, METH_VARARGS, NULL),
	{ NULL },
};

static PyType_Slot buffer_slots[] = {
	{ Py_bf_getbuffer, buffer_get },
	{ Py_tp_methods, buffer_methods },
	{ 0 },
};

PyType_Spec buffer_spec = PROXY_SPEC("BufferBase", buffer_slots);
