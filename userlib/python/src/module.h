/* SPDX-License-Identifier: MIT */
/*
 * shmgc._shmgc: the primitives under the package's Python classes.
 *
 * Two rules keep the GIL and the collector out of each other's way:
 *
 * - No thread waits for a cycle while it holds the GIL.
 * - A section runs no Python code and never gives up the GIL. So it makes no object that Python's
 *   collector tracks, and drops no reference, since either can run a finalizer.
 *
 * The GIL guards every field below. Unless it says otherwise, a function that fails returns -1 or
 * NULL with a Python exception set.
 */
#ifndef SHMGC_PYTHON_MODULE_H
#define SHMGC_PYTHON_MODULE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <shmgc.h>

#define __always_unused __attribute__((__unused__))
#define METHOD(name, function, flags, doc)                              \
	{                                                               \
		name, (PyCFunction)(void (*)(void))function, flags, doc \
	}

/* Copying more bytes than this is worth giving up the GIL for. */
#define LONG_COPY (64 << 10)

/*
 * One use of a heap. Closing it fails all new calls at once. When the calls under way have ended,
 * its proxies lose their handles. A heap's clients share one open, which the last of them undoes.
 * Pins, channels, claims and watches have opens of their own.
 */
struct client {
	PyObject base;
	shmgc_heap *heap;
	uint64_t heap_id; /* still known once it is closed */
	bool closed;
	bool read_only; /* even if the process is attached for writing */
	size_t calls;
	struct proxy *proxies; /* those that have a handle */
	struct channel *channels;
	struct client *next, **link; /* among the clients that have a heap */
	PyObject *layouts; /* the package's table of this heap's types */
};

/* A value in a heap. */
struct proxy {
	PyObject base;
	struct client *client;
	shmgc_handle handle;
	enum shmgc_value_kind kind; /* of a tuple's or a set's content */
	unsigned int reads; /* see fields.c */
	struct fields *fields;
	struct proxy *next, **link;
	struct pinned *pinned; /* see buffer.c */
};

#define PROXY_SPEC(type_name, type_slots)                                              \
	{                                                                              \
		.name = "shmgc._shmgc." type_name, .basicsize = sizeof(struct proxy),  \
		.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, .slots = type_slots \
	}

/* A kind of value is the class of its own proxies. These are for tagged values. */
enum proxy_class {
	CLASS_TUPLE = SHMGC_VALUE_KEY + 1,
	CLASS_SET,
	CLASS_FROZENSET,
	CLASS_TAGGED_ARRAY,
	CLASSES
};

/* What the package has passed to configure(). */
struct package {
	PyObject *simplify;
	PyObject *locate;
	PyObject *restore;
	PyObject *copy_plain;
	PyObject *pack_key;
	PyObject *unpack_key;
	PyObject *classes[CLASSES];
};

extern struct package package;
extern PyTypeObject *client_type, *proxy_type, *iterator_type, *watch_type, *channel_type;
extern PyType_Spec client_spec, proxy_spec, list_spec, set_spec, table_spec, map_spec, buffer_spec;
extern PyType_Spec object_spec, iterator_spec, watch_spec, channel_spec;
extern PyTypeObject *job_type, *lock_type, *claim_type;
extern PyType_Spec job_spec, lock_spec, claim_spec;
extern PyObject *stale_ticket_error, *json_error;

/* module.c */

PyObject *library_message(void);
/* Raises the exception for errno, with the library's message. */
int raise_library_error(void);
int raise_library_error_as(PyObject *type);
/* A zeroed instance of @type, which must be @base or a subclass of it. */
void *new_instance(PyTypeObject *type, PyTypeObject *base);
/* Frees an instance of one of the module's types. */
void free_instance(void *object);
/* Converts for "O&": a name without NULs, in the file system's encoding, into a char[]. */
int convert_name(PyObject *object, void *name);
/* The "tp_new" of types whose instances only the module makes. */
PyObject *refuse_new(PyTypeObject *type, PyObject *args, PyObject *keywords);

