// SPDX-License-Identifier: MIT
/*
 * Jobs: messages that have been taken from a channel, and go back unless they are acknowledged. A
 * plain receive uses a job object too, without a receipt, until it has its result.
 */
#include "module.h"

#include <structmember.h>

struct job {
	PyObject base;
	struct channel *channel; /* counts this job, until it is settled */
	shmgc_channel *source; /* that channel's */
	struct delivery delivery; /* its receipt is 0 once it is settled */
	unsigned long generation;
	PyObject *value;
	PyObject *error; /* in place of a value that this package cannot read */
};

typedef int settlement(shmgc_channel *channel, shmgc_receipt receipt);

void job_fill(struct job *job, struct channel *channel, shmgc_channel *source,
	      const struct delivery *delivery)
{
	job->channel = channel;
	job->source = source;
	job->delivery = *delivery;
	job->generation = fork_generation;
}

static bool is_unsettled_here(const struct job *job)
{
	return job->delivery.receipt && job->generation == fork_generation;
}

static void leave_channel(struct job *job)
{
	struct channel *channel = job->channel;

	job->channel = NULL;
	job->delivery.receipt = 0;
	if (channel)
		channel_remove_job(channel);
}

/* Keeps the GIL, since the call does not wait for a cycle. */
static int settle(struct job *job, settlement *how)
{
	int err = how(job->source, job->delivery.receipt);

	if (err)
		raise_library_error();
	leave_channel(job);
	return err;
}

/* Whether the present exception is one that a bad value could cause. */
static bool may_be_unreadable(struct client *client)
{
	return !client->closed && PyErr_ExceptionMatches(PyExc_Exception) &&
	       !PyErr_ExceptionMatches(PyExc_MemoryError);
}

/* A handler's exception could be taken for the value's, so no wait for a cycle runs handlers. */
static PyObject *read_once(struct client *client, shmgc_handle handle)
{
	PyObject *value;

	section_defer_signals(true);
	value = section_read_handle(client, handle);
	section_defer_signals(false);
	return value;
}

/*
 * Sets the job's value or its error, or fails. A message that can never be read must not go back,
 * where it would block the channel. Unlike a passing failure, its error comes again.
 */
static int read_value(struct job *job, struct client *client, shmgc_handle handle)
{
	PyObject *type, *error, *traceback, *again;

	job->value = read_once(client, handle);
	if (job->value || !may_be_unreadable(client))
		return job->value ? 0 : -1;

	PyErr_Fetch(&type, &error, &traceback);
	PyErr_NormalizeException(&type, &error, &traceback);
	again = read_once(client, handle);
	if (again || !PyErr_ExceptionMatches(type)) {
		Py_XDECREF(again);
		PyErr_Restore(type, error, traceback);
		return -1;
	}
	PyErr_Clear();
	job->error = error;
	Py_DECREF(type);
	Py_XDECREF(traceback);
	return 0;
}

static PyObject *job_value(struct job *job, void *unused __always_unused)
{
	if (!job->value) {
		PyErr_SetObject((PyObject *)Py_TYPE(job->error), job->error);
		return NULL;
	}
	Py_INCREF(job->value);
	return job->value;
}

static PyObject *make_result(struct job *job, enum job_form form)
{
	PyObject *result = form == AS_JOB || job->error ? (PyObject *)job : job->value;

	if (form == AS_MESSAGE && !job->error)
		return PyObject_CallMethod((PyObject *)job->channel, "_message", "OiK", job->value,
					   job->delivery.status.tag, job->delivery.status.source);
	Py_INCREF(result);
	return result;
}

/* Keeps the present exception. A message that cannot go back is reported beside that. */
static void put_back(struct job *job, shmgc_handle handle)
{
	const struct delivery *delivery = &job->delivery;
	PyObject *type, *error, *traceback;
	PyThreadState *state;
	int err;

	PyErr_Fetch(&type, &error, &traceback);
	state = PyEval_SaveThread();
	err = delivery->receipt ?
		      shmgc_put_back(job->source, delivery->receipt) :
		      shmgc_unreceive(job->source, handle, &delivery->status, delivery->sequence);
	PyEval_RestoreThread(state);
	/* An evicted process's job has gone back already. */
	if (err && !delivery->receipt) {
		raise_library_error();
		PyErr_WriteUnraisable((PyObject *)job->channel);
	}
	leave_channel(job);
	PyErr_Restore(type, error, traceback);
}

