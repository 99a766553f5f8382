// SPDX-License-Identifier: MIT
/* Channels. Closing one, or its heap, ends the waits on it; the last of those really closes it. */
#include "module.h"

struct channel {
	PyObject base;
	struct client *client;
	shmgc_channel *channel;
	bool closed;
	size_t calls;
	struct channel *next; /* among the client's, until it is closed */
};

struct request {
	char name[SHMGC_NAME_SIZE];
	uint32_t capacity;
	int create;
	shmgc_channel *channel;
};

struct transfer {
	struct channel *channel;
	int32_t tag;
	uint64_t deadline;
	struct operand operand;
	shmgc_handle handle;
	struct shmgc_status status;
};

static int open_channel(shmgc_heap *heap, void *context)
{
	struct request *request = context;
	unsigned int flags = request->create && !shmgc_is_read_only(heap) ? SHMGC_CREATE : 0;

	request->channel = shmgc_channel_open(heap, request->name, flags, request->capacity);
	return request->channel ? 0 : -1;
}

PyObject *client_open_channel(struct client *client, PyObject *args)
{
	struct request request = { .channel = NULL };
	struct channel *channel;

	if (!PyArg_ParseTuple(args, "O&Ip", convert_name, request.name, &request.capacity,
			      &request.create))
		return NULL;
	channel = (struct channel *)channel_type->tp_alloc(channel_type, 0);
	if (!channel)
		return NULL;
	Py_INCREF(client);
	channel->client = client;
	if (client_call(client, open_channel, &request)) {
		channel->closed = true;
		Py_DECREF(channel);
		return NULL;
	}
	channel->channel = request.channel;
	channel->next = client->channels;
	client->channels = channel;
	return (PyObject *)channel;
}

static int unlink_channel(shmgc_heap *heap, void *name)
{
	return shmgc_channel_unlink(heap, name);
}

PyObject *client_unlink_channel(struct client *client, PyObject *args)
{
	char name[SHMGC_NAME_SIZE];

	if (!PyArg_ParseTuple(args, "O&", convert_name, name))
		return NULL;
	return none_unless(client_call(client, unlink_channel, name));
}

static void settle(struct channel *channel)
{
	shmgc_channel *closing = channel->channel;
	PyThreadState *state;

	if (!channel->closed || channel->calls || !closing)
		return;
	channel->channel = NULL;
	state = PyEval_SaveThread();
	shmgc_channel_close(closing);
	PyEval_RestoreThread(state);
}

void channel_close(struct channel *channel)
{
	struct channel **link = &channel->client->channels;

	if (channel->closed)
		return;
	channel->closed = true;
	while (*link != channel)
		link = &(*link)->next;
	*link = channel->next;
	if (channel->calls)
		shmgc_channel_cancel(channel->channel);
	settle(channel);
}

static int check_open(const struct channel *channel)
{
	if (client_check(channel->client))
		return -1;
	if (!channel->closed)
		return 0;
	PyErr_SetString(PyExc_ValueError, "the channel is closed");
	return -1;
}

static void end_call(void *object)
{
	struct channel *channel = object;

	channel->calls--;
	settle(channel);
}

static int wait_for(int (*call)(shmgc_heap *heap, void *context), struct transfer *transfer)
{
	struct channel *channel = transfer->channel;
	int err;

	if (check_open(channel) || call_begin(channel, end_call))
		return -1;
	channel->calls++;
	err = client_call(channel->client, call, transfer);
	if (err && channel->closed && PyErr_ExceptionMatches(PyExc_OSError)) {
		PyErr_Clear();
		check_open(channel);
	}
	call_end(channel);
	return err;
}

static int hold_operand(shmgc_thread *t, void *context)
{
	struct transfer *transfer = context;
	shmgc_value value = operand_value(t, &transfer->operand);

	transfer->handle = value ? shmgc_hold(t, value) : 0;
	return transfer->handle ? 0 : -1;
}

static int send_message(shmgc_heap *heap __always_unused, void *context)
{
	struct transfer *transfer = context;

	return shmgc_send(transfer->channel->channel, transfer->handle, transfer->tag,
			  transfer->deadline, SHMGC_INTERRUPTIBLE);
}

static uint64_t deadline_after(uint64_t patience)
{
	return patience && patience != SHMGC_FOREVER ? shmgc_deadline_after(patience) : patience;
}

