// SPDX-License-Identifier: MIT
/* Issuing, redeeming and ending the tickets that references hold. */
#include "module.h"

struct issue {
	struct proxy *proxy; /* NULL for the heap alone */
	unsigned int flags;
	uint32_t linger_ms;
	struct shmgc_ticket ticket;
};

static int issue_step(shmgc_thread *t, void *context)
{
	struct issue *issue = context;
	shmgc_value value = issue->proxy ? proxy_value(t, issue->proxy) : SHMGC_NULL;

	return shmgc_ticket_issue(t, value, issue->flags, issue->linger_ms, &issue->ticket);
}

static PyObject *issue_ticket(struct client *client, struct proxy *proxy, PyObject *args)
{
	struct issue issue = { .proxy = proxy };

	if (!PyArg_ParseTuple(args, "II", &issue.flags, &issue.linger_ms))
		return NULL;
	if (client->read_only)
		issue.flags |= SHMGC_READ_ONLY;
	if (section_run(client, issue_step, &issue))
		return NULL;
	return PyBytes_FromStringAndSize((char *)&issue.ticket, sizeof(issue.ticket));
}

PyObject *proxy_issue_ticket(struct proxy *proxy, PyObject *args)
{
	return issue_ticket(proxy->client, proxy, args);
}

PyObject *client_issue_ticket(struct client *client, PyObject *args)
{
	return issue_ticket(client, NULL, args);
}

static int convert_ticket(PyObject *object, void *ticket)
{
	if (!PyBytes_Check(object) || PyBytes_GET_SIZE(object) != sizeof(struct shmgc_ticket)) {
		PyErr_Format(PyExc_ValueError, "a ticket has %zu bytes",
			     sizeof(struct shmgc_ticket));
		return 0;
	}
	memcpy(ticket, PyBytes_AS_STRING(object), sizeof(struct shmgc_ticket));
	return 1;
}

struct request {
	struct shmgc_ticket ticket;
	unsigned long id;
};

static int bind_to_carrier(shmgc_heap *heap, void *context)
{
	struct request *request = context;

	return shmgc_ticket_bind(heap, &request->ticket, request->id);
}

static int revoke_one(shmgc_heap *heap, void *context)
{
	return shmgc_ticket_revoke(heap, &((struct request *)context)->ticket);
}

static int end_carrier(shmgc_heap *heap, void *context)
{
	return shmgc_ticket_end_carrier(heap, ((struct request *)context)->id);
}

static int join_family(shmgc_heap *heap, void *context)
{
	return shmgc_ticket_join_family(heap, ((struct request *)context)->id);
}

PyObject *client_bind_ticket(struct client *client, PyObject *args)
{
	struct request r;

	return none_unless(!PyArg_ParseTuple(args, "O&k", convert_ticket, &r.ticket, &r.id) ||
			   client_call(client, bind_to_carrier, &r));
}

PyObject *client_revoke_ticket(struct client *client, PyObject *args)
{
	struct request r;

	return none_unless(!PyArg_ParseTuple(args, "O&", convert_ticket, &r.ticket) ||
			   client_call(client, revoke_one, &r));
}

PyObject *client_end_carrier(struct client *client, PyObject *args)
{
	struct request r;

	return none_unless(!PyArg_ParseTuple(args, "k", &r.id) ||
			   client_call(client, end_carrier, &r));
}

PyObject *client_join_family(struct client *client, PyObject *args)
{
	struct request r;

	return none_unless(!PyArg_ParseTuple(args, "k", &r.id) ||
			   client_call(client, join_family, &r));
}

static shmgc_heap *redeem(const struct shmgc_ticket *ticket, shmgc_handle *handle)
{
	PyThreadState *state = PyEval_SaveThread();
	shmgc_heap *heap = shmgc_ticket_redeem(ticket, 0, handle);

	PyEval_RestoreThread(state);
	if (!heap && errno == ESTALE)
		PyErr_SetString(
			stale_ticket_error,
			"the reference is stale: it can be loaded only once, and only while its pipe is open and its heap in use");
	else if (!heap)
		raise_library_error();
	return heap;
}

/* Returns a new client, so that closing it closes no other; whether the heap is new; the value. */
PyObject *redeem_ticket(PyObject *module __always_unused, PyObject *args)
{
	struct shmgc_ticket ticket;
	PyObject *value = NULL;
	struct client *client;
	shmgc_handle handle;
	shmgc_heap *heap;
	int writable;
	bool is_new;

	if (!PyArg_ParseTuple(args, "O&p", convert_ticket, &ticket, &writable))
		return NULL;
	heap = redeem(&ticket, &handle);
	is_new = !client_has_heap(heap);
	client = heap ? client_new(heap) : NULL;
	if (!client)
		return NULL;
	client->read_only |= !writable;
	if (client_begin(client)) {
		shmgc_drop(client->heap, handle);
	} else {
		value = section_fetch_handle(client, handle);
		client_end(client);
	}
	return Py_BuildValue("NON", client, is_new ? Py_True : Py_False, value);
}
