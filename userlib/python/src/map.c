// SPDX-License-Identifier: MIT
/* Making and changing maps and caches. */
#include "module.h"

/* What a change needs kept while it is made. An operand of kind 0 is not used. */
struct edit {
	PyObject *key_owner;
	struct operand value;
};

struct update {
	struct proxy *map;
	struct shmgc_change *changes;
	struct edit *edits;
	size_t count;
};

/* Chooses the kind of increment by the kind of number. */
static int prepare_increment(struct shmgc_change *change, PyObject *delta)
{
	if (!PyFloat_Check(delta))
		return integer_from_python(delta, &change->delta);
	change->op = SHMGC_OP_INCR_DOUBLE;
	change->amount = PyFloat_AS_DOUBLE(delta);
	return 0;
}

static bool takes_value(enum shmgc_op op)
{
	return op == SHMGC_OP_PUT || op == SHMGC_OP_ADD || op == SHMGC_OP_EXPECT;
}

/* Zero @change and @edit first, and release @edit in any case. */
static int prepare(struct client *client, struct shmgc_change *change, struct edit *edit,
		   PyObject *key, PyObject *value)
{
	if (key_from_python(key, &change->key, &edit->key_owner))
		return -1;
	if (change->op == SHMGC_OP_INCR)
		return prepare_increment(change, value);
	return takes_value(change->op) ? operand_prepare(client, value, &edit->value) : 0;
}

static void release(struct client *client, struct edit *edit)
{
	operand_release(client, &edit->value);
	Py_XDECREF(edit->key_owner);
}

static int make_value(shmgc_thread *t, const struct operand *operand, shmgc_value *value)
{
	*value = operand->kind ? operand_value(t, operand) : NULL;
	return operand->kind && !*value ? -1 : 0;
}

static int make_room(shmgc_thread *t, void *map)
{
	return shmgc_map_make_room(t, proxy_value(t, map));
}

/* Asks Cache._could_fit() about a tuple of @changes, or if that is NULL about a put of @value. */
static int could_fit(struct proxy *cache, PyObject *changes, PyObject *value)
{
	PyObject *self = (PyObject *)cache, *answer;
	int fits;

	if (changes)
		answer = PyObject_CallMethod(self, "_could_fit", "O", changes);
	else
		answer = PyObject_CallMethod(self, "_could_fit", "((iOO))", SHMGC_OP_PUT, Py_None,
					     value);
	fits = answer ? answer == Py_True : -1;
	Py_XDECREF(answer);
	return fits;
}

/*
 * Whether the table has answered the MemoryError that is set by dropping entries, which clears it.
 * If the value turns out to be one that cannot be stored, that error takes its place.
 */
static bool has_made_room(struct proxy *map, PyObject *changes, PyObject *value)
{
	bool is_cache = map->kind == SHMGC_VALUE_CACHE;
	PyObject *type, *error, *traceback;
	int fits;

	if ((!is_cache && map->kind != SHMGC_VALUE_WEAK_MAP) ||
	    !PyErr_ExceptionMatches(PyExc_MemoryError))
		return false;
	PyErr_Fetch(&type, &error, &traceback);
	fits = is_cache ? could_fit(map, changes, value) : 1;
	if (!fits || (fits > 0 && section_run(map->client, make_room, map) <= 0)) {
		PyErr_Restore(type, error, traceback);
		return false;
	}
	Py_XDECREF(type);
	Py_XDECREF(error);
	Py_XDECREF(traceback);
	return fits > 0;
}

/* Returns 1, or 0 if a condition did not hold. */
static int commit(shmgc_thread *t, struct proxy *map, struct shmgc_change *changes, size_t count)
{
	if (!shmgc_map_apply(t, proxy_value(t, map), changes, count))
		return 1;
	/* Keys and operations were checked, which leaves a value of the wrong kind. */
	if (errno == EINVAL)
		return raise_library_error_as(PyExc_TypeError);
	return errno == EEXIST || errno == ESTALE || errno == ENOENT ? 0 : -1;
}

/* Python adds an integer to a float, where the library would refuse. */
static void follow_float_counter(shmgc_thread *t, struct shmgc_change *change, shmgc_value counter)
{
	if (change->op != SHMGC_OP_INCR || !counter ||
	    shmgc_value_kind_of(t, counter) != SHMGC_VALUE_DOUBLE)
		return;
	change->op = SHMGC_OP_INCR_DOUBLE;
	change->amount = change->delta;
}