static inline PyObject *none_unless(int failed)
{
	if (failed)
		return NULL;
	Py_RETURN_NONE;
}

/* For a time in nanoseconds, where 0 and SHMGC_FOREVER are deadlines already. */
static inline uint64_t deadline_after(uint64_t patience)
{
	return patience && patience != SHMGC_FOREVER ? shmgc_deadline_after(patience) : patience;
}

/* call.c */

/* Rises in each child of fork(). */
extern unsigned long fork_generation;

typedef void call_ending(void *object);

int call_init(void);
/* Records a call on @object. @end runs at the same thread's call_end(), or once it is gone. */
int call_begin(void *object, call_ending *end);
void call_end(void *object);
/* Ends the calls of the threads that a fork has left behind. Only the one that forked may. */
void call_end_orphans(void);

/* client.c */

/* Takes over one open of @heap, on failure too. */
struct client *client_new(shmgc_heap *heap);
bool client_has_heap(const shmgc_heap *heap);
/* Fails if the client is closed. */
int client_check(const struct client *client);
/* Fails if it is closed or read-only. */
int client_check_writable(const struct client *client);
/* Between these the heap stays open and the handles of its proxies stay good. */
int client_begin(struct client *client);
void client_end(struct client *client);
/* Runs a call that may wait, without the GIL. After EINTR it runs signal handlers and repeats. */
int client_call(struct client *client, int (*call)(shmgc_heap *heap, void *context), void *context);
PyObject *client_open(PyObject *module, PyObject *args);
PyObject *client_of_heap(PyObject *module, PyObject *args);
PyObject *client_heap_ids(PyObject *module, PyObject *unused);
PyObject *client_unlink(PyObject *module, PyObject *args);

/* section.c */

/* These run inside a section, and fail with errno or with a Python exception. */
typedef int section_step(shmgc_thread *t, void *context);
typedef shmgc_value section_source(shmgc_thread *t, void *context);

/* Runs @step, again in a new section after each EAGAIN, and returns its result. */
int section_run(struct client *client, section_step *step, void *context);
/* Sets @result to the value that @source gives and returns 1, or returns 0 for ENOENT. */
int section_fetch(struct client *client, section_source *source, void *context, PyObject **result);
/* The same, with None for ENOENT. */
PyObject *section_fetch_value(struct client *client, section_source *source, void *context);
/* The same for what @handle holds. */
PyObject *section_read_handle(struct client *client, shmgc_handle handle);
/* The same, and drops the handle. Call it between client_begin() and client_end(). */
PyObject *section_fetch_handle(struct client *client, shmgc_handle handle);
/* Between a call with true and one with false, this thread's waits for cycles run no handlers. */
void section_defer_signals(bool defer);
/* Counts items of a long job, and now and then lets signals and other threads in. */
int take_breaths(size_t items);

/* proxy.c */

/* These take @handle over, on failure too. Call them between client_begin() and client_end(). */
PyObject *proxy_of_class(struct client *client, shmgc_handle handle, enum proxy_class class_id);
/* A tagged value may give any object, not only a proxy. */
PyObject *proxy_new(struct client *client, shmgc_handle handle, enum shmgc_value_kind kind);
/* Always a proxy, for a value that can be read. Its handle may be set to another of that kind. */
struct proxy *proxy_holder(struct client *client, shmgc_handle handle, enum shmgc_value_kind kind);
/* What reading a holder's value gives. */
PyObject *proxy_read_held(struct proxy *holder);
void proxy_drop_handle(struct proxy *proxy);

static inline struct proxy *as_proxy(PyObject *object)
{
	return PyObject_TypeCheck(object, proxy_type) ? (struct proxy *)object : NULL;
}

static inline shmgc_value proxy_value(shmgc_thread *t, const struct proxy *proxy)
{
	return shmgc_handle_value(t, proxy->handle);
}

/* scalar.c */

