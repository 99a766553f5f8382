// SPDX-License-Identifier: MIT
/*
 * The C side of test_interchange.py, test_jobs.py and test_images.py.
 *
 * usage: python-peer write HEAP         fill the roots "value", "binary" and "table"
 *        python-peer same HEAP A B      exit with 0 if two roots are equal
 *        python-peer spoil HEAP         send a bad string to the channel "jobs"
 *        python-peer stay HEAP          print a line, and keep running in a section
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <shmgc.h>

struct node {
	struct node *next;
	long value;
};

struct table {
	void *title;
	struct node *ends[2];
	struct {
		double x;
	} place;
	float weights[2];
	signed char small;
	unsigned short port;
	bool ready;
	char tag[3];
	struct {
		void *key;
		int hits;
	} rows[];
};

static void need(bool condition)
{
	if (!condition) {
		fprintf(stderr, "python-peer: %s\n", shmgc_error());
		exit(2);
	}
}

static void publish(shmgc_thread *t, const char *name, void *ref)
{
	shmgc_root *root = shmgc_root_open(shmgc_thread_heap(t), name, SHMGC_CREATE);

	need(ref && root && !shmgc_root_set(t, root, ref));
}

static shmgc_value make_value(shmgc_thread *t)
{
	shmgc_value keys[] = { shmgc_string(t, ""), shmgc_string(t, "text") };
	shmgc_value items[] = { SHMGC_NULL, SHMGC_TRUE, shmgc_int(t, INT64_MIN),
				shmgc_double(t, 0.1), shmgc_list(t, NULL, 0) };
	shmgc_value values[] = { shmgc_list(t, items, 5),
				 shmgc_string_n(t, "a\0\xf0\x9f\x98\x80 long", 11) };

	return shmgc_dict(t, keys, values, 2);
}

static shmgc_value make_binary(shmgc_thread *t)
{
	static const int16_t grid[2][2] = { { 1, -2 }, { 3, 4 } };
	shmgc_value items[] = { shmgc_bytes(t, "\xff", 2),
				shmgc_array(t, SHMGC_DTYPE_INT16, 2, (uint64_t[]){ 2, 2 }, grid) };

	return shmgc_list(t, items, 2);
}

static struct table *make_table(shmgc_heap *heap, shmgc_thread *t)
{
	shmgc_type node_type = shmgc_define(heap,
					    SHMGC_NAMED_TYPE("node", 3, struct node,
							     SHMGC_REF(next), SHMGC_I64(value)));
	shmgc_type table_type =
		shmgc_define(heap,
			     SHMGC_ARRAY_TYPE(struct table, rows, SHMGC_REF(title),
					      SHMGC_ARRAY(SHMGC_KIND_REF, ends), SHMGC_F64(place.x),
					      SHMGC_ARRAY(SHMGC_KIND_F32, weights), SHMGC_I8(small),
					      SHMGC_U16(port), SHMGC_BOOL(ready), SHMGC_BYTES(tag),
					      SHMGC_REF(rows[0].key), SHMGC_I32(rows[0].hits)));
	struct table *table = shmgc_new_array(t, table_type, 2);
	struct node *node = shmgc_new(t, node_type);

	need(table && node);
	node->value = -42;
	shmgc_store(t, &node->next, node);
	shmgc_store(t, &table->title, shmgc_string(t, "a table's title"));
	shmgc_store(t, &table->ends[1], node);
	table->place.x = 2.5;
	table->weights[1] = 0.5;
	table->small = -1;
	table->port = 65535;
	table->ready = true;
	memcpy(table->tag, "abc", 3);
	shmgc_store(t, &table->rows[1].key, shmgc_int(t, 7));
	table->rows[1].hits = 9;
	return table;
}

static void *read_root(shmgc_thread *t, const char *name)
{
	shmgc_root *root = shmgc_root_open(shmgc_thread_heap(t), name, 0);

	need(root);
	return shmgc_root_get(t, root);
}

/* Sends a string that is not UTF-8. */
static void send_spoilt(shmgc_heap *heap, shmgc_thread *t)
{
	shmgc_value value = shmgc_string(t, "too long to be an immediate");
	struct shmgc_text text;

	need(value);
	*(char *)shmgc_as_string(t, value, &text) = '\xff';
	if (shmgc_try_send(t, shmgc_channel_open(heap, "jobs", 0, 0), value, 0))
		need(NULL);
}

int main(int argc, char **argv)
{
	shmgc_heap *heap = shmgc_open(argc > 2 ? argv[2] : NULL, 0, NULL);
	shmgc_thread *t = heap ? shmgc_enter(heap) : NULL;
	int status = 0;

	need(t);
	if (argc == 5) {
		status = shmgc_equal(t, read_root(t, argv[3]), read_root(t, argv[4])) != 1;
	} else if (!strcmp(argv[1], "spoil")) {
		send_spoilt(heap, t);
	} else if (!strcmp(argv[1], "stay")) {
		dprintf(STDOUT_FILENO, "inside\n");
		for (;;)
			usleep(1000);
	} else {
		publish(t, "value", make_value(t));
		publish(t, "binary", make_binary(t));
		publish(t, "table", make_table(heap, t));
	}
	shmgc_leave(t);
	return status;
}