/* Whether an increment that has failed was of a float, and has been mended for another try. */
static bool mend_increment(shmgc_thread *t, struct update *update)
{
	struct shmgc_change *change = update->changes, *end = change + update->count;

	while (change < end && !change->error)
		change++;
	if (change == end || change->op != SHMGC_OP_INCR)
		return false;
	follow_float_counter(t, change, change->previous);
	return change->op != SHMGC_OP_INCR;
}

static int apply(shmgc_thread *t, void *context)
{
	struct update *update = context;
	int done;

	for (size_t i = 0; i < update->count; i++)
		if (make_value(t, &update->edits[i].value, &update->changes[i].value))
			return -1;
	while ((done = commit(t, update->map, update->changes, update->count)) < 0 &&
	       mend_increment(t, update))
		PyErr_Clear();
	return done;
}

/* @value is NULL for a deletion. */
static int change_one(struct proxy *map, struct shmgc_change *change, PyObject *key,
		      PyObject *value)
{
	struct edit edit;
	struct update update = { map, change, &edit, 1 };
	int err;

	if (client_check_writable(map->client) || client_begin(map->client))
		return -1;
	do {
		edit = (struct edit){ 0 };
		err = prepare(map->client, change, &edit, key, value) ||
		      section_run(map->client, apply, &update) < 0;
		release(map->client, &edit);
	} while (err && has_made_room(map, NULL, value ?: Py_None));
	client_end(map->client);
	return -err;
}

static int map_assign(struct proxy *map, PyObject *key, PyObject *value)
{
	struct shmgc_change change = { .op = value ? SHMGC_OP_PUT : SHMGC_OP_DELETE };
	PyObject *owner;
	int possible;

	if (value)
		return change_one(map, &change, key, value);
	possible = key_for_lookup(key, &change.key, &owner);
	Py_XDECREF(owner);
	if (possible < 0 || (possible && change_one(map, &change, key, NULL)))
		return -1;
	if (change.previous)
		return 0;
	raise_key_error(key);
	return -1;
}

/*
 * A change that has a result. Making the result can fail, so it is made first, from the key's
 * value. The change is then made only if the key still has that value.
 */
struct exchange {
	struct proxy *map;
	struct shmgc_change change;
	shmgc_value expected; /* NULL if the key is absent */
	PyObject *scalar; /* its release runs no Python code */
	struct proxy *proxy;
	/* For the proxy that a step asks for. */
	shmgc_handle handle;
	enum shmgc_value_kind kind;
};

enum {
	ABSENT,
	EXCHANGED,
	NEEDS_PROXY
};

/* Unlike a get, this counts as neither a hit nor a miss. */
static int read_expected(shmgc_thread *t, struct exchange *exchange)
{
	struct shmgc_change look = { .op = SHMGC_OP_PRESENT, .key = exchange->change.key };
	int err = shmgc_map_apply(t, proxy_value(t, exchange->map), &look, 1);

	Py_CLEAR(exchange->scalar);
	exchange->expected = look.previous;
	return err && look.error != ENOENT ? -1 : 0;
}

/* Fails with EAGAIN if the key has changed since read_expected(). */
static int commit_expected(shmgc_thread *t, struct exchange *exchange)
{
	struct shmgc_change *change = &exchange->change;
	struct shmgc_change condition = {
		.op = exchange->expected ? SHMGC_OP_EXPECT : SHMGC_OP_ABSENT,
		.key = change->key,
		.value = exchange->expected,
	};
	struct shmgc_change changes[] = { condition, *change };
	int done = commit(t, exchange->map, changes, 2);

	change->previous = changes[1].previous;
	if (!done)
		errno = EAGAIN;
	return done > 0 ? 0 : -1;
}

/* A condition lets 1.0 pass for 1. Give the number that was removed, or failing that its equal. */
static void prefer_previous(shmgc_thread *t, struct exchange *exchange)
{
	shmgc_value value = exchange->change.previous;
	PyObject *exact = scalar_to_python(t, value, shmgc_value_kind_of(t, value));

	if (exact)
		Py_SETREF(exchange->scalar, exact);
	else
		PyErr_Clear();
}

