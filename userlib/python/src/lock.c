// SPDX-License-Identifier: MIT
/*
 * Locks and semaphores. A Lock object is only a name. What the process holds or waits for is in a
 * list of claims, so a hold outlasts the object, and any object with that name can release it.
 *
 * The methods that users call are here and not in Python, where a signal handler could raise
 * between the kernel's answer and the start of a `with` block, or just before the release.
 */
#include "module.h"

#include <pthread.h>

struct lock {
	PyObject base;
	struct client *client;
	uint32_t permits;
	unsigned long generation; /* in which it was made */
	bool owner_died; /* at its latest acquisition */
	char name[SHMGC_NAME_SIZE];
};

struct claim {
	PyObject base;
	struct lock *lock;
	shmgc_claim *claim; /* NULL once it has ended */
	bool held; /* the list then has a reference to it */
	pthread_t holder;
	struct claim *next, **link; /* until it has ended */
};

struct wait {
	struct claim *claim;
	uint64_t deadline;
};

/* Newest first. */
static struct claim *claims;

PyObject *client_new_lock(struct client *client, PyObject *args)
{
	char name[SHMGC_NAME_SIZE] = "";
	PyTypeObject *type;
	struct lock *lock;
	uint32_t permits;

	if (!PyArg_ParseTuple(args, "O!O&I", &PyType_Type, &type, convert_name, name, &permits) ||
	    client_check(client))
		return NULL;
	lock = new_instance(type, lock_type);
	if (!lock)
		return NULL;
	Py_INCREF(client);
	lock->client = client;
	lock->permits = permits;
	lock->generation = fork_generation;
	memcpy(lock->name, name, sizeof(name));
	return (PyObject *)lock;
}

/* Releases the permit, or leaves the queue. Fails with errno alone. It may free the claim. */
static int end_claim(struct claim *claim)
{
	shmgc_claim *ending = claim->claim;
	bool was_held = claim->held;
	PyThreadState *state;
	int err, error;

	if (!ending)
		return 0;
	claim->claim = NULL;
	claim->held = false;
	*claim->link = claim->next;
	if (claim->next)
		claim->next->link = claim->link;

	state = PyEval_SaveThread();
	/* The program was not told of a death, so the next holder has to be. */
	if (!was_held)
		shmgc_claim_cancel(ending, 0);
	err = shmgc_claim_release(ending);
	error = errno;
	PyEval_RestoreThread(state);
	if (was_held)
		Py_DECREF(claim);
	errno = error;
	return err;
}

static int open_claim(shmgc_heap *heap, void *context)
{
	struct claim *claim = context;

	claim->claim = shmgc_claim_open(heap, claim->lock->name, claim->lock->permits);
	return claim->claim ? 0 : -1;
}

static struct claim *claim_new(struct lock *lock)
{
	struct claim *claim = new_instance(claim_type, claim_type);

	if (!claim)
		return NULL;
	Py_INCREF(lock);
	claim->lock = lock;
	if (client_call(lock->client, open_claim, claim)) {
		Py_DECREF(claim);
		return NULL;
	}
	claim->next = claims;
	claim->link = &claims;
	if (claims)
		claims->link = &claim->next;
	claims = claim;
	return claim;
}

/* Gives 1 if the claim is held, and 0 at the deadline. */
static int await_permit(shmgc_heap *heap __always_unused, void *context)
{
	struct wait *wait = context;

	if (!shmgc_claim_wait(wait->claim->claim, wait->deadline, SHMGC_INTERRUPTIBLE))
		return 1;
	return errno == ETIMEDOUT ? 0 : -1;
}

/* Returns 1 with the claim held, or 0 at the deadline. */
static int hold(struct claim *claim, uint64_t deadline)
{
	struct client *client = claim->lock->client;
	int held = client_call(client, await_permit, &(struct wait){ claim, deadline });

	if (held < 0 && client->closed && PyErr_ExceptionMatches(PyExc_OSError))
		PyErr_Clear();
	/* Signals that came meanwhile are handled now, so that their exception leaves no hold. */
	if (PyErr_Occurred() || PyErr_CheckSignals() || client_check(client))
		return -1;
	if (!claim->claim) {
		PyErr_SetString(PyExc_RuntimeError, "the wait was begun by this process's parent");
		return -1;
	}
	if (!held || claim->held)
		return held;
	Py_INCREF(claim);
	claim->held = true;
	claim->holder = pthread_self();
	claim->lock->owner_died = shmgc_claim_owner_died(claim->claim);
	return 1;
}

static PyObject *acquire_within(struct lock *lock, uint64_t patience)
{
	uint64_t deadline = deadline_after(patience);
	struct claim *claim = claim_new(lock);
	int held = claim ? hold(claim, deadline) : -1;

	Py_XDECREF(claim);
	return held < 0 ? NULL : PyBool_FromLong(held);
}

static PyObject *lock_acquire(struct lock *lock, PyObject *args, PyObject *keywords)
{
	static const char *const names[] = { "blocking", "timeout", NULL };
	PyObject *blocking = Py_True, *timeout = Py_None, *checked;
	uint64_t patience;

	if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OO:acquire", (char **)names, &blocking,
					 &timeout))
		return NULL;
	checked = PyObject_CallMethod((PyObject *)lock, "_patience", "OO", blocking, timeout);
	if (!checked)
		return NULL;
	patience = PyLong_AsUnsignedLongLong(checked);
	Py_DECREF(checked);
	return PyErr_Occurred() ? NULL : acquire_within(lock, patience);
}

