// SPDX-License-Identifier: MIT
/*
 * usage: tenant HEAP ACTION...
 *
 * A client for the command to look at. It does the actions, prints a line, and stays until its
 * input ends. Each node takes 24 bytes.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include <shmgc.h>

struct node {
	struct node *next, *other;
};

static const struct shmgc_type_spec *const newer_list =
	SHMGC_NAMED_TYPE("shmgc.list", 2, struct node, SHMGC_REF(next), SHMGC_REF(other));

static shmgc_heap *heap;
static shmgc_type node_type;

static void *need(void *result)
{
	if (!result)
		errx(1, "%s", shmgc_error());
	return result;
}

static struct node *chain(shmgc_thread *t, int length, struct node *rest)
{
	while (length--) {
		struct node *node = need(shmgc_new(t, node_type));

		shmgc_store(t, &node->next, rest);
		rest = node;
	}
	return rest;
}

static void publish(shmgc_thread *t, const char *name, void *ref)
{
	if (shmgc_root_set(t, need(shmgc_root_open(heap, name, SHMGC_CREATE)), ref))
		need(NULL);
}

/* Two roots and a handle with 100, 10 and 5 nodes of their own, and a ring of 1000 in common. */
static void share(shmgc_thread *t)
{
	struct node *last = chain(t, 1, NULL), *ring = chain(t, 999, last);

	shmgc_store(t, &last->other, ring);
	publish(t, "first", chain(t, 100, ring));
	publish(t, "second", chain(t, 10, ring));
	shmgc_hold(t, chain(t, 5, last));
}

/* 20 nodes in a ticket, 30 in a message, and 48 pinned bytes. */
static void lend(shmgc_thread *t)
{
	shmgc_channel *channel = need(shmgc_channel_open(heap, "channel", SHMGC_CREATE, 0));
	static const char zeroes[40];
	void *bytes = need(shmgc_bytes(t, zeroes, sizeof(zeroes)));
	struct shmgc_ticket ticket;

	need(shmgc_pin_open(t, bytes, bytes, sizeof(zeroes)));
	if (shmgc_ticket_issue(t, chain(t, 20, NULL), 0, 0, &ticket) ||
	    shmgc_try_send(t, channel, chain(t, 30, NULL), 0))
		need(NULL);
}

/* Four nodes with a bad reference each, and a root that is one. */
static void damage(shmgc_thread *t)
{
	struct node *head = chain(t, 4, NULL), *node = head;
	struct shmgc_heap_info info;

	shmgc_get_info(heap, &info);
	shmgc_store(t, &node->other, (void *)4096);
	node = node->next;
	shmgc_store(t, &node->other, (void *)(info.base + info.span / 2));
	node = node->next;
	shmgc_store(t, &node->other, (void *)&head->other);
	node = node->next;
	shmgc_store(t, &node->other, (void *)((char *)head + 2));
	publish(t, "nodes", head);
	publish(t, "wild", (void *)(info.base + info.span / 2));
}

static void tables(shmgc_thread *t)
{
	publish(t, "map", need(shmgc_map_new(t)));
	publish(t, "cache", need(shmgc_cache_new(t, 4096, 0)));
}

struct record {
	struct record *next;
	shmgc_value index;
	uint64_t id;
	struct {
		float weight;
		int16_t sides[3];
	} box;
	char name[8], raw[2];
	struct {
		shmgc_value key;
		double score;
	} rows[];
};

/* A record that leads to itself and to an ordered map, and a cache that has been read. */
static void records(shmgc_thread *t)
{
	shmgc_type type = shmgc_define(heap,
				       SHMGC_ARRAY_TYPE(struct record, rows, SHMGC_REF(next),
							SHMGC_REF(index), SHMGC_U64(id),
							SHMGC_F32(box.weight),
							SHMGC_ARRAY(SHMGC_KIND_I16, box.sides),
							SHMGC_BYTES(name), SHMGC_BYTES(raw),
							SHMGC_REF(rows[0].key),
							SHMGC_F64(rows[0].score)));
	struct record *record = need(shmgc_new_array(t, type, 2));
	shmgc_value cache = need(shmgc_cache_new(t, 4096, 0));

	shmgc_store(t, &record->next, record);
	shmgc_store(t, &record->index, need(shmgc_sorted_new(t)));
	shmgc_store(t, &record->rows[1].key, shmgc_string(t, "second"));
	record->id = UINT64_MAX;
	record->box.weight = 0.1f;
	record->box.sides[2] = -3;
	record->rows[1].score = 1e-300;
	strcpy(record->name, "caf\u00e9");
	record->raw[1] = -1;
	publish(t, "record", record);
	for (int i = 0; i < 50; i++)
		need((void *)(long)!shmgc_map_put(t, cache, shmgc_key_int(i), SHMGC_NULL));
	for (int i = 47; i < 52; i++)
		shmgc_map_get(t, cache, shmgc_key_int(i));
	publish(t, "used\"", cache);
}

/* Allocates until the heap is full if @keep, and otherwise for ever. */
static void allocate(bool keep)
{
	shmgc_root *root = need(shmgc_root_open(heap, "ballast", SHMGC_CREATE));
	struct node *node;

	do {
		shmgc_thread *t = need(shmgc_enter(heap));

		node = shmgc_new(t, node_type);
		if (node && keep) {
			shmgc_store(t, &node->next, shmgc_root_get(t, root));
			shmgc_root_set(t, root, node);
		}
		shmgc_leave(t);
	} while (node || errno == EAGAIN);
}

/* Holds a lock and a job, and waits for that same lock. */
static void lock(shmgc_thread *t)
{
	shmgc_channel *jobs = need(shmgc_channel_open(heap, "jobs", SHMGC_CREATE, 0));
	shmgc_handle job = 0;

	need(shmgc_lock_acquire(heap, "the\nlock", 0, 0));
	need(shmgc_claim_open(heap, "the\nlock", 1));
	need(shmgc_semaphore_acquire(heap, "pool", 3, 0, 0));
	if (shmgc_try_send(t, jobs, SHMGC_TRUE, 0) || !shmgc_take(jobs, 0, 0, 0, &job, NULL))
		need(NULL);
}

static void act(const char *action)
{
	shmgc_thread *t;

	if (!strcmp(action, "fill")) {
		allocate(true);
		return;
	}
	t = need(shmgc_enter(heap));
	if (!strcmp(action, "share"))
		share(t);
	else if (!strcmp(action, "lend"))
		lend(t);
	else if (!strcmp(action, "lock"))
		lock(t);
	else if (!strcmp(action, "damage"))
		damage(t);
	else if (!strcmp(action, "newer"))
		publish(t, "newer", need(shmgc_new(t, shmgc_define(heap, newer_list))));
	else if (!strcmp(action, "bytes"))
		publish(t, "bytes", need(shmgc_bytes(t, "\0\1\2", 3)));
	else if (!strcmp(action, "tables"))
		tables(t);
	else if (!strcmp(action, "records"))
		records(t);
	if (strcmp(action, "linger"))
		shmgc_leave(t);
}

int main(int argc, char **argv)
{
	heap = need(shmgc_open(argv[1], 0, NULL));
	node_type = shmgc_define(heap, SHMGC_TYPE(struct node, SHMGC_REF(next), SHMGC_REF(other)));
	for (int i = 2; i < argc; i++)
		act(argv[i]);
	puts("ready");
	fflush(stdout);
	if (!strcmp(argv[argc - 1], "churn"))
		allocate(false);
	return getchar() != EOF;
}