static int pop(shmgc_thread *t, void *context)
{
	struct exchange *exchange = context;
	struct shmgc_change *change = &exchange->change;

	/* A proxy of a client that was closed while this thread waited would be of no use. */
	if (client_check(exchange->map->client) || read_expected(t, exchange))
		return -1;
	if (!exchange->expected)
		return commit_expected(t, exchange) ?: ABSENT;
	exchange->kind = shmgc_value_kind_of(t, exchange->expected);
	if (exchange->kind == SHMGC_VALUE_ERROR)
		return -1;
	if (is_scalar(exchange->kind)) {
		exchange->scalar = scalar_to_python(t, exchange->expected, exchange->kind);
		if (!exchange->scalar)
			return -1;
	} else if (!exchange->proxy || exchange->proxy->kind != exchange->kind) {
		exchange->handle = shmgc_hold(t, exchange->expected);
		return exchange->handle ? NEEDS_PROXY : -1;
	}
	if (commit_expected(t, exchange))
		return -1;
	if (!exchange->scalar)
		return shmgc_handle_set(t, exchange->proxy->handle, change->previous) ?: EXCHANGED;
	if (change->previous != exchange->expected)
		prefer_previous(t, exchange);
	return EXCHANGED;
}

static int run_pop(struct exchange *exchange)
{
	struct client *client = exchange->map->client;
	int result;

	if (client_check_writable(client) || client_begin(client))
		return -1;
	do {
		result = section_run(client, pop, exchange);
		if (result != NEEDS_PROXY)
			break;
		Py_XDECREF(exchange->proxy);
		exchange->proxy = proxy_holder(client, exchange->handle, exchange->kind);
		result = -1;
	} while (exchange->proxy);
	client_end(client);
	return result;
}

static PyObject *map_pop(struct proxy *map, PyObject *key)
{
	struct exchange exchange = { .map = map, .change.op = SHMGC_OP_DELETE };
	PyObject *value = NULL, *owner;
	int result = key_for_lookup(key, &exchange.change.key, &owner);

	if (result > 0)
		result = run_pop(&exchange);
	if (result == EXCHANGED)
		value = exchange.scalar ?: proxy_read_held(exchange.proxy);
	else if (result == ABSENT)
		raise_key_error(key);
	if (value != exchange.scalar)
		Py_XDECREF(exchange.scalar);
	Py_XDECREF(exchange.proxy);
	Py_XDECREF(owner);
	return value;
}

static PyObject *map_pop_item(struct proxy *map, PyObject *key)
{
	PyObject *item = PyTuple_New(2);
	PyObject *value = item ? map_pop(map, key) : NULL;

	if (!value) {
		Py_XDECREF(item);
		return NULL;
	}
	Py_INCREF(key);
	PyTuple_SET_ITEM(item, 0, key);
	PyTuple_SET_ITEM(item, 1, value);
	return item;
}

/* The sum that @change will give if the key's value stays @counter, which may be NULL. */
static PyObject *foresee_sum(shmgc_thread *t, const struct shmgc_change *change,
			     shmgc_value counter)
{
	int64_t integer = 0;
	double real = 0;

	if (counter && (change->op == SHMGC_OP_INCR ? shmgc_as_int(t, counter, &integer) :
						      shmgc_as_double(t, counter, &real))) {
		if (errno == EINVAL)
			raise_library_error_as(PyExc_TypeError);
		return NULL;
	}
	if (change->op == SHMGC_OP_INCR_DOUBLE)
		return PyFloat_FromDouble(real + change->amount);
	if (__builtin_add_overflow(integer, change->delta, &integer))
		return PyErr_Format(PyExc_OverflowError,
				    "the counter would overflow 64 signed bits");
	return PyLong_FromLongLong(integer);
}

struct increment {
	struct exchange exchange;
	struct shmgc_change asked;
	int create;
};

static int incr(shmgc_thread *t, void *context)
{
	struct increment *increment = context;
	struct exchange *exchange = &increment->exchange;

	exchange->change = increment->asked;
	if (read_expected(t, exchange))
		return -1;
	if (!exchange->expected && !increment->create)
		return ABSENT;
	follow_float_counter(t, &exchange->change, exchange->expected);
	exchange->scalar = foresee_sum(t, &exchange->change, exchange->expected);
	return !exchange->scalar || commit_expected(t, exchange) ? -1 : EXCHANGED;
}

