// SPDX-License-Identifier: MIT
/* Weak references, under full cycles and under traces. */
#include <sys/wait.h>
#include <unistd.h>

#include "lib/cells.h"

#define WEAKS 2048
#define READERS 2

struct weaks {
	uint64_t unused;
	shmgc_weak *to[];
};

/* Weak reference number n leads to the list that had that place. @ids are those lists' own. */
struct scene {
	struct lists lists;
	shmgc_root *root;
	uint64_t ids[WEAKS];
};

static shmgc_weak **weak_slot(shmgc_thread *t, struct scene *scene, size_t index)
{
	return &((struct weaks *)MUST(shmgc_root_get(t, scene->root)))->to[index];
}

static void weaken(struct scene *scene, size_t index)
{
	shmgc_weak *weak;

	do {
		SHMGC_SCOPE(t, scene->lists.heap);
		struct cell *list = shmgc_load(lists_slot(MUST(t), &scene->lists, index));

		weak = shmgc_weak_new(t, list);
		if (weak)
			shmgc_store(t, weak_slot(t, scene, index), weak);
		else
			CHECK_EQ(errno, EAGAIN);
		scene->ids[index] = cells_check(&scene->lists, list);
	} while (!weak);
}

static struct scene *make_scene(shmgc_heap *heap)
{
	shmgc_type type =
		MUST(shmgc_define(heap, SHMGC_ARRAY_TYPE(struct weaks, to, SHMGC_REF(to[0]))));
	struct scene *scene = shared_memory(sizeof(*scene));
	shmgc_thread *t;

	scene->lists = lists_create(heap, WEAKS);
	scene->root = MUST(shmgc_root_open(heap, "weaks", SHMGC_CREATE));
	t = MUST(shmgc_enter(heap));
	CHECK(!shmgc_root_set(t, scene->root, new_retrying(t, type, WEAKS)));
	shmgc_leave(t);
	for (size_t i = 0; i < WEAKS; i++)
		weaken(scene, i);
	return scene;
}

static void check_most_are_cleared(shmgc_heap *heap, unsigned int flags)
{
	struct scene *scene = make_scene(heap);

	set_parameter("verify", 1);
	CHECK(!shmgc_collect_with(heap, flags, NULL));
	for (size_t i = 0; i < WEAKS; i++) {
		if (i % 8)
			lists_drop(&scene->lists, i);
	}
	CHECK(!shmgc_collect_with(heap, flags, NULL));
	/* This one finds the regions sparse, and moves the targets. */
	CHECK(!shmgc_collect_with(heap, flags, NULL));

	for (size_t i = 0; i < WEAKS; i++) {
		SHMGC_SCOPE(t, heap);
		struct cell *list = shmgc_weak_get(t, *weak_slot(MUST(t), scene, i));

		CHECK_EQ(list, *lists_slot(t, &scene->lists, i));
		CHECK_EQ(cells_check(&scene->lists, list), i % 8 ? 0 : scene->ids[i]);
	}
}

static void a_full_cycle_clears_or_updates_them(void)
{
	check_most_are_cleared(new_heap(16 * MIB), SHMGC_COLLECT_SHUFFLE);
}

static void a_trace_clears_or_updates_them(void)
{
	shmgc_heap *heap = new_heap(16 * MIB);

	set_parameter("trace_always", 1);
	check_most_are_cleared(heap, 0);
	CHECK_EQ(stats_of(heap).full_cycles, 0);
	CHECK(stats_of(heap).evacuated_bytes);
}

static volatile uint64_t *stale_reads;

/* Makes dropped lists strong again, whatever a trace is doing about them. List 0 is never dropped. */
static void revive_for_ever(void *arg)
{
	struct scene *scene = arg;
	struct rng rng = rng_stream(getpid());
	shmgc_handle kept = 0;

	for (;;) {
		SHMGC_SCOPE(t, scene->lists.heap);
		shmgc_weak *weak = shmgc_load(weak_slot(MUST(t), scene, rng_below(&rng, WEAKS)));
		bool is_stale = t->weak_is_stale;
		void *word = shmgc_load((void **)weak);
		struct cell *list = shmgc_weak_get(t, weak);

		CHECK_EQ(shmgc_weak_get(t, *weak_slot(t, scene, 0)),
			 *lists_slot(t, &scene->lists, 0));
		cells_check(&scene->lists, shmgc_handle_get(t, kept));
		cells_check(&scene->lists, list);
		/* What is read while they are being cleared is kept until the next time. */
		if (list && (is_stale || !*stale_reads)) {
			CHECK(!shmgc_drop(scene->lists.heap, kept));
			kept = MUST(shmgc_hold(t, list));
		}
		/* It counts only if it was dead, and had not been cleared yet. */
		*stale_reads += is_stale && word && !list;
	}
}

static void readers_never_get_a_dead_target(void)
{
	struct scene *scene = make_scene(new_heap(16 * MIB));
	pid_t readers[READERS];

	set_parameter("trace_always", 1);
	set_parameter("verify", 1);
	stale_reads = shared_memory(sizeof(*stale_reads));
	for (int i = 0; i < READERS; i++)
		readers[i] = spawn(revive_for_ever, scene);
	while (*stale_reads < repeats(8, 2000)) {
		for (size_t i = 1; i < WEAKS; i++) {
			lists_renew(&scene->lists, i);
			weaken(scene, i);
			lists_drop(&scene->lists, i);
		}
		CHECK(!shmgc_collect(scene->lists.heap));
		CHECK_EQ(waitpid(-1, NULL, WNOHANG), 0);
	}
	for (int i = 0; i < READERS; i++)
		kill_and_join(readers[i]);
	collect_verified(scene->lists.heap, 0);
}

static void other_things_are_refused_or_kept(void)
{
	shmgc_heap *heap = new_heap(MIB);
	shmgc_thread *t = MUST(shmgc_enter(heap));
	void *bytes = MUST(shmgc_new_array(t, bytes_type(heap), 8));
	shmgc_weak *weak = MUST(shmgc_weak_new(t, (void *)43));
	shmgc_handle handle = MUST(shmgc_hold(t, weak));
	struct shmgc_type_spec spec = *SHMGC_ARRAY_TYPE(struct weaks, to, SHMGC_REF(to[0]));

	CHECK(shmgc_is_weak(t, weak) && !shmgc_is_weak(t, bytes) && !shmgc_is_weak(t, NULL));
	CHECK_ERRNO(!shmgc_weak_get(t, bytes), EINVAL);
	CHECK_ERRNO(!shmgc_clone(t, weak), EINVAL);
	CHECK_ERRNO(!shmgc_weak_get(t, NULL) && !shmgc_weak_get(t, MUST(shmgc_weak_new(t, NULL))),
		    0);
	shmgc_leave(t);

	spec.name = SHMGC_WEAK_TYPE_NAME;
	CHECK_ERRNO(!shmgc_define(new_heap(MIB), &spec), EINVAL);
	collect_verified(heap, 0);
	t = MUST(shmgc_enter(heap));
	CHECK_EQ(shmgc_weak_get(t, shmgc_handle_get(t, handle)), 43);
	shmgc_leave(t);
}

static const struct test_case cases[] = {
	TEST(a_full_cycle_clears_or_updates_them),
	TEST_WITHIN(a_trace_clears_or_updates_them, 150),
	TEST_WITHIN(readers_never_get_a_dead_target, 150),
	TEST(other_things_are_refused_or_kept),
};

TEST_MAIN(cases)
