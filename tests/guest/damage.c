// SPDX-License-Identifier: MIT
/* A damaged heap is flagged before anything moves, stays readable, and can be reset. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "lib/loops.h"

#define HEAP_SIZE (2 * MIB)

static struct loops *loops;
static uint64_t live;

struct peer {
	atomic_bool attached;
	atomic_bool was_reset;
};

static struct peer *peer;

static void outlive_reset(void *arg __attribute__((unused)))
{
	shmgc_thread *t = MUST(shmgc_enter(loops->heap));
	volatile struct loop *loop = loops_table(loops, t)[1];

	peer->attached = true;
	WAIT_UNTIL(peer->was_reset);
	CHECK_ERRNO(!shmgc_new(t, loops->link), ENOTCONN);
	FAIL("read %lx after a reset", loop->seed);
}

/* A loop that only the caller's handle refers to, so that the table stays sound. */
static struct loop *begin_damage(shmgc_thread **t)
{
	shmgc_handle handle;
	uint64_t seed;

	peer = shared_memory(sizeof(*peer));
	loops = loops_open(new_heap(HEAP_SIZE));
	live = loops_verify(loops);
	handle = loop_hold(loops, 1, &seed);
	*t = MUST(shmgc_enter(loops->heap));
	return shmgc_handle_get(*t, handle);
}

static struct shmgc_damage check_flagged(shmgc_thread *t, unsigned int flags)
{
	struct loop *first = loops_table(loops, t)[1];
	uint64_t moved = stats_of(loops->heap).moved_bytes;

	shmgc_leave(t);
	CHECK_ERRNO(shmgc_collect_with(loops->heap, flags, NULL), EUCLEAN);
	CHECK(strstr(shmgc_error(), "damaged"));
	CHECK_EQ(stats_of(loops->heap).moved_bytes, moved);
	loops_check(loops);

	t = MUST(shmgc_enter(loops->heap));
	CHECK(loops_table(loops, t)[1] == first);
	CHECK_ERRNO(!shmgc_new(t, loops->link), EUCLEAN);
	CHECK_ERRNO(shmgc_root_set(t, loops->root, NULL), EUCLEAN);
	shmgc_leave(t);
	return stats_of(loops->heap).damage;
}

static void reset_and_use(void)
{
	pid_t pid = spawn(outlive_reset, NULL);
	int fd = shmgc_export_fd(loops->heap, 0);
	shmgc_heap *heap;
	shmgc_thread *t;

	WAIT_UNTIL(peer->attached);
	CHECK(!shmgc_reset(loops->heap));
	CHECK_ERRNO(!shmgc_enter(loops->heap), ENOTCONN);
	shmgc_close(loops->heap);

	heap = MUST(shmgc_open_fd(fd, 0));
	CHECK_EQ(stats_of(heap).damage.cause, 0);
	CHECK_EQ(stats_of(heap).used_bytes, 0);
	CHECK(shmgc_type_find(heap, "struct loop", 0));
	t = MUST(shmgc_enter(heap));
	CHECK(!shmgc_root_get(t, MUST(shmgc_root_open(heap, "loops", 0))));
	shmgc_leave(t);

	set_parameter("verify", 1);
	loops = loops_open(heap);
	loops_churn(loops, 2 * HEAP_SIZE);
	CHECK_EQ(loops_verify(loops), live);
	peer->was_reset = true;
	join_killed(pid, SIGBUS);
}

static void wild_reference(void)
{
	shmgc_thread *t;
	struct loop *loop = begin_damage(&t);
	struct shmgc_damage damage;

	shmgc_store(t, &loop->extra, (struct loop *)&live);
	damage = check_flagged(t, SHMGC_COLLECT_SHUFFLE);
	CHECK_EQ(damage.cause, SHMGC_DAMAGE_REFERENCE);
	CHECK_EQ(damage.address, &loop->extra);
	CHECK_EQ(damage.value, &live);
	reset_and_use();
}

static void impossible_header(void)
{
	shmgc_thread *t;
	struct loop *loop = begin_damage(&t);
	uint64_t *header = loop->words - 1;
	struct shmgc_damage damage;

	*header = SHMGC_HEADER(shmgc_type_id(loops->bytes), SHMGC_LENGTH_MAX);
	damage = check_flagged(t, SHMGC_COLLECT_SHUFFLE);
	CHECK_EQ(damage.cause, SHMGC_DAMAGE_HEADER);
	CHECK_EQ(damage.address, header);
	CHECK_EQ(damage.value, *header);
	reset_and_use();
}

/* Only the verifier sees this one. */
static void store_without_the_barrier(void)
{
	shmgc_thread *t;
	struct loop *loop = begin_damage(&t);
	shmgc_handle handle = MUST(shmgc_hold(t, loop));
	struct shmgc_damage damage;

	shmgc_leave(t);
	collect_verified(loops->heap, 0);
	t = MUST(shmgc_enter(loops->heap));
	loop = shmgc_handle_get(t, handle);
	loop->extra = MUST(loop_make(loops, t, 1));
	damage = check_flagged(t, SHMGC_COLLECT_YOUNG | SHMGC_COLLECT_VERIFY);
	CHECK_EQ(damage.cause, SHMGC_DAMAGE_CARD);
	CHECK_EQ(damage.address, &loop->extra);
	reset_and_use();
}

static const struct test_case cases[] = {
	TEST(wild_reference),
	TEST(impossible_header),
	TEST(store_without_the_barrier),
};

TEST_MAIN_REPEATED(cases, 5)