/* The calling thread's newest hold on the lock, or else another thread's, or NULL. */
static struct claim *find_held(const struct lock *lock)
{
	struct claim *found = NULL;

	for (struct claim *claim = claims; claim; claim = claim->next) {
		if (!claim->held || claim->lock->client != lock->client ||
		    strcmp(claim->lock->name, lock->name))
			continue;
		if (pthread_equal(claim->holder, pthread_self()))
			return claim;
		found = found ?: claim;
	}
	return found;
}

static PyObject *lock_release(struct lock *lock, PyObject *unused __always_unused)
{
	struct claim *claim = find_held(lock);

	if (client_check(lock->client))
		return NULL;
	if (!claim)
		return PyErr_Format(PyExc_RuntimeError, "this process does not hold %R", lock);
	return none_unless(end_claim(claim) && raise_library_error());
}

static PyObject *lock_enter(struct lock *lock, PyObject *unused __always_unused)
{
	PyObject *held = acquire_within(lock, SHMGC_FOREVER);

	if (!held)
		return NULL;
	Py_DECREF(held);
	Py_INCREF(lock);
	return (PyObject *)lock;
}

static PyObject *lock_exit(struct lock *lock, PyObject *args __always_unused)
{
	/* A child that was forked inside the block leaves it without the lock. */
	if (lock->generation != fork_generation && !find_held(lock))
		Py_RETURN_NONE;
	return lock_release(lock, NULL);
}

static PyObject *lock_owner_died(struct lock *lock, void *unused __always_unused)
{
	struct claim *claim = find_held(lock);

	return PyBool_FromLong(claim ? shmgc_claim_owner_died(claim->claim) : lock->owner_died);
}

static PyObject *lock_claim(struct lock *lock, PyObject *unused __always_unused)
{
	return (PyObject *)claim_new(lock);
}

static void lock_dealloc(struct lock *lock)
{
	Py_DECREF(lock->client);
	free_instance(lock);
}

void locks_close(struct client *client)
{
	struct claim *claim;

	/* Waiters first, or they would be handed the permits. Each ends its own claim. */
	for (claim = claims; claim; claim = claim->next) {
		if (claim->lock->client == client && !claim->held)
			shmgc_claim_cancel(claim->claim, 0);
	}
	for (claim = claims; claim;) {
		if (claim->lock->client != client || !claim->held) {
			claim = claim->next;
			continue;
		}
		shmgc_claim_cancel(claim->claim, SHMGC_CLAIM_OWNER_DIED);
		end_claim(claim);
		claim = claims; /* other threads may have changed the list */
	}
}

void locks_forget_inherited(void)
{
	while (claims)
		end_claim(claims);
}

static PyObject *claim_try(struct claim *claim, PyObject *unused __always_unused)
{
	int held = hold(claim, 0);

	return held < 0 ? NULL : PyBool_FromLong(held);
}

static PyObject *claim_fileno(struct claim *claim, PyObject *unused __always_unused)
{
	int fd;

	if (client_check(claim->lock->client))
		return NULL;
	fd = shmgc_claim_fd(claim->claim);
	return fd < 0 ? none_unless(raise_library_error()) : PyLong_FromLong(fd);
}

static PyObject *claim_cancel(struct claim *claim, PyObject *unused __always_unused)
{
	if (claim->held)
		shmgc_claim_cancel(claim->claim, 0);
	end_claim(claim);
	Py_RETURN_NONE;
}

static void claim_dealloc(struct claim *claim)
{
	end_claim(claim);
	Py_DECREF(claim->lock);
	free_instance(claim);
}

static PyMethodDef lock_methods[] = {
	METHOD("acquire", lock_acquire, METH_VARARGS | METH_KEYWORDS,
	       "acquire($self, /, blocking=True, timeout=None)\n--\n\n"
	       "Wait for the lock. Return True, or False if the time runs out."),
	METHOD("release", lock_release, METH_NOARGS,
	       "release($self, /)\n--\n\nRelease the lock, which any thread may have acquired."),
	METHOD("__enter__", lock_enter, METH_NOARGS, NULL),
	METHOD("__exit__", lock_exit, METH_VARARGS, NULL),
	METHOD("_claim", lock_claim, METH_NOARGS, NULL),
	{ NULL },
};

static PyGetSetDef lock_attributes[] = {
	{ .name = "owner_died",
	  .get = (getter)lock_owner_died,
	  .doc = "Whether the holder before the latest acquisition failed to release it." },
	{ NULL },
};

static PyType_Slot lock_slots[] = {
	{ Py_tp_new, refuse_new },
	{ Py_tp_dealloc, lock_dealloc },
	{ Py_tp_methods, lock_methods },
	{ Py_tp_getset, lock_attributes },
	{ 0 },
};

PyType_Spec lock_spec = {
	.name = "shmgc._shmgc.LockBase",
	.basicsize = sizeof(struct lock),
	.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.slots = lock_slots,
};

static PyMethodDef claim_methods[] = {
	METHOD("try_to_hold", claim_try, METH_NOARGS, NULL),
	METHOD("fileno", claim_fileno, METH_NOARGS, NULL),
	METHOD("cancel", claim_cancel, METH_NOARGS, NULL),
	{ NULL },
};

static PyType_Slot claim_slots[] = {
	{ Py_tp_new, refuse_new },
	{ Py_tp_dealloc, claim_dealloc },
	{ Py_tp_methods, claim_methods },
	{ 0 },
};

PyType_Spec claim_spec = {
	.name = "shmgc._shmgc.Claim",
	.basicsize = sizeof(struct claim),
	.flags = Py_TPFLAGS_DEFAULT,
	.slots = claim_slots,
};