PyObject *job_deliver(struct job *job, struct client *client, shmgc_handle handle,
		      enum job_form form)
{
	PyObject *result = read_value(job, client, handle) ? NULL : make_result(job, form);

	/*
	 * Signals that came meanwhile are handled now, while the message can still go back. No system
	 * call may follow: a signal during that would be handled after the return, and drop the result.
	 */
	if (!result || PyErr_CheckSignals() || client_check(client)) {
		Py_XDECREF(result);
		if (job->generation == fork_generation)
			put_back(job, handle);
		return NULL;
	}
	if (form == AS_JOB || !job->error)
		return result;
	Py_DECREF(result);
	return job_value(job, NULL);
}

static PyObject *settle_on_request(struct job *job, settlement *how)
{
	if (is_unsettled_here(job))
		return none_unless(settle(job, how));
	PyErr_SetString(PyExc_RuntimeError,
			job->delivery.receipt ?
				"the job is that of this process's parent" :
				"the job has been acknowledged or given up already");
	return NULL;
}

static PyObject *job_acknowledge(struct job *job, PyObject *unused __always_unused)
{
	return settle_on_request(job, shmgc_acknowledge);
}

static PyObject *job_give_up(struct job *job, PyObject *unused __always_unused)
{
	return settle_on_request(job, shmgc_give_up);
}

static PyObject *job_enter(struct job *job, PyObject *unused __always_unused)
{
	Py_INCREF(job);
	return (PyObject *)job;
}

static PyObject *job_exit(struct job *job, PyObject *args)
{
	PyObject *type, *error, *traceback;

	if (!PyArg_ParseTuple(args, "OOO", &type, &error, &traceback))
		return NULL;
	return none_unless(is_unsettled_here(job) &&
			   settle(job, type == Py_None ? shmgc_acknowledge : shmgc_give_up));
}

/* The error, once raised, leads through its traceback to the frames that have the job. */
static int job_traverse(struct job *job, visitproc visit, void *arg)
{
	Py_VISIT(Py_TYPE(job));
	Py_VISIT(job->error);
	return 0;
}

static void job_dealloc(struct job *job)
{
	PyObject_GC_UnTrack(job);
	if (is_unsettled_here(job))
		shmgc_give_up(job->source, job->delivery.receipt);
	leave_channel(job);
	Py_XDECREF(job->value);
	Py_XDECREF(job->error);
	free_instance(job);
}

static PyMethodDef job_methods[] = {
	METHOD("acknowledge", job_acknowledge, METH_NOARGS,
	       "acknowledge($self, /)\n--\n\nEnd the job for good."),
	METHOD("give_up", job_give_up, METH_NOARGS,
	       "give_up($self, /)\n--\n\nReturn the message to its place in the channel."),
	METHOD("__enter__", job_enter, METH_NOARGS, NULL),
	METHOD("__exit__", job_exit, METH_VARARGS, NULL),
	{ NULL },
};

static PyMemberDef job_members[] = {
	{ "tag", T_INT, offsetof(struct job, delivery.status.tag), READONLY, "The message's tag." },
	{ "source", T_ULONGLONG, offsetof(struct job, delivery.status.source), READONLY,
	  "The sender's id as a client." },
	{ "deliveries", T_UINT, offsetof(struct job, delivery.status.deliveries), READONLY,
	  "How often the message has been taken, this time included." },
	{ NULL },
};

static PyGetSetDef job_attributes[] = {
	{ .name = "value", .get = (getter)job_value, .doc = "What was sent." },
	{ NULL },
};

static PyType_Slot job_slots[] = {
	{ Py_tp_doc, "A message that a `with` block acknowledges, or gives up if it raises." },
	{ Py_tp_new, refuse_new },
	{ Py_tp_traverse, job_traverse },
	{ Py_tp_dealloc, job_dealloc },
	{ Py_tp_methods, job_methods },
	{ Py_tp_members, job_members },
	{ Py_tp_getset, job_attributes },
	{ 0 },
};

PyType_Spec job_spec = {
	.name = "shmgc.Job",
	.basicsize = sizeof(struct job),
	.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
	.slots = job_slots,
};
