/* SPDX-License-Identifier: MIT */
/*
 * One heap, its collectors and its clients, all simulated on one thread with a
 * clock of its own, so that an input always does the same thing. The input is a
 * script: who does what next, down to single steps of a collector.
 *
 * Writers follow the rules, and a model says what they should find. The reader
 * breaks every rule, and still the model must hold and the heap stay unflagged.
 * Once a writer has been hostile too, the heap is tainted until it is reset, and
 * all that counts is that the collector stays in bounds, ends and leaks nothing.
 */
#ifndef HOST_FUZZ_H
#define HOST_FUZZ_H

#include "gc/heap/gate.h"
#include "gc/heap/holes.h"
#include "gc/heap/space.h"
#include "gc/mutator/mutator.h"
#include "gc/mutator/safepoint.h"
#include "gc/sched/collector.h"

#define COLLECTORS 4
#define WRITERS 2
#define CLIENTS (WRITERS + 1)
#define THREADS 2 /* in each client */
#define REGISTERS 4
#define ROOTS 4
#define HANDLES (2 * SHMGC_HANDLE_CHUNK)
#define ANCHORS 4
#define VICES 7 /* kinds of stray store */

/*
 * Word 0 of each payload is the object's id. TYPE_EMPTY has no room for one; writers avoid it.
 * TYPE_WEAK has none either.
 */
enum type {
	TYPE_PAIR = 1, /* two references */
	TYPE_REFS, /* an array of them */
	TYPE_BYTES,
	TYPE_ROWS, /* a reference, then an array of three words with one in the middle */
	TYPE_WIDE, /* a hundred words, with references on both sides of word 64 */
	TYPE_EMPTY,
	TYPE_WEAK,
	TYPE_END,
};

/* A reference, and the id of the object that it should lead to, or 0. */
struct value {
	u64 ref;
	u16 id;
};

/* A store whose barrier has run. The thread completes it when it runs again. */
struct store {
	u64 *word; /* NULL for a field */
	u64 address;
	u16 *model;
	struct value value;
};

struct actor {
	struct shmgc_mutator_thread *thread;
	struct client *client;
	enum shmgc_task_state state;
	u64 switches;
	bool inside;
	struct value registers[REGISTERS];
	struct store pending;
};

struct client {
	struct shmgc_mutator *mutator;
	struct shmgc_handle_table handles;
	struct actor actors[THREADS];
	u16 handle_ids[HANDLES];
	bool unmapped;
	u64 unmapped_to;
};

/* @id is 0 for the reader's, which can be any object. */
struct anchor {
	struct shmgc_anchor anchor;
	u64 pinned_at;
	u16 id;
	bool held;
};

/**
 * struct world - all the state of one input
 * @gc: the heap
 * @clients: the writers, then the reader
 * @anchors: pins and tickets
 * @roots: the root table
 * @root_ids: what the roots should lead to
 * @tainted: a writer has been hostile
 * @vice: if below VICES, the only thing that writers do wrong, so that no other is found first
 * @patient: waits run the collectors; otherwise a signal ends those that it can
 * @refusals: how many revocations fail next
 * @failure_in: the allocation this many from now fails, unless 0
 * @cpu: where calls come from
 */
struct world {
	struct shmgc_gc *gc;
	struct client clients[CLIENTS];
	struct anchor anchors[ANCHORS];
	struct shmgc_root_entry *roots;
	u16 root_ids[ROOTS];
	bool tainted;
	unsigned int vice;
	bool patient;
	unsigned int refusals;
	unsigned int failure_in;
	unsigned int cpu;
};

extern struct world world;

#define expect(condition) \
	((condition) ? (void)0 : host_panic(__FILE__, __LINE__, "expected " #condition))
#define expect_unless_tainted(condition) expect(world.tainted || (condition))

static inline struct actor *actor_number(unsigned int number)
{
	return &world.clients[number / THREADS].actors[number % THREADS];
}

/* script.c; an input that has run out gives zeroes */
u64 take(unsigned int bytes);

/* machine.c */
void machine_start(unsigned int collectors, u32 ring_size, struct shmgc_tunables settings);
void machine_stop(void);
void machine_step(unsigned int collector, unsigned int rounds);
void machine_toggle(unsigned int collector);
void machine_settle(void);
void machine_pass_time(u64 ns);
void machine_offer(struct shmgc_gc_params *params);

/* heap.c */
void heap_create(u64 span, u32 pause_goal_us);
void heap_destroy(void);
void heap_reset(void);
void client_replace(struct client *client);
void client_fork(struct client *child, const struct client *parent);
void actor_replace(struct actor *actor);
void anchor_release(struct anchor *anchor);
u64 *heap_word(u64 address);

/* model.c */
void model_clear(void);
int model_add_layout(enum type type);
u64 model_words(enum type type, u64 length);
bool model_has_room(u64 words);
struct value model_add(u64 ref, enum type type, u64 length);
u16 *model_slot(u16 id, u64 hint, u64 *word);
struct value model_add_weak(u64 ref, struct value target);
struct value model_get_weak(struct value weak, const struct shmgc_slot *slot);
void model_check(void);

/* writer.c */
u32 take_handle(void);
bool actor_run(struct actor *actor);
void actor_leave(struct actor *actor);
void writer_allocate(struct actor *actor);
void writer_weaken(struct actor *actor);
void writer_grow(struct actor *actor);
void writer_load(struct actor *actor);
void writer_store(struct actor *actor);
void writer_drop(struct actor *actor);
void writer_reserve(struct actor *actor);
void hold_anchor(struct actor *actor);

/* hostile.c */
void hostile_control(struct actor *actor);
void hostile_call(struct actor *actor);
void hostile_data(struct actor *actor);

#endif /* HOST_FUZZ_H */
