// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "loops.h"

#define LINKS 12
#define LARGE_WORDS 5000

struct table {
	uint64_t unused;
	struct loop *places[];
};

static size_t words_of(unsigned int place)
{
	return place ? 3 * place : LARGE_WORDS;
}

struct loop *loop_make(struct loops *loops, shmgc_thread *t, unsigned int place)
{
	uint64_t *words = shmgc_new_array(t, loops->bytes, words_of(place) * sizeof(*words));
	struct loop *first = words ? shmgc_new(t, loops->link) : NULL, *last = first;

	if (!first)
		return NULL;
	first->seed = rng_next(&loops->rng);
	for (size_t i = 0; i < words_of(place); i++)
		words[i] = first->seed + i;
	shmgc_store(t, &first->words, words);

	for (int i = 1; i < LINKS; i++) {
		struct loop *link = shmgc_new(t, loops->link);

		if (!link)
			return NULL;
		link->seed = mix64(last->seed);
		shmgc_store(t, &last->next, link);
		last = link;
	}
	shmgc_store(t, &last->next, first);
	return first;
}

uint64_t loop_check(struct loops *loops, const struct loop *loop)
{
	const struct loop *link = loop;
	uint64_t seed;

	CHECK(shmgc_is(loop, loops->link) && shmgc_is(loop->words, loops->bytes));
	seed = loop->seed;
	for (size_t i = 0; i < shmgc_length(loop->words) / sizeof(*loop->words); i++)
		CHECK_EQ(loop->words[i], seed + i);

	for (int i = 0; i < LINKS; i++, link = link->next, seed = mix64(seed)) {
		CHECK(shmgc_is(link, loops->link));
		CHECK_EQ(link->seed, seed);
		if (shmgc_load(&link->extra))
			loop_check(loops, link->extra);
	}
	CHECK(link == loop);
	return loop->seed;
}

shmgc_handle loop_hold(struct loops *loops, unsigned int place, uint64_t *seed)
{
	for (;;) {
		SHMGC_SCOPE(t, loops->heap);
		struct loop *loop = loop_make(loops, MUST(t), place);

		if (loop) {
			*seed = loop->seed;
			return MUST(shmgc_hold(t, loop));
		}
		CHECK_EQ(errno, EAGAIN);
	}
}

uint64_t loop_check_held(struct loops *loops, shmgc_handle handle)
{
	SHMGC_SCOPE(t, loops->heap);

	return loop_check(loops, shmgc_handle_get(MUST(t), handle));
}

struct loop **loops_table(struct loops *loops, shmgc_thread *t)
{
	struct table *table = shmgc_root_get(t, loops->root);

	CHECK(shmgc_is(table, loops->table));
	return table->places;
}

static bool make_table(shmgc_thread *t, void *arg)
{
	struct loops *loops = arg;
	struct table *table;

	if (shmgc_root_get(t, loops->root))
		return true;
	table = shmgc_new_array(t, loops->table, LOOPS_PLACES);
	for (unsigned int place = 0; table && place < LOOPS_PLACES; place++) {
		struct loop *loop = loop_make(loops, t, place);

		if (!loop)
			return false;
		shmgc_store(t, &table->places[place], loop);
	}
	return table && shmgc_root_cas(t, loops->root, NULL, table) >= 0;
}

struct loops *loops_open(shmgc_heap *heap)
{
	struct loops *loops = MUST(malloc(sizeof(*loops)));

	loops->heap = heap;
	loops->rng = rng_stream(shmgc_client_id(heap));
	loops->link = MUST(shmgc_define(heap, SHMGC_TYPE(struct loop, SHMGC_REF(next),
							 SHMGC_REF(extra), SHMGC_REF(words))));
	loops->table = MUST(
		shmgc_define(heap, SHMGC_ARRAY_TYPE(struct table, places, SHMGC_REF(places[0]))));
	loops->bytes = bytes_type(heap);
	loops->root = MUST(shmgc_root_open(heap, "loops", SHMGC_CREATE));
	CHECK(in_section(heap, make_table, loops));
	return loops;
}

static bool step(shmgc_thread *t, void *arg)
{
	struct loops *loops = arg;
	struct loop **table = loops_table(loops, t), *loop;
	unsigned int place = rng_below(&loops->rng, LOOPS_PLACES);

	loop_check(loops, shmgc_load(&table[rng_below(&loops->rng, LOOPS_PLACES)]));
	if (!shmgc_new_array(t, loops->bytes, LOOPS_STEP_BYTES))
		return false;
	loop = loop_make(loops, t, place);
	if (loop)
		shmgc_store(t, &table[place], loop);
	return loop;
}

bool loops_step(struct loops *loops)
{
	return in_section(loops->heap, step, loops);
}

void loops_churn(struct loops *loops, uint64_t bytes)
{
	for (uint64_t made = 0; made < bytes; made += LOOPS_STEP_BYTES)
		CHECK(loops_step(loops));
}

void loops_check(struct loops *loops)
{
	SHMGC_SCOPE(t, loops->heap);
	struct loop **table = loops_table(loops, MUST(t));

	for (unsigned int place = 0; place < LOOPS_PLACES; place++)
		loop_check(loops, shmgc_load(&table[place]));
}

uint64_t loops_verify(struct loops *loops)
{
	collect_verified(loops->heap, SHMGC_COLLECT_SHUFFLE);
	loops_check(loops);
	return stats_of(loops->heap).live_bytes;
}

struct worker *worker_new(struct loops *loops)
{
	struct worker *worker = shared_memory(sizeof(*worker));

	worker->loops = *loops;
	worker->loops.rng = rng_stream(rng_next(&loops->rng));
	return worker;
}

void *worker_run(void *arg)
{
	struct worker *worker = arg;

	while (!worker->stop) {
		if (loops_step(&worker->loops))
			worker->steps++;
		else
			CHECK(worker->may_be_held_up && strstr(shmgc_error(), " up collection"));
	}
	return NULL;
}

static void run_in_child(void *worker)
{
	worker_run(worker);
}

struct worker *worker_start(struct loops *loops)
{
	struct worker *worker = worker_new(loops);

	worker->pid = spawn(run_in_child, worker);
	worker_await_step(worker);
	return worker;
}

void worker_await_step(struct worker *worker)
{
	uint64_t steps = worker->steps;

	WAIT_UNTIL(worker->steps > steps);
}

void worker_finish(struct worker *worker)
{
	worker_await_step(worker);
	worker->stop = true;
	join(worker->pid);
}

/* The heap may be damaged or held up, which is for the test to judge. */
static void run_cycles(void *heap)
{
	for (unsigned int i = 0;; i++) {
		unsigned int flags = i % 2 ? SHMGC_COLLECT_YOUNG : SHMGC_COLLECT_SHUFFLE;

		if (shmgc_collect_with(heap, flags, NULL))
			CHECK(errno == EUCLEAN || errno == EBUSY);
		sleep_ms(1);
	}
}

pid_t cycler_start(shmgc_heap *heap)
{
	return spawn(run_cycles, heap);
}
