/* SPDX-License-Identifier: MIT */
/*
 * A workload that anyone can check, whoever was killed or stopped, and when.
 *
 * A root holds a table, and each place in it a loop: a circular list whose
 * contents follow from its seed. A step checks one loop, replaces another by a
 * single store, and leaves garbage. A place always holds a loop of the same
 * size, so the live bytes never change. That of place 0 has a large object.
 */
#ifndef LOOPS_H
#define LOOPS_H

#include <stdatomic.h>

#include "test.h"

#define LOOPS_PLACES 64
#define LOOPS_STEP_BYTES (8 * KIB) /* a step allocates at least this much */

struct loop {
	struct loop *next;
	struct loop *extra; /* NULL, or another loop that a test has hung here */
	uint64_t *words;
	uint64_t seed;
};

struct loops {
	shmgc_heap *heap;
	shmgc_root *root;
	shmgc_type link, table, bytes;
	struct rng rng;
};

/* Joins the workload on @heap, and makes the table if there is none. */
struct loops *loops_open(shmgc_heap *heap);
struct loop **loops_table(struct loops *loops, shmgc_thread *t);

/* A loop that fits @place, or NULL as from shmgc_new(). */
struct loop *loop_make(struct loops *loops, shmgc_thread *t, unsigned int place);
/* Checks a loop and all that hangs from it, and returns its seed. */
uint64_t loop_check(struct loops *loops, const struct loop *loop);
/* A handle to a new loop that nothing else refers to. Stores its seed. */
shmgc_handle loop_hold(struct loops *loops, unsigned int place, uint64_t *seed);
uint64_t loop_check_held(struct loops *loops, shmgc_handle handle);

/* Retries after EAGAIN, and returns false after any other error. */
bool loops_step(struct loops *loops);
/* Steps, none of which may fail, until @bytes have been allocated. */
void loops_churn(struct loops *loops, uint64_t bytes);
void loops_check(struct loops *loops);
/* Runs a verified cycle that moves all it can, checks every loop and returns the live bytes. */
uint64_t loops_verify(struct loops *loops);

/* A process or thread that takes steps, none of which may fail, until it is told to stop. */
struct worker {
	struct loops loops;
	pid_t pid;
	atomic_bool may_be_held_up; /* then a step may fail for that one reason */
	atomic_bool stop;
	atomic_ulong steps;
};

/* In shared memory, and not started. */
struct worker *worker_new(struct loops *loops);
void *worker_run(void *worker);
/* Runs a new worker in a child, and waits for its first step. */
struct worker *worker_start(struct loops *loops);
void worker_await_step(struct worker *worker);
/* Stops a child, which must still be able to take a step. */
void worker_finish(struct worker *worker);

/* Starts a child that runs moving cycles, young and full, until it is killed. */
pid_t cycler_start(shmgc_heap *heap);

#endif /* LOOPS_H */
