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

static int run_patiently(struct client *client, section_step *step, void *context)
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

/*
 * The usual case: no cycle is due and the step ends. Nothing then lets go of the GIL, so nothing
 * can close the client, and the call need not be recorded. Returns false if it has to wait.
 */
static inline bool run_at_once(struct client *client, section_step *step, void *context,
			       int *result)
{
	shmgc_thread *t = client->closed ? NULL : shmgc_try_enter(client->heap);

	if (!t)
		return false;
	*result = step(t, context);
	shmgc_leave(t);
	if (*result >= 0 || PyErr_Occurred())
		return true;
	return errno != EAGAIN && raise_library_error();
}

int section_run(struct client *client, section_step *step, void *context)
{
	int result;

	if (run_at_once(client, step, context, &result))
		return result;
	return run_patiently(client, step, context);
}

/* A scalar is converted inside the section. Anything else is held, and gets its proxy outside. */
struct fetch {
	section_source *source;
	void *context;
	enum shmgc_value_kind kind;
	PyObject *scalar;
	shmgc_handle handle;
};

static inline int fetch_step(shmgc_thread *t, void *context)
{
	struct fetch *fetch = context;
	shmgc_value value = fetch->source(t, fetch->context);
	struct shmgc_unpacked item;

	if (!value)
		return errno == ENOENT && !PyErr_Occurred() ? 0 : -1;
	if (shmgc_unpack(t, value, &item))
		return -1;
	fetch->kind = item.kind;
	if (is_copied(&item))
		fetch->scalar = unpacked_to_python(&item);
	else
		fetch->handle = shmgc_hold(t, value);
	return fetch->scalar || fetch->handle ? 1 : -1;
}

int section_fetch(struct client *client, section_source *source, void *context, PyObject **result)
{
	struct fetch fetch = { .source = source, .context = context };
	int found = -1;
	bool ran = run_at_once(client, fetch_step, &fetch, &found);

	*result = fetch.scalar;
	if (ran && !fetch.handle)
		return found;
	if (client_begin(client)) {
		shmgc_drop(client->heap, fetch.handle);
		return -1;
	}
	if (!ran)
		found = run_patiently(client, fetch_step, &fetch);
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

int take_breaths(size_t items)
{
	static size_t since_last;

	since_last += items;
	if (since_last < ITEMS_PER_BREATH)
		return 0;
	since_last = 0;
	PyEval_RestoreThread(PyEval_SaveThread());
	return PyErr_CheckSignals();
}
