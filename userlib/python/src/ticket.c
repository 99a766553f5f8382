// SPDX-License-Identifier: MIT
/* Issuing and redeeming the tickets that pickles hold. */
#include "module.h"

struct issue {
	struct proxy *proxy; /* NULL for the heap alone */
	uint32_t linger_ms;
	struct shmgc_ticket ticket;
};

static int issue_step(shmgc_thread *t, void *context)
{
	struct issue *issue = context;
	shmgc_value value = issue->proxy ? proxy_value(t, issue->proxy) : SHMGC_NULL;

	return shmgc_ticket_issue(t, value, 0, issue->linger_ms, &issue->ticket);
}

static PyObject *issue_ticket(struct client *client, struct proxy *proxy, PyObject *args)
{
	struct issue issue = { .proxy = proxy };

	if (!PyArg_ParseTuple(args, "I", &issue.linger_ms) ||
	    section_run(client, issue_step, &issue))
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

static shmgc_heap *redeem(const char *data, size_t size, shmgc_handle *handle)
{
	struct shmgc_ticket ticket;
	PyThreadState *state;
	shmgc_heap *heap;

	if (size != sizeof(ticket)) {
		PyErr_Format(PyExc_ValueError, "a ticket has %zu bytes, not %zu", sizeof(ticket),
			     size);
		return NULL;
	}
	memcpy(&ticket, data, size);
	state = PyEval_SaveThread();
	heap = shmgc_ticket_redeem(&ticket, 0, handle);
	PyEval_RestoreThread(state);
	if (!heap && errno == ESTALE)
		PyErr_SetString(
			stale_ticket_error,
			"the pickle is stale: it can be loaded only once, and only until shortly after its maker has closed the heap or ended");
	else if (!heap)
		raise_library_error();
	return heap;
}

/* Returns the client, whether it is new, and the value. */
PyObject *redeem_ticket(PyObject *module __always_unused, PyObject *args)
{
	struct client *client, *known;
	PyObject *value = NULL;
	shmgc_handle handle;
	const char *data;
	shmgc_heap *heap;
	Py_ssize_t size;

	if (!PyArg_ParseTuple(args, "y#", &data, &size))
		return NULL;
	heap = redeem(data, size, &handle);
	if (!heap)
		return NULL;
	known = client_find(heap);
	if (known) {
		Py_INCREF(known);
		shmgc_close(heap); /* not the last open, so it does not wait */
	}
	client = known ?: client_new(heap);
	if (!client)
		return NULL;
	if (client_begin(client)) {
		shmgc_drop(client->heap, handle);
	} else {
		value = section_fetch_handle(client, handle);
		client_end(client);
	}
	if (!value) {
		Py_DECREF(client);
		return NULL;
	}
	return Py_BuildValue("NON", client, known ? Py_False : Py_True, value);
}
