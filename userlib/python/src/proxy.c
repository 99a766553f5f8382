// SPDX-License-Identifier: MIT
/* What all proxies have in common: a handle, and the client that it belongs to. */
#include "module.h"

static enum shmgc_value_kind kind_of_class(enum proxy_class class_id)
{
	if (class_id == CLASS_TUPLE)
		return SHMGC_VALUE_LIST;
	if (class_id == CLASS_SET || class_id == CLASS_FROZENSET)
		return SHMGC_VALUE_DICT;
	return class_id == CLASS_TAGGED_ARRAY ? SHMGC_VALUE_TAGGED :
						(enum shmgc_value_kind)class_id;
}

PyObject *proxy_of_class(struct client *client, shmgc_handle handle, enum proxy_class class_id)
{
	PyTypeObject *type = class_id < CLASSES ? (PyTypeObject *)package.classes[class_id] : NULL;
	enum shmgc_value_kind kind = kind_of_class(class_id);
	struct proxy *proxy = type ? (struct proxy *)type->tp_alloc(type, 0) : NULL;

	if (!proxy) {
		if (!type)
			PyErr_Format(PyExc_TypeError, "this package cannot read a %s",
				     shmgc_value_kind_name(kind));
		shmgc_drop(client->heap, handle);
		return NULL;
	}
	Py_INCREF(client);
	proxy->client = client;
	proxy->handle = handle;
	proxy->kind = kind;
	proxy->next = client->proxies;
	proxy->link = &client->proxies;
	if (proxy->next)
		proxy->next->link = &proxy->next;
	client->proxies = proxy;
	return (PyObject *)proxy;
}

PyObject *proxy_new(struct client *client, shmgc_handle handle, enum shmgc_value_kind kind)
{
	PyObject *result;

	if (kind != SHMGC_VALUE_TAGGED && kind != SHMGC_VALUE_KEY)
		return proxy_of_class(client, handle, (enum proxy_class)kind);
	result = read_tagged(client, handle);
	shmgc_drop(client->heap, handle);
	return result;
}

struct proxy *proxy_holder(struct client *client, shmgc_handle handle, enum shmgc_value_kind kind)
{
	PyObject *holder, *trial;

	if (kind != SHMGC_VALUE_TAGGED)
		return (struct proxy *)proxy_of_class(client, handle, (enum proxy_class)kind);
	holder = proxy_of_class(client, handle, CLASS_TAGGED_ARRAY);
	trial = holder ? read_tagged(client, handle) : NULL;
	if (!trial)
		Py_CLEAR(holder);
	Py_XDECREF(trial);
	return (struct proxy *)holder;
}

PyObject *proxy_read_held(struct proxy *holder)
{
	if (holder->kind == SHMGC_VALUE_TAGGED || holder->kind == SHMGC_VALUE_BYTES) {
		PyObject *value = section_read_handle(holder->client, holder->handle);

		if (value || holder->kind == SHMGC_VALUE_TAGGED)
			return value;
		PyErr_Clear(); /* a proxy will do for bytes */
	}
	Py_INCREF(holder);
	return (PyObject *)holder;
}

void proxy_drop_handle(struct proxy *proxy)
{
	if (!proxy->handle)
		return;
	shmgc_drop(proxy->client->heap, proxy->handle);
	proxy->handle = 0;
	*proxy->link = proxy->next;
	if (proxy->next)
		proxy->next->link = proxy->link;
}

static void proxy_dealloc(struct proxy *proxy)
{
	proxy_drop_handle(proxy);
	if (proxy->fields)
		fields_free(proxy->fields);
	if (proxy->pinned)
		buffer_unpin(proxy);
	Py_DECREF(proxy->client);
	free_instance(proxy);
}

static int compare_addresses(shmgc_thread *t, void *context)
{
	struct proxy **pair = context;
	shmgc_value value = proxy_value(t, pair[0]);

	if (!value)
		return -1;
	return !pair[1]->client->closed && pair[1]->client->heap == pair[0]->client->heap &&
	       proxy_value(t, pair[1]) == value;
}

static PyObject *proxy_is(struct proxy *proxy, PyObject *other)
{
	struct proxy *pair[] = { proxy, as_proxy(other) };
	int same = pair[1] ? section_run(proxy->client, compare_addresses, pair) : 0;

	return same < 0 ? NULL : PyBool_FromLong(same);
}

static shmgc_value read_tag(shmgc_thread *t, void *proxy)
{
	shmgc_value tag;

	return shmgc_as_tagged(t, proxy_value(t, proxy), &tag) ? tag : NULL;
}

static shmgc_value read_content(shmgc_thread *t, void *proxy)
{
	return shmgc_as_tagged(t, proxy_value(t, proxy), NULL);
}

static PyObject *proxy_parts(struct proxy *proxy, PyObject *unused __always_unused)
{
	PyObject *tag = section_fetch_value(proxy->client, read_tag, proxy);

	if (!tag)
		return NULL;
	return Py_BuildValue("NN", tag, section_fetch_value(proxy->client, read_content, proxy));
}

static PyObject *proxy_client(struct proxy *proxy, void *unused __always_unused)
{
	Py_INCREF(proxy->client);
	return (PyObject *)proxy->client;
}

static PyMethodDef proxy_methods[] = {
	METHOD("_is", proxy_is, METH_O, NULL),
	METHOD("_parts", proxy_parts, METH_NOARGS, NULL),
	METHOD("_ticket", proxy_issue_ticket, METH_VARARGS, NULL),
	METHOD("_write_json", proxy_write_json, METH_VARARGS, NULL),
	{ NULL },
};

static PyGetSetDef proxy_attributes[] = {
	{ .name = "_client", .get = (getter)proxy_client },
	{ NULL },
};

static PyType_Slot proxy_slots[] = {
	{ Py_tp_new, refuse_new },
	{ Py_tp_dealloc, proxy_dealloc },
	{ Py_tp_methods, proxy_methods },
	{ Py_tp_getset, proxy_attributes },
	{ 0 },
};

PyType_Spec proxy_spec = PROXY_SPEC("ProxyBase", proxy_slots);
