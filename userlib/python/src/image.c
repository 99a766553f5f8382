// SPDX-License-Identifier: MIT
/* Saving and restoring images. The library works without the GIL, and calls back for signals. */
#include "module.h"

/* Taking the GIL can cost a switch interval, so it is not done for every chunk. */
#define REPORT_INTERVAL_NS 50000000

struct job {
	PyObject *progress; /* a function, or None */
	PyThreadState *state;
	uint64_t next_report;
	uint64_t done;
};

/* The library reports the same bytes again when a signal has interrupted it. */
static int report(void *context, uint64_t done, uint64_t total)
{
	struct job *job = context;
	bool is_due = done == total || done == job->done ||
		      shmgc_deadline_after(0) >= job->next_report;
	int err;

	job->done = done;
	if (!is_due)
		return 0;
	PyEval_RestoreThread(job->state);
	err = PyErr_CheckSignals();
	if (!err && job->progress != Py_None) {
		PyObject *result = PyObject_CallFunction(job->progress, "kk", done, total);

		err = !result;
		Py_XDECREF(result);
	}
	job->state = PyEval_SaveThread();
	job->next_report = shmgc_deadline_after(REPORT_INTERVAL_NS);
	return err;
}

static PyObject *raise_image_error(void)
{
	if (!PyErr_Occurred() && errno == EPROTO)
		raise_library_error_as(PyExc_ValueError);
	else if (!PyErr_Occurred())
		raise_library_error();
	return NULL;
}

/* The file is a path or, if that is None, a descriptor. */
PyObject *client_save(struct client *client, PyObject *args)
{
	struct shmgc_image_report saved;
	struct job job = {};
	const struct shmgc_image_options options =
		SHMGC_IMAGE_OPTIONS(.progress = report, .context = &job, .report = &saved);
	const char *path;
	Py_ssize_t size;
	int fd, err;

	if (!PyArg_ParseTuple(args, "z#iO", &path, &size, &fd, &job.progress) ||
	    client_begin(client))
		return NULL;
	job.state = PyEval_SaveThread();
	err = path ? shmgc_save(client->heap, path, &options) :
		     shmgc_save_fd(client->heap, fd, &options);
	PyEval_RestoreThread(job.state);
	if (err)
		raise_image_error();
	client_end(client);
	if (!err && saved.stopped_client)
		err = PyErr_WarnFormat(
			PyExc_RuntimeWarning, 2,
			"client %llu is stopped or asleep in a section, which was saved as far as it had come",
			(unsigned long long)saved.stopped_client);
	return none_unless(err);
}

PyObject *client_restore(PyObject *module __always_unused, PyObject *args)
{
	struct job job = {};
	struct shmgc_image_options options = SHMGC_IMAGE_OPTIONS(.progress = report,
								 .context = &job);
	char buffer[SHMGC_NAME_SIZE];
	const char *path, *name;
	unsigned int flags;
	shmgc_heap *heap;
	PyObject *given;
	Py_ssize_t size;
	int fd;

	if (!PyArg_ParseTuple(args, "z#iOOkk", &path, &size, &fd, &job.progress, &given,
			      &options.max_size, &options.size_ceiling) ||
	    (given != Py_None && !convert_name(given, buffer)))
		return NULL;
	name = given == Py_None ? NULL : buffer;
	flags = name ? 0 : SHMGC_UNNAMED;
	job.state = PyEval_SaveThread();
	heap = path ? shmgc_restore(path, name, flags, &options) :
		      shmgc_restore_fd(fd, name, flags, &options);
	PyEval_RestoreThread(job.state);
	return heap ? (PyObject *)client_new(heap) : raise_image_error();
}