static PyObject *map_incr(struct proxy *map, PyObject *args)
{
	struct increment increment = { .exchange.map = map, .asked.op = SHMGC_OP_INCR };
	struct shmgc_change *change = &increment.asked;
	PyObject *key, *delta, *owner = NULL;
	int result = -1;

	if (PyArg_ParseTuple(args, "OOkIp", &key, &delta, &change->ttl_ns, &change->flags,
			     &increment.create) &&
	    !client_check_writable(map->client) && !key_from_python(key, &change->key, &owner) &&
	    !prepare_increment(change, delta))
		result = section_run(map->client, incr, &increment);
	if (result != EXCHANGED)
		Py_CLEAR(increment.exchange.scalar);
	if (result == ABSENT)
		raise_key_error(key);
	Py_XDECREF(owner);
	return increment.exchange.scalar;
}

/* Each change is (operation, key, value, time to live), and may have flags too. */
static int prepare_all(struct update *update, PyObject *changes)
{
	for (size_t i = 0; i < update->count; i++) {
		struct shmgc_change *change = &update->changes[i];
		PyObject *key, *value;

		if (!PyArg_ParseTuple(PyTuple_GET_ITEM(changes, i), "IOOk|I", &change->op, &key,
				      &value, &change->ttl_ns, &change->flags) ||
		    prepare(update->map->client, change, &update->edits[i], key, value))
			return -1;
	}
	return 0;
}

static int apply_all(struct proxy *map, PyObject *changes)
{
	struct update update = { .map = map, .count = PyTuple_GET_SIZE(changes) };
	int result = -1;

	if (client_check_writable(map->client) || client_begin(map->client))
		return -1;
	update.changes = PyMem_Calloc(update.count, sizeof(*update.changes));
	update.edits = PyMem_Calloc(update.count, sizeof(*update.edits));
	if (!update.changes || !update.edits)
		PyErr_NoMemory();
	else if (!prepare_all(&update, changes))
		result = section_run(map->client, apply, &update);
	for (size_t i = 0; update.edits && i < update.count; i++)
		release(map->client, &update.edits[i]);
	PyMem_Free(update.changes);
	PyMem_Free(update.edits);
	client_end(map->client);
	return result;
}

static PyObject *map_apply(struct proxy *map, PyObject *changes)
{
	int result;

	do {
		result = apply_all(map, changes);
	} while (result < 0 && has_made_room(map, changes, NULL));
	return result < 0 ? NULL : PyBool_FromLong(result);
}

/* A value as it will be read back. For a cache, making it evicts if need be. */
static PyObject *map_stored(struct proxy *map, PyObject *object)
{
	PyObject *stored;

	do {
		stored = client_put(map->client, object);
	} while (!stored && has_made_room(map, NULL, object));
	return stored;
}

static int clear(shmgc_thread *t, void *map)
{
	return shmgc_map_clear(t, proxy_value(t, map));
}

static PyObject *map_clear(struct proxy *map, PyObject *unused __always_unused)
{
	return none_unless(client_check_writable(map->client) ||
			   section_run(map->client, clear, map));
}

static shmgc_value copy(shmgc_thread *t, void *map)
{
	return shmgc_map_copy(t, proxy_value(t, map));
}

static PyObject *map_copy(struct proxy *map, PyObject *unused __always_unused)
{
	if (client_check_writable(map->client))
		return NULL;
	return section_fetch_value(map->client, copy, map);
}

PyObject *client_new_table(struct client *client, section_source *make)
{
	return client_check_writable(client) ? NULL : section_fetch_value(client, make, NULL);
}

static shmgc_value new_map(shmgc_thread *t, void *unused __always_unused)
{
	return shmgc_map_new(t);
}

PyObject *client_new_map(struct client *client, PyObject *unused __always_unused)
{
	return client_new_table(client, new_map);
}

static shmgc_value new_weak_map(shmgc_thread *t, void *unused __always_unused)
{
	return shmgc_weak_map_new(t);
}

PyObject *client_new_weak_map(struct client *client, PyObject *unused __always_unused)
{
	return client_new_table(client, new_weak_map);
}