static inline bool is_scalar(enum shmgc_value_kind kind)
{
	return kind >= SHMGC_VALUE_NULL && kind <= SHMGC_VALUE_STRING;
}

/* Bytes of less than this are read as bytes, and not through a proxy. */
#define SHORT_BYTES 4096

static inline bool is_copied(const struct shmgc_unpacked *item)
{
	return is_scalar(item->kind) ||
	       (item->kind == SHMGC_VALUE_BYTES && item->text.size < SHORT_BYTES);
}

/* For an item that is copied. It is safe inside a section. */
static inline PyObject *unpacked_to_python(const struct shmgc_unpacked *item)
{
	switch (item->kind) {
	case SHMGC_VALUE_INT:
		return PyLong_FromLongLong(item->integer);
	case SHMGC_VALUE_DOUBLE:
		return PyFloat_FromDouble(item->real);
	case SHMGC_VALUE_STRING:
		return PyUnicode_DecodeUTF8(item->data, item->text.size, NULL);
	case SHMGC_VALUE_BYTES:
		return PyBytes_FromStringAndSize(item->data, item->text.size);
	case SHMGC_VALUE_BOOL:
		return PyBool_FromLong(item->value == SHMGC_TRUE);
	default:
		Py_RETURN_NONE;
	}
}

PyObject *scalar_to_python(shmgc_thread *t, shmgc_value value, enum shmgc_value_kind kind);
int integer_from_python(PyObject *object, int64_t *integer);

/* A Python object, made ready outside a section to become a value inside one. */
struct operand {
	enum shmgc_value_kind kind; /* SHMGC_VALUE_OBJECT for whatever @handle or @proxy holds */
	int64_t integer;
	double real;
	const char *data; /* borrowed from the object */
	Py_ssize_t size;
	struct proxy *proxy; /* borrowed */
	shmgc_handle handle;
};

/* Returns 1 for a scalar or bytes that need no tag, and 0 for anything else, subclasses too. */
int operand_from_scalar(PyObject *object, struct operand *operand);
/* The same, and 1 for a proxy of the client's heap. */
int operand_from_leaf(struct client *client, PyObject *object, struct operand *operand);
shmgc_value operand_value(shmgc_thread *t, const struct operand *operand);

/* key.c */

/* These three are safe inside a section. Give what the last two return to key_finish(). */
PyObject *name_to_python(const char *text, size_t size);
PyObject *key_to_python(struct shmgc_key key);
PyObject *stored_key_to_python(shmgc_thread *t, shmgc_value value);
/* Takes over @key, which may be NULL after a failure. Call it outside sections. */
PyObject *key_finish(PyObject *key);

/* Sets @key, which points into @object or into @owner. The caller releases @owner if it is set. */
int key_from_python(PyObject *object, struct shmgc_key *key, PyObject **owner);
/* The same for a lookup. Returns 1, or 0 if @object cannot be any table's key. */
int key_for_lookup(PyObject *object, struct shmgc_key *key, PyObject **owner);
void raise_key_error(PyObject *key);

/* seen.c */

/* Starts as zeros. */
struct seen {
	struct sighting *slots;
	size_t size, count;
};

bool seen_find(const struct seen *seen, PyObject *object, size_t *mark);
int seen_add(struct seen *seen, PyObject *object, size_t mark);
void seen_clear(struct seen *seen);

/* put.c */

/* Takes any object that can be stored. Keep both calls inside client_begin() and client_end(). */
int operand_prepare(struct client *client, PyObject *object, struct operand *operand);
void operand_release(struct client *client, struct operand *operand);
PyObject *client_put(struct client *client, PyObject *object);

/* collection.c */

/* A map's snapshot, or any other proxy itself. */
struct proxy *collection_freeze(struct proxy *proxy);

/* fields.c */

/* A new reference, or NULL. None of these sets an exception. */
PyObject *fields_find(const struct fields *fields, PyObject *key);
void fields_note(struct proxy *dict, PyObject *key, PyObject *value);
void fields_free(struct fields *fields);

/* iterator.c */

