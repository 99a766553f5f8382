// SPDX-License-Identifier: MIT
/* Making and changing maps and caches. */
#include "module.h"

/* What a change needs kept while it is made. An operand of kind 0 is not used. */
struct edit {
	PyObject *key_owner;
	struct operand value, expected;
};

struct update {
	struct proxy *map;
	struct shmgc_change *changes;
	struct edit *edits;
	size_t count;
};

/* @value and @expected may be NULL. Zero @change and @edit first, and release @edit in any case. */
static int prepare(struct client *client, struct shmgc_change *change, struct edit *edit,
		   PyObject *key, PyObject *value, PyObject *expected)
{
	if (key_from_python(key, &change->key, &edit->key_owner) ||
	    (expected && operand_prepare(client, expected, &edit->expected)))
		return -1;
	if (change->op == SHMGC_OP_INCR)
		return integer_from_python(value, &change->delta);
	if (change->op == SHMGC_OP_PUT || change->op == SHMGC_OP_ADD)
		return operand_prepare(client, value, &edit->value);
	return 0;
}

static void release(struct client *client, struct edit *edit)
{
	operand_release(client, &edit->value);
	operand_release(client, &edit->expected);
	Py_XDECREF(edit->key_owner);
}

static int make_value(shmgc_thread *t, const struct operand *operand, shmgc_value *value)
{
	*value = operand->kind ? operand_value(t, operand) : NULL;
	return operand->kind && !*value ? -1 : 0;
}

/* Returns 1, or 0 if a condition did not hold. */
static int apply(shmgc_thread *t, void *context)
{
	struct update *update = context;

	for (size_t i = 0; i < update->count; i++)
		if (make_value(t, &update->edits[i].value, &update->changes[i].value) ||
		    make_value(t, &update->edits[i].expected, &update->changes[i].expected))
			return -1;
	if (!shmgc_map_apply(t, proxy_value(t, update->map), update->changes, update->count))
		return 1;
	/* Keys and operations were checked, which leaves a counter that is no integer. */
	if (errno == EINVAL)
		return raise_library_error_as(PyExc_TypeError);
	return errno == EEXIST || errno == ESTALE ? 0 : -1;
}

/* Gives the sum for a counter, and otherwise the value that was there before. */
static shmgc_value apply_and_report(shmgc_thread *t, void *context)
{
	struct shmgc_change *change = ((struct update *)context)->changes;

	if (apply(t, context) <= 0)
		return NULL;
	errno = ENOENT;
	return change->op == SHMGC_OP_INCR ? change->value : change->previous;
}

/* With @report, returns 0 if there is nothing to report. */
static int change_one(struct proxy *map, struct shmgc_change change, PyObject *key, PyObject *value,
		      PyObject **report)
{
	struct edit edit = { 0 };
	struct update update = { map, &change, &edit, 1 };
	int result;

	if (client_begin(map->client))
		return -1;
	if (prepare(map->client, &change, &edit, key, value, NULL))
		result = -1;
	else if (report)
		result = section_fetch(map->client, apply_and_report, &update, report);
	else
		result = section_run(map->client, apply, &update);
	release(map->client, &edit);
	client_end(map->client);
	return result;
}

static PyObject *map_pop(struct proxy *map, PyObject *key)
{
	struct shmgc_change change = { .op = SHMGC_OP_DELETE };
	PyObject *value = NULL, *owner;
	int found = key_for_lookup(key, &change.key, &owner);

	Py_XDECREF(owner);
	if (found > 0)
		found = change_one(map, change, key, NULL, &value);
	if (!found)
		raise_key_error(key);
	return value;
}

static int map_assign(struct proxy *map, PyObject *key, PyObject *value)
{
	struct shmgc_change change = { .op = SHMGC_OP_PUT };

	if (value)
		return change_one(map, change, key, value, NULL) < 0 ? -1 : 0;
	value = map_pop(map, key);
	Py_XDECREF(value);
	return value ? 0 : -1;
}

static PyObject *map_incr(struct proxy *map, PyObject *args)
{
	struct shmgc_change change = { .op = SHMGC_OP_INCR };
	PyObject *key, *delta, *sum = NULL;

	if (PyArg_ParseTuple(args, "OOk", &key, &delta, &change.ttl_ns))
		change_one(map, change, key, delta, &sum);
	return sum;
}

/* Each change is (operation, key, value, time to live), with the expected value if there is one. */
static int prepare_all(struct update *update, PyObject *changes)
{
	for (size_t i = 0; i < update->count; i++) {
		struct shmgc_change *change = &update->changes[i];
		PyObject *key, *value, *expected = NULL;

		if (!PyArg_ParseTuple(PyTuple_GET_ITEM(changes, i), "IOOk|O", &change->op, &key,
				      &value, &change->ttl_ns, &expected) ||
		    prepare(update->map->client, change, &update->edits[i], key, value, expected))
			return -1;
	}
	return 0;
}

static PyObject *map_apply(struct proxy *map, PyObject *changes)
{
	struct update update = { .map = map, .count = PyTuple_GET_SIZE(changes) };
	int result = -1;

	if (client_begin(map->client))
		return NULL;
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
	return result < 0 ? NULL : PyBool_FromLong(result);
}

static int clear(shmgc_thread *t, void *map)
{
	return shmgc_map_clear(t, proxy_value(t, map));
}

static PyObject *map_clear(struct proxy *map, PyObject *unused __always_unused)
{
	return none_unless(section_run(map->client, clear, map));
}

static shmgc_value copy(shmgc_thread *t, void *map)
{
	return shmgc_map_copy(t, proxy_value(t, map));
}

static PyObject *map_copy(struct proxy *map, PyObject *unused __always_unused)
{
	return section_fetch_value(map->client, copy, map);
}

static shmgc_value new_map(shmgc_thread *t, void *unused __always_unused)
{
	return shmgc_map_new(t);
}

PyObject *client_new_map(struct client *client, PyObject *unused __always_unused)
{
	return section_fetch_value(client, new_map, NULL);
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

	if (!PyArg_ParseTuple(args, "kk", &settings.max_bytes, &settings.ttl_ns))
		return NULL;
	return section_fetch_value(client, new_cache, &settings);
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
	int removed = section_run(cache->client, purge, cache);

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
	return Py_BuildValue("kkkkk", s->max_bytes, s->entries, s->bytes, s->evictions,
			     s->expirations);
}

static PyMethodDef map_methods[] = {
	METHOD("_pop", map_pop, METH_O, NULL),
	METHOD("_incr", map_incr, METH_VARARGS, NULL),
	METHOD("_apply", map_apply, METH_VARARGS, NULL),
	METHOD("_clear", map_clear, METH_NOARGS, NULL),
	METHOD("_copy", map_copy, METH_NOARGS, NULL),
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