struct cache_query {
	struct proxy *cache;
	struct shmgc_key key;
	struct shmgc_cache_entry entry;
	struct shmgc_cache_stats stats;
};

static shmgc_value new_cache(shmgc_thread *t, void *context)
{
	struct shmgc_cache_stats *settings = context;

	return shmgc_cache_new(t, settings->max_bytes, settings->ttl_ns);
}

PyObject *client_new_cache(struct client *client, PyObject *args)
{
	struct shmgc_cache_stats settings;

	if (!PyArg_ParseTuple(args, "kk", &settings.max_bytes, &settings.ttl_ns) ||
	    client_check_writable(client))
		return NULL;
	return section_fetch_value(client, new_cache, &settings);
}

static int configure(shmgc_thread *t, void *context)
{
	struct cache_query *query = context;

	return shmgc_cache_configure(t, proxy_value(t, query->cache), query->stats.max_bytes,
				     query->stats.ttl_ns);
}

static PyObject *cache_configure(struct proxy *cache, PyObject *args)
{
	struct cache_query query = { .cache = cache };

	if (!PyArg_ParseTuple(args, "kk", &query.stats.max_bytes, &query.stats.ttl_ns) ||
	    client_check_writable(cache->client))
		return NULL;
	return none_unless(section_run(cache->client, configure, &query));
}

static int read_expiry(shmgc_thread *t, void *context)
{
	struct cache_query *query = context;

	if (shmgc_cache_get(t, proxy_value(t, query->cache), query->key, &query->entry))
		return 1;
	return errno == ENOENT ? 0 : -1;
}

static PyObject *cache_expiry(struct proxy *cache, PyObject *key)
{
	struct cache_query query = { .cache = cache };
	PyObject *owner;
	int found = key_for_lookup(key, &query.key, &owner);

	if (found > 0)
		found = section_run(cache->client, read_expiry, &query);
	Py_XDECREF(owner);
	if (!found)
		raise_key_error(key);
	return found > 0 ? PyLong_FromUnsignedLong(query.entry.expires_ns) : NULL;
}

static int purge(shmgc_thread *t, void *cache)
{
	return shmgc_cache_purge(t, proxy_value(t, cache), SHMGC_PURGE_MAX);
}

static PyObject *cache_purge(struct proxy *cache, PyObject *unused __always_unused)
{
	int removed = client_check_writable(cache->client) ?:
							     section_run(cache->client, purge, cache);

	return removed < 0 ? NULL : PyLong_FromLong(removed);
}

static int read_stats(shmgc_thread *t, void *context)
{
	struct cache_query *query = context;

	return shmgc_cache_get_stats(t, proxy_value(t, query->cache), &query->stats);
}

static PyObject *cache_stats(struct proxy *cache, PyObject *unused __always_unused)
{
	struct cache_query query = { .cache = cache };
	struct shmgc_cache_stats *s = &query.stats;

	if (section_run(cache->client, read_stats, &query))
		return NULL;
	return Py_BuildValue("kkkkkkk", s->max_bytes, s->entries, s->bytes, s->evictions,
			     s->expirations, s->hits, s->misses);
}

static PyMethodDef map_methods[] = {
	METHOD("_pop", map_pop, METH_O, NULL),
	METHOD("_pop_item", map_pop_item, METH_O, NULL),
	METHOD("_incr", map_incr, METH_VARARGS, NULL),
	METHOD("_apply", map_apply, METH_VARARGS, NULL),
	METHOD("_stored", map_stored, METH_O, NULL),
	METHOD("_clear", map_clear, METH_NOARGS, NULL),
	METHOD("_copy", map_copy, METH_NOARGS, NULL),
	METHOD("_configure", cache_configure, METH_VARARGS, NULL),
	METHOD("_expiry", cache_expiry, METH_O, NULL),
	METHOD("_purge", cache_purge, METH_NOARGS, NULL),
	METHOD("_stats", cache_stats, METH_NOARGS, NULL),
	{ NULL },
};

static PyType_Slot map_slots[] = {
	{ Py_mp_ass_subscript, map_assign },
	{ Py_tp_methods, map_methods },
	{ 0 },
};

PyType_Spec map_spec = PROXY_SPEC("MapBase", map_slots);