enum iteration {
	ITERATE_KEYS = 1,
	ITERATE_VALUES = 2,
	ITERATE_ITEMS = ITERATE_KEYS | ITERATE_VALUES,
};

PyObject *iterator_new(struct proxy *proxy, enum iteration what);

/* read.c */

enum reading {
	READ_IN_PLACE, /* lists and their like give proxies */
	READ_COPY,
	READ_COPY_BUT_TABLES, /* maps and caches give proxies */
};

/* Call this between client_begin() and client_end(). */
PyObject *read_tagged(struct client *client, shmgc_handle handle);
PyObject *to_python(PyObject *module, PyObject *object);
PyObject *to_python_but_tables(PyObject *module, PyObject *object);

/* map.c */

PyObject *client_new_map(struct client *client, PyObject *unused);
PyObject *client_new_table(struct client *client, section_source *make);
PyObject *client_new_weak_map(struct client *client, PyObject *unused);
PyObject *client_new_cache(struct client *client, PyObject *args);

/* sorted.c */

PyObject *client_new_sorted_map(struct client *client, PyObject *unused);
PyObject *keys_in_range(PyObject *module, PyObject *args);

/* buffer.c */

void buffer_unpin(struct proxy *proxy);

/* object.c */

PyObject *client_describe(struct client *client, PyObject *args);

/* image.c */
PyObject *client_save(struct client *client, PyObject *args);
PyObject *client_restore(PyObject *module, PyObject *args);

/* json.c */

PyObject *client_read_json(struct client *client, PyObject *args);
PyObject *proxy_write_json(struct proxy *proxy, PyObject *args);

/* root.c */

PyObject *client_get_root(struct client *client, PyObject *args);
PyObject *client_set_root(struct client *client, PyObject *args);
PyObject *client_unlink_root(struct client *client, PyObject *args);
PyObject *client_root_names(struct client *client, PyObject *unused);

/* watch.c */

PyObject *client_watch(struct client *client, PyObject *args);
/* Gives a child of fork() its own descriptors, under the same numbers. Never fails. */
void watch_renew_all(void);

/* ticket.c */

PyObject *proxy_issue_ticket(struct proxy *proxy, PyObject *args);
PyObject *client_issue_ticket(struct client *client, PyObject *args);
PyObject *client_bind_ticket(struct client *client, PyObject *args);
PyObject *client_revoke_ticket(struct client *client, PyObject *args);
PyObject *client_end_carrier(struct client *client, PyObject *args);
PyObject *client_join_family(struct client *client, PyObject *args);
PyObject *redeem_ticket(PyObject *module, PyObject *args);

/* channel.c */

void channel_close(struct channel *channel);
PyObject *client_open_channel(struct client *client, PyObject *args);
PyObject *client_unlink_channel(struct client *client, PyObject *args);
/* Ends a job's use of the channel, and its reference. */
void channel_remove_job(struct channel *channel);

/* job.c */

/* What a receive returns. */
enum job_form {
	AS_VALUE,
	AS_MESSAGE,
	AS_JOB,
};

/* A message as the library gave it. One that was taken has a receipt, and any other a sequence. */
struct delivery {
	struct shmgc_status status;
	shmgc_receipt receipt;
	uint64_t sequence;
};

struct job;

/* Gives a new job its message, and a use of @channel. job_deliver() has to follow. */
void job_fill(struct job *job, struct channel *channel, shmgc_channel *source,
	      const struct delivery *delivery);
/* Reads the message from @handle. On failure it is back in the channel, unless it is unreadable. */
PyObject *job_deliver(struct job *job, struct client *client, shmgc_handle handle,
		      enum job_form form);

/* lock.c */

PyObject *client_new_lock(struct client *client, PyObject *args);
/* Ends a closed client's waits, and abandons what it holds. */
void locks_close(struct client *client);
/* For a child of fork(), which holds nothing. */
void locks_forget_inherited(void);

#endif /* SHMGC_PYTHON_MODULE_H */
