// SPDX-License-Identifier: MIT
/*
 * Watches. Closing one ends the waits on it; the last of those really closes it.
 *
 * The descriptor that users get is an epoll of the library's watch and of an eventfd, the bell.
 * The bell rings for a close, and in a child of fork() for a change that came before the child had
 * descriptors of its own.
 */
#include "module.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

struct source {
	shmgc_watch *watch;
	int bell, fd;
	uint64_t version; /* the watch reports the changes after this one */
	unsigned long generation;
};

struct watch {
	PyObject base;
	shmgc_root *root; /* kept open by the source */
	struct source source; /* without a watch once it is released */
	bool unread; /* the bell rings for a change */
	bool closed;
	unsigned long tried; /* the last generation in which a fork tried to renew it */
	size_t calls;
	struct watch *next; /* among the open ones */
};

struct request {
	char name[SHMGC_NAME_SIZE];
	shmgc_root *root;
	shmgc_watch *watch;
};

static struct watch *watches;

/* Descriptors 0 to 2 are the program's even while they are closed. */
static int above_standard(int fd)
{
	int moved;

	if (fd < 0 || fd > STDERR_FILENO)
		return fd;
	moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close(fd);
	if (moved < 0)
		errno = EMFILE;
	return moved;
}

static int watch_for_input(int epoll, int operation, int fd)
{
	return epoll_ctl(epoll, operation, fd, &(struct epoll_event){ .events = EPOLLIN });
}

/*
 * Forgets the descriptors that the program has closed or replaced, and says whether both are left.
 * The library vouches for the watch. Only our epoll has that as a member, and its other member is
 * the bell. Setting a member's events to what they are finds that out, and changes nothing.
 */
static bool source_check(struct source *source)
{
	if (watch_for_input(source->fd, EPOLL_CTL_MOD, shmgc_watch_fd(source->watch)))
		source->fd = -1;
	if (watch_for_input(source->fd, EPOLL_CTL_MOD, source->bell))
		source->bell = -1;
	return source->bell >= 0;
}

static void source_close(struct source source)
{
	PyThreadState *state = PyEval_SaveThread();

	if (source.fd >= 0)
		close(source.fd);
	if (source.bell >= 0)
		close(source.bell);
	shmgc_watch_close(source.watch);
	PyEval_RestoreThread(state);
}

