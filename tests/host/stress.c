// SPDX-License-Identifier: MIT
/*
 * Threads change random graphs in one small heap. Each edge records which node
 * it should lead to, so a lost object or a wrongly forwarded reference shows.
 *
 * usage: stress [SEED [STEPS]]
 */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <shmgc.h>

#define THREADS 3
#define TABLE_EDGES 3000
#define HEAP_SIZE (12 << 20)

struct node {
	uint64_t id;
	struct edge {
		struct node *to;
		uint64_t id;
	} edges[];
};

struct gardener {
	pthread_t thread;
	shmgc_thread *t;
	shmgc_handle table;
	unsigned short random[3];
	uint64_t last_id;
};

static shmgc_heap *heap;
static shmgc_type node_type;
static shmgc_root *mailbox;
static unsigned long steps;

static void require(bool condition, const char *what)
{
	if (condition)
		return;
	printf("Bail out! %s; the last error was: %s\n", what, shmgc_error());
	exit(1);
}

static unsigned long below(struct gardener *g, unsigned long limit)
{
	return nrand48(g->random) % limit;
}

static struct node *make(struct gardener *g, size_t edges)
{
	struct node *node = shmgc_new_array(g->t, node_type, edges);

	if (!node)
		return NULL;
	require(!node->id && (!edges || !node->edges[edges - 1].to), "a new object is not zero");
	node->id = ++g->last_id;
	return node;
}

static void join(struct gardener *g, struct edge *edge, struct node *to)
{
	shmgc_store(g->t, &edge->to, to);
	edge->id = to ? to->id : 0;
}

static struct node *follow(const struct edge *edge)
{
	require(edge->id == (edge->to ? edge->to->id : 0), "an edge leads to the wrong node");
	return edge->to;
}

/* Some edge up to @hops from @node, which has edges. */
static struct edge *wander(struct gardener *g, struct node *node, unsigned long hops)
{
	for (;;) {
		struct edge *edge = &node->edges[below(g, shmgc_length(node))];

		node = follow(edge);
		if (!hops-- || !node || !shmgc_length(node))
			return edge;
	}
}

static bool grow_chain(struct gardener *g, struct edge *from, unsigned long length)
{
	struct node *first = NULL, *node;

	while (length--) {
		node = make(g, 1);
		if (!node)
			return false;
		join(g, node->edges, first);
		first = node;
	}
	join(g, from, first);
	return true;
}

/* A node with @edges, of which a few lead to nodes that exist. */
static bool grow_node(struct gardener *g, struct node *table, size_t edges)
{
	struct node *node = make(g, edges);

	if (!node)
		return false;
	for (size_t i = 0; i < edges; i += 1 + below(g, 1 + edges / 4))
		join(g, &node->edges[i], below(g, 3) ? NULL : follow(wander(g, table, 2)));
	join(g, wander(g, table, below(g, 3)), node);
	return true;
}

/* What is published never changes again, so other threads may check it. */
static bool exchange_mail(struct gardener *g)
{
	struct node *letter = shmgc_root_get(g->t, mailbox);

	while (letter)
		letter = follow(letter->edges);
	letter = make(g, 1);
	return letter && grow_chain(g, letter->edges, below(g, 100)) &&
	       !shmgc_root_set(g->t, mailbox, letter);
}

static bool change(struct gardener *g, struct node *table)
{
	unsigned long choice = below(g, 4000);

	if (choice < 2)
		return grow_node(g, table, below(g, 20000));
	if (choice < 10)
		return grow_chain(g, wander(g, table, 0), below(g, 3000));
	if (choice < 50)
		return exchange_mail(g);
	if (choice < 200)
		return grow_node(g, table, below(g, 200));
	if (choice < 3000)
		return grow_node(g, table, below(g, 6));
	join(g, wander(g, table, 3), follow(wander(g, table, below(g, 5000))));
	return true;
}

/* Starts again with an empty table when live data has filled the heap. */
static void step(struct gardener *g)
{
	struct node *table;
	bool done;

	g->t = shmgc_enter(heap);
	require(g->t, "cannot enter");
	table = shmgc_handle_get(g->t, g->table);
	if (table) {
		done = change(g, table);
	} else {
		table = make(g, TABLE_EDGES);
		done = table;
		g->table = table ? shmgc_hold(g->t, table) : 0;
	}
	require(done || errno == EAGAIN || errno == ENOMEM, "cannot allocate");
	if (!done && errno == ENOMEM) {
		shmgc_drop(heap, g->table);
		g->table = 0;
	}
	shmgc_leave(g->t);
}

static void *garden(void *argument)
{
	static const unsigned int kinds[] = { 0, SHMGC_COLLECT_YOUNG, SHMGC_COLLECT_SHUFFLE };
	struct gardener *g = argument;

	for (unsigned long i = 0; i < steps; i++) {
		step(g);
		if (!below(g, 5000))
			require(!shmgc_collect_with(heap, kinds[below(g, 3)], NULL),
				"cannot collect");
	}
	shmgc_drop(heap, g->table);
	return NULL;
}

static bool report(bool passed, const char *what)
{
	static int number;

	printf("%sok %d %s\n", passed ? "" : "not ", ++number, what);
	return passed;
}

static bool report_stats(void)
{
	struct shmgc_heap_stats stats;
	bool passed = true;

	shmgc_root_close(mailbox);
	require(!shmgc_root_unlink(heap, "mailbox"), "cannot unlink the root");
	require(!shmgc_collect_with(heap, SHMGC_COLLECT_VERIFY, NULL), "the heap is not sound");
	require(!shmgc_get_stats(heap, &stats), "no statistics");
	printf("1..3\n# %llu young and %llu full cycles, %llu MiB allocated, %llu MiB moved\n",
	       stats.young_cycles, stats.full_cycles, stats.allocated_bytes >> 20,
	       stats.moved_bytes >> 20);
	passed &= report(stats.young_cycles >= 5, "the graphs came through young cycles");
	passed &= report(stats.full_cycles >= 5 && stats.moved_bytes, "and through moving ones");
	passed &= report(!stats.live_bytes && !stats.used_bytes, "nothing is left at the end");
	return passed;
}

int main(int argc, char **argv)
{
	unsigned short seed = argc > 1 ? atoi(argv[1]) : 1;
	struct gardener gardeners[THREADS];
	bool passed;

	steps = argc > 2 ? atol(argv[2]) : getenv("SHMGC_SOAK") ? 400000 : 20000;
	heap = shmgc_open(NULL, SHMGC_CREATE,
			  &SHMGC_OPTIONS(.max_size = HEAP_SIZE, .patience_ms = 60000));
	node_type = shmgc_define(heap,
				 SHMGC_ARRAY_TYPE(struct node, edges, SHMGC_REF(edges[0].to)));
	mailbox = shmgc_root_open(heap, "mailbox", SHMGC_CREATE);
	require(node_type && mailbox, "cannot set up the heap");

	for (int i = 0; i < THREADS; i++) {
		gardeners[i] = (struct gardener){
			.random = { i, seed, i },
			.last_id = (uint64_t)i << 48,
		};
		require(!pthread_create(&gardeners[i].thread, NULL, garden, &gardeners[i]),
			"cannot start a thread");
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(gardeners[i].thread, NULL);

	passed = report_stats();
	shmgc_close(heap);
	return !passed;
}
