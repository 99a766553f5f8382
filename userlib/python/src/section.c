// SPDX-License-Identifier: MIT
/* Running code in sections, and taking values out of them. */
#include "module.h"

#define POLITE_WAITS 2
#define ITEMS_PER_BREATH (1 << 16)

static __thread int signal_deferrals;

void section_defer_signals(bool defer)
{
	signal_deferrals += defer ? 1 : -1;
}

/*
 * Waits for a cycle without the GIL, and normally takes the GIL back outside the section. If
 * cycles follow each other faster than the GIL comes back, it does so inside. That is safe, since
 * the GIL's holder never waits for a cycle, but it can make a cycle wait for the GIL.
 */
static shmgc_thread *enter(shmgc_heap *heap)
{
	for (unsigned int waits = 0;; waits++) {
		shmgc_thread *t = shmgc_try_enter(heap);
		PyThreadState *state;

		if (t || errno != EAGAIN || (!signal_deferrals && PyErr_CheckSignals()))
			return t;
		state = PyEval_SaveThread();
		t = shmgc_enter(heap);
		if (t && waits < POLITE_WAITS)
			shmgc_leave(t);
		PyEval_RestoreThread(state);
		if (!t || waits == POLITE_WAITS)
			return t;
	}
}

int section_run(struct client *client, section_step *step, void *context)
{
	int result = -1;

	if (client_begin(client))
		return -1;
	do {
		shmgc_thread *t = enter(client->heap);

		if (!t)
			break;
		result = step(t, context);
		shmgc_leave(t);
	} while (result < 0 && errno == EAGAIN && !PyErr_Occurred());
	if (result < 0 && !PyErr_Occurred())
		raise_library_error();
	client_end(client);
	return result;
}

/* A scalar is converted inside the section. Anything else is held, and gets its proxy outside. */
struct fetch {
	section_source *source;
	void *context;
	enum shmgc_value_kind kind;
	PyObject *scalar;
	shmgc_handle handle;
};

static int fetch_step(shmgc_thread *t, void *context)
{
	struct fetch *fetch = context;
	shmgc_value value = fetch->source(t, fetch->context);

	if (!value)
		return errno == ENOENT && !PyErr_Occurred() ? 0 : -1;
	fetch->kind = shmgc_value_kind_of(t, value);
	if (fetch->kind == SHMGC_VALUE_ERROR)
		return -1;
	if (is_scalar(fetch->kind))
		fetch->scalar = scalar_to_python(t, value, fetch->kind);
	else
		fetch->handle = shmgc_hold(t, value);
	return fetch->scalar || fetch->handle ? 1 : -1;
}

int section_fetch(struct client *client, section_source *source, void *context, PyObject **result)
{
	struct fetch fetch = { .source = source, .context = context };
	int found;

	*result = NULL;
	if (client_begin(client))
		return -1;
	found = section_run(client, fetch_step, &fetch);
	if (found > 0)
		*result = fetch.scalar ?: proxy_new(client, fetch.handle, fetch.kind);
	client_end(client);
	return found > 0 && !*result ? -1 : found;
}

PyObject *section_fetch_value(struct client *client, section_source *source, void *context)
{
	PyObject *result;

	if (!section_fetch(client, source, context, &result))
		Py_RETURN_NONE;
	return result;
}

static shmgc_value read_handle(shmgc_thread *t, void *handle)
{
	return shmgc_handle_value(t, *(shmgc_handle *)handle);
}

PyObject *section_read_handle(struct client *client, shmgc_handle handle)
{
	return section_fetch_value(client, read_handle, &handle);
}

PyObject *section_fetch_handle(struct client *client, shmgc_handle handle)
{
	PyObject *result = section_read_handle(client, handle);

	shmgc_drop(client->heap, handle);
	return result;
}

int take_breath(unsigned int *items)
{
	if (++*items % ITEMS_PER_BREATH)
		return 0;
	PyEval_RestoreThread(PyEval_SaveThread());
	return PyErr_CheckSignals();
}
