// SPDX-License-Identifier: MIT
/*
 * Channels. Closing one, or its heap, ends the waits on it. It is really closed when the last of
 * those has ended and its last job is settled.
 */
#include "module.h"

#include <fcntl.h>

struct channel {
	PyObject base;
	struct client *client;
	shmgc_channel *channel;
	bool closed;
	size_t calls;
	size_t jobs;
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
	struct delivery delivery;
	struct job *job; /* for a receive to fill */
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
	PyTypeObject *type;

	if (!PyArg_ParseTuple(args, "O!O&Ip", &PyType_Type, &type, convert_name, request.name,
			      &request.capacity, &request.create))
		return NULL;
	channel = new_instance(type, channel_type);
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

	if (!channel->closed || channel->calls || channel->jobs || !closing)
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
	/* While the call still keeps the channel from being really closed. */
	if (!err && transfer->job) {
		Py_INCREF(channel);
		channel->jobs++;
		job_fill(transfer->job, channel, channel->channel, &transfer->delivery);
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

void channel_remove_job(struct channel *channel)
{
	channel->jobs--;
	settle(channel);
	Py_DECREF(channel);
}

static int receive_message(shmgc_heap *heap __always_unused, void *context)
{
	struct transfer *transfer = context;
	struct delivery *delivery = &transfer->delivery;

	return shmgc_receive_numbered(transfer->channel->channel, transfer->tag, transfer->deadline,
				      SHMGC_INTERRUPTIBLE, &transfer->handle, &delivery->status,
				      &delivery->sequence);
}

static int take_message(shmgc_heap *heap __always_unused, void *context)
{
	struct transfer *transfer = context;
	struct delivery *delivery = &transfer->delivery;

	delivery->receipt = shmgc_take(transfer->channel->channel, transfer->tag,
				       transfer->deadline, SHMGC_INTERRUPTIBLE, &transfer->handle,
				       &delivery->status);
	return delivery->receipt ? 0 : -1;
}

/* Has the package check the keywords tag and timeout. */
static int parse_selection(struct transfer *transfer, PyObject *args, PyObject *keywords)
{
	static const char *const names[] = { "tag", "timeout", NULL };
	PyObject *tag = Py_None, *timeout = Py_None, *checked;
	uint64_t patience;
	int parsed;

	if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$OO", (char **)names, &tag, &timeout))
		return -1;
	checked = PyObject_CallMethod((PyObject *)transfer->channel, "_select", "OO", tag, timeout);
	if (!checked)
		return -1;
	parsed = PyArg_ParseTuple(checked, "ik", &transfer->tag, &patience);
	Py_DECREF(checked);
	if (parsed)
		transfer->deadline = deadline_after(patience);
	return parsed ? 0 : -1;
}

/*
 * Every receive keeps its message in a job object, which can put it back if anything fails.
 * These methods are the ones that users call, because a signal handler could raise in any Python
 * code around them, and the result would then be dropped.
 */
static PyObject *receive_as(struct channel *channel, PyObject *args, PyObject *keywords,
			    enum job_form form)
{
	struct transfer transfer = { .channel = channel };
	struct client *client = channel->client;
	PyObject *result = NULL;

	if (parse_selection(&transfer, args, keywords) || check_open(channel))
		return NULL;
	transfer.job = new_instance(job_type, job_type);
	if (!transfer.job)
		return NULL;
	if (!client_begin(client)) {
		if (!wait_for(form == AS_JOB ? take_message : receive_message, &transfer)) {
			result = job_deliver(transfer.job, client, transfer.handle, form);
			shmgc_drop(client->heap, transfer.handle);
		}
		client_end(client);
	}
	Py_DECREF(transfer.job);
	return result;
}

static PyObject *channel_receive(struct channel *channel, PyObject *args, PyObject *keywords)
{
	return receive_as(channel, args, keywords, AS_VALUE);
}

static PyObject *channel_receive_message(struct channel *channel, PyObject *args,
					 PyObject *keywords)
{
	return receive_as(channel, args, keywords, AS_MESSAGE);
}

static PyObject *channel_take(struct channel *channel, PyObject *args, PyObject *keywords)
{
	return receive_as(channel, args, keywords, AS_JOB);
}

static PyObject *channel_count(struct channel *channel, PyObject *unused __always_unused)
{
	uint32_t jobs;
	int messages;

	if (check_open(channel))
		return NULL;
	messages = shmgc_channel_length(channel->channel, &jobs);
	return messages < 0 ? none_unless(raise_library_error()) :
			      Py_BuildValue("iI", messages, jobs);
}

/* A new descriptor, for the caller to close, that is readable only for messages with a tag. */
static PyObject *channel_poller(struct channel *channel, PyObject *args)
{
	shmgc_channel *copy;
	int tag, fd = -1;

	if (!PyArg_ParseTuple(args, "i", &tag) || check_open(channel))
		return NULL;
	copy = shmgc_channel_copy(channel->channel);
	if (copy && !shmgc_channel_poll_tag(copy, tag))
		fd = shmgc_channel_fd(copy);
	if (fd < 0) {
		raise_library_error();
	} else {
		fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		if (fd < 0)
			PyErr_SetFromErrno(PyExc_OSError);
	}
	shmgc_channel_close(copy);
	return fd < 0 ? NULL : PyLong_FromLong(fd);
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

#define RECEIVER(name, doc)                                         \
	METHOD(#name, channel_##name, METH_VARARGS | METH_KEYWORDS, \
	       #name "($self, /, *, tag=None, timeout=None)\n--\n\n" doc)

static PyMethodDef channel_methods[] = {
	RECEIVER(receive, "Remove the oldest value, or the oldest with a tag, waiting for one."),
	RECEIVER(receive_message, "As receive(), with the tag and the sender's id as a client."),
	RECEIVER(take, "As receive(), but give a Job, which returns unless it is acknowledged."),
	METHOD("_send", channel_send, METH_VARARGS, NULL),
	METHOD("_count", channel_count, METH_NOARGS, NULL),
	METHOD("_poller", channel_poller, METH_VARARGS, NULL),
	METHOD("_fileno", channel_fileno, METH_NOARGS, NULL),
	METHOD("_cancel", channel_cancel, METH_NOARGS, NULL),
	METHOD("_resume", channel_resume, METH_NOARGS, NULL),
	METHOD("_close", channel_close_method, METH_NOARGS, NULL),
	{ NULL },
};

static PyType_Slot channel_slots[] = {
	{ Py_tp_new, refuse_new },
	{ Py_tp_dealloc, channel_dealloc },
	{ Py_tp_methods, channel_methods },
	{ 0 },
};

PyType_Spec channel_spec = {
	.name = "shmgc._shmgc.ChannelBase",
	.basicsize = sizeof(struct channel),
	.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.slots = channel_slots,
};