static PyObject *channel_send(struct channel *channel, PyObject *args)
{
	struct transfer transfer = { .channel = channel };
	struct client *client = channel->client;
	uint64_t patience;
	PyObject *value;
	int err;

	if (!PyArg_ParseTuple(args, "Oik", &value, &transfer.tag, &patience) ||
	    client_begin(client))
		return NULL;
	transfer.deadline = deadline_after(patience);
	err = operand_prepare(client, value, &transfer.operand) ||
	      section_run(client, hold_operand, &transfer) || wait_for(send_message, &transfer);
	shmgc_drop(client->heap, transfer.handle);
	operand_release(client, &transfer.operand);
	client_end(client);
	return none_unless(err);
}

static int receive_message(shmgc_heap *heap __always_unused, void *context)
{
	struct transfer *transfer = context;

	return shmgc_receive(transfer->channel->channel, transfer->tag, transfer->deadline,
			     SHMGC_INTERRUPTIBLE, &transfer->handle, &transfer->status);
}

/*
 * The message has left the channel, and cannot be put back in its place. So if the client has been
 * closed meanwhile, the value gets a client of its own. Drops @handle.
 */
static PyObject *deliver(struct client *client, shmgc_handle handle)
{
	PyObject *value = client->closed ? NULL : section_read_handle(client, handle);

	if (client->closed && !PyErr_Occurred()) {
		struct client *twin = client_twin(client);

		Py_XDECREF(value);
		value = twin ? section_read_handle(twin, handle) : NULL;
		Py_XDECREF(twin);
	}
	shmgc_drop(client->heap, handle);
	return value;
}

static PyObject *channel_receive(struct channel *channel, PyObject *args)
{
	struct transfer transfer = { .channel = channel };
	PyObject *value = NULL;
	uint64_t patience;

	if (!PyArg_ParseTuple(args, "ik", &transfer.tag, &patience) ||
	    client_begin(channel->client))
		return NULL;
	transfer.deadline = deadline_after(patience);
	if (!wait_for(receive_message, &transfer))
		value = deliver(channel->client, transfer.handle);
	client_end(channel->client);
	if (!value)
		return NULL;
	return Py_BuildValue("NiK", value, transfer.status.tag, transfer.status.source);
}

/* For the library's calls that never wait. */
static PyObject *ask(struct channel *channel, int (*call)(shmgc_channel *channel))
{
	int result;

	if (check_open(channel))
		return NULL;
	result = call(channel->channel);
	return result < 0 ? none_unless(raise_library_error()) : PyLong_FromLong(result);
}

static PyObject *channel_fileno(struct channel *channel, PyObject *unused __always_unused)
{
	return ask(channel, shmgc_channel_fd);
}

static PyObject *channel_cancel(struct channel *channel, PyObject *unused __always_unused)
{
	return ask(channel, shmgc_channel_cancel);
}

static PyObject *channel_resume(struct channel *channel, PyObject *unused __always_unused)
{
	return ask(channel, shmgc_channel_resume);
}

static PyObject *channel_close_method(struct channel *channel, PyObject *unused __always_unused)
{
	channel_close(channel);
	Py_RETURN_NONE;
}

static void channel_dealloc(struct channel *channel)
{
	channel_close(channel);
	Py_DECREF(channel->client);
	free_instance(channel);
}

static PyMethodDef channel_methods[] = {
	METHOD("send", channel_send, METH_VARARGS, NULL),
	METHOD("receive", channel_receive, METH_VARARGS, NULL),
	METHOD("fileno", channel_fileno, METH_NOARGS, NULL),
	METHOD("cancel", channel_cancel, METH_NOARGS, NULL),
	METHOD("resume", channel_resume, METH_NOARGS, NULL),
	METHOD("close", channel_close_method, METH_NOARGS, NULL),
	{ NULL },
};

static PyType_Slot channel_slots[] = {
	{ Py_tp_new, refuse_new },
	{ Py_tp_dealloc, channel_dealloc },
	{ Py_tp_methods, channel_methods },
	{ 0 },
};

PyType_Spec channel_spec = {
	.name = "shmgc._shmgc.RawChannel",
	.basicsize = sizeof(struct channel),
	.flags = Py_TPFLAGS_DEFAULT,
	.slots = channel_slots,
};