/* Takes @watch over, on failure too. Unless @fd is -1, the descriptor replaces that one. */
static int source_open(struct source *result, shmgc_root *root, shmgc_watch *watch, int fd)
{
	struct source source = { watch, -1, -1, .generation = fork_generation };

	errno = 0;
	source.version = shmgc_root_version(root);
	if (!source.version && errno) {
		raise_library_error();
		goto fail;
	}
	source.bell = above_standard(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (source.bell >= 0)
		source.fd = above_standard(epoll_create1(EPOLL_CLOEXEC));
	if (source.fd < 0 || watch_for_input(source.fd, EPOLL_CTL_ADD, source.bell) ||
	    watch_for_input(source.fd, EPOLL_CTL_ADD, shmgc_watch_fd(watch)) ||
	    (fd >= 0 && dup3(source.fd, fd, O_CLOEXEC) < 0)) {
		PyErr_SetFromErrno(PyExc_OSError);
		goto fail;
	}
	if (fd >= 0) {
		close(source.fd);
		source.fd = fd;
	}
	*result = source;
	return 0;
fail:
	source_close(source);
	return -1;
}

static int raise_lost(void)
{
	PyObject *args = Py_BuildValue(
		"is", EBADF,
		"the program has closed or replaced one of the watch's descriptors; open the heap again, and then the watch");

	if (args)
		PyErr_SetObject(PyExc_OSError, args);
	Py_XDECREF(args);
	return -1;
}

/* Checks the source. Gives a child its own, which goes on where its parent's was at the fork. */
static int renew(struct watch *watch)
{
	struct source old = watch->source;
	shmgc_watch *own;

	if (!source_check(&watch->source))
		return raise_lost();
	if (old.generation == fork_generation)
		return 0;
	own = shmgc_watch_open(watch->root);
	if (!own)
		return raise_library_error();
	if (source_open(&watch->source, watch->root, own, old.fd))
		return -1;
	watch->unread |= watch->source.version != old.version;
	if (watch->unread)
		eventfd_write(watch->source.bell, 1);
	/* Not the last open of the heap, so it does not wait. */
	close(old.bell);
	shmgc_watch_close(old.watch);
	return 0;
}

void watch_renew_all(void)
{
	struct watch *watch = watches;

	while (watch) {
		bool due = watch->tried != fork_generation;

		watch->tried = fork_generation;
		if (due && renew(watch)) {
			/* Its next use tries again. Other threads may have changed the list. */
			PyErr_Clear();
			watch = watches;
		} else {
			watch = watch->next;
		}
	}
}

static int open_watch(shmgc_heap *heap, void *context)
{
	unsigned int flags = shmgc_is_read_only(heap) ? 0 : SHMGC_CREATE;
	struct request *request = context;

	request->root = shmgc_root_open(heap, request->name, flags);
	request->watch = request->root ? shmgc_watch_open(request->root) : NULL;
	shmgc_root_close(request->root);
	return request->watch ? 0 : -1;
}

PyObject *client_watch(struct client *client, PyObject *args)
{
	struct request request;
	struct watch *watch;

	if (!PyArg_ParseTuple(args, "O&", convert_name, request.name))
		return NULL;
	watch = (struct watch *)watch_type->tp_alloc(watch_type, 0);
	if (!watch)
		return NULL;
	if (client_call(client, open_watch, &request) ||
	    source_open(&watch->source, request.root, request.watch, -1)) {
		free_instance(watch);
		return NULL;
	}
	watch->root = request.root;
	watch->next = watches;
	watches = watch;
	return (PyObject *)watch;
}

static void settle(struct watch *watch)
{
	struct source source = watch->source;

	if (!watch->closed || watch->calls || !source.watch)
		return;
	watch->source.watch = NULL;
	source_check(&source);
	source_close(source);
}

static void end_call(void *object)
{
	struct watch *watch = object;

	watch->calls--;
	settle(watch);
}

static int make_usable(struct watch *watch)
{
	if (!watch->closed)
		return renew(watch);
	PyErr_SetString(PyExc_ValueError, "the watch is closed");
	return -1;
}

/* Takes note of the changes so far. Returns 1, or 0 if there were none. */
static int take_changes(struct watch *watch)
{
	eventfd_t rings;
	int changed;

	if (make_usable(watch))
		return -1;
	changed = !shmgc_watch_read(watch->source.watch, &watch->source.version);
	if (!changed && errno != ETIMEDOUT)
		return raise_library_error();
	if (!watch->unread)
		return changed;
	eventfd_read(watch->source.bell, &rings);
	watch->unread = false;
	return 1;
}

/* Returns 1, or 0 once the deadline has passed. */
static int wait_until(struct watch *watch, uint64_t deadline)
{
	for (;;) {
		int changed = PyErr_CheckSignals() ?: take_changes(watch);
		struct pollfd source = { .fd = watch->source.fd, .events = POLLIN };
		uint64_t now = shmgc_deadline_after(0);
		PyThreadState *state;
		int ready;

		if (changed || now >= deadline)
			return changed;
		state = PyEval_SaveThread();
		ready = poll(&source, 1, Py_MIN((deadline - now - 1) / 1000000 + 1, INT_MAX));
		PyEval_RestoreThread(state);
		if (ready < 0 && errno != EINTR) {
			PyErr_SetFromErrno(PyExc_OSError);
			return -1;
		}
	}
}

static PyObject *watch_wait(struct watch *watch, PyObject *args)
{
	uint64_t patience;
	int changed;

	if (!PyArg_ParseTuple(args, "k", &patience) || call_begin(watch, end_call))
		return NULL;
	watch->calls++;
	changed = wait_until(watch, shmgc_deadline_after(patience));
	call_end(watch);
	return changed < 0 ? NULL : PyBool_FromLong(changed);
}

static PyObject *watch_fileno(struct watch *watch, PyObject *unused __always_unused)
{
	return make_usable(watch) ? NULL : PyLong_FromLong(watch->source.fd);
}

static void close_watch(struct watch *watch)
{
	struct watch **link = &watches;

	if (watch->closed)
		return;
	watch->closed = true;
	while (*link != watch)
		link = &(*link)->next;
	*link = watch->next;
	/* A bell from before a fork is the parent's, and no thread here waits for it. */
	if (watch->calls && watch->source.generation == fork_generation &&
	    source_check(&watch->source))
		eventfd_write(watch->source.bell, 1);
	settle(watch);
}

static PyObject *watch_close(struct watch *watch, PyObject *unused __always_unused)
{
	close_watch(watch);
	Py_RETURN_NONE;
}

static void watch_dealloc(struct watch *watch)
{
	close_watch(watch);
	free_instance(watch);
}

static PyMethodDef watch_methods[] = {
	METHOD("fileno", watch_fileno, METH_NOARGS, NULL),
	METHOD("wait", watch_wait, METH_VARARGS, NULL),
	METHOD("close", watch_close, METH_NOARGS, NULL),
	{ NULL },
};

static PyType_Slot watch_slots[] = {
	{ Py_tp_new, refuse_new },
	{ Py_tp_dealloc, watch_dealloc },
	{ Py_tp_methods, watch_methods },
	{ 0 },
};

PyType_Spec watch_spec = {
	.name = "shmgc._shmgc.RawWatch",
	.basicsize = sizeof(struct watch),
	.flags = Py_TPFLAGS_DEFAULT,
	.slots = watch_slots,
};
