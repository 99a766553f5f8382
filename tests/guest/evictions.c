// SPDX-License-Identifier: MIT
/* A thread that never leaves its section is named, and evicting it restores the heap. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/loops.h"
#include "lib/raw.h"
#include "lib/system.h"

#define HEAP_SIZE (2 * MIB)

struct spinner {
	struct loops *loops;
	bool read_only;
	pid_t pid;
	atomic_ulong client; /* set once it is inside */
	atomic_bool evicted;
	atomic_bool calls_refused;
};

static void spin(void *arg)
{
	struct spinner *spinner = arg;
	struct loops *loops = spinner->loops;
	volatile struct loop *loop;
	shmgc_thread *t;

	CHECK(!prctl(PR_SET_NAME, "spinner"));
	run_on_cpu(0, 1);
	if (spinner->read_only)
		CHECK(!shmgc_make_read_only(loops->heap));
	t = MUST(shmgc_enter(loops->heap));
	loop = loops_table(loops, t)[1];
	CHECK(shmgc_hold(t, (void *)loop));
	spinner->client = shmgc_client_id(loops->heap);
	while (!spinner->evicted)
		;

	CHECK_ERRNO(!shmgc_new(t, loops->link), ENOTCONN);
	CHECK(strstr(shmgc_error(), "evicted"));
	CHECK_ERRNO(shmgc_root_set(t, loops->root, NULL), ENOTCONN);
	CHECK_ERRNO(!shmgc_root_get(t, loops->root), ENOTCONN);
	shmgc_leave(t);
	CHECK_ERRNO(!shmgc_enter(loops->heap), ENOTCONN);
	spinner->calls_refused = true;
	FAIL("an evicted client has read %lx", loop->seed);
}

static struct spinner *start_spinner(struct loops *loops, bool read_only, uint32_t policy)
{
	struct spinner *spinner = shared_memory(sizeof(*spinner));

	CHECK(!shmgc_set_options(loops->heap, SHMGC_SET_PATIENCE | SHMGC_SET_POLICY,
				 &SHMGC_OPTIONS(.patience_ms = 200, .policy = policy)));
	run_on_cpu(0, 0);
	spinner->loops = loops;
	spinner->read_only = read_only;
	spinner->pid = spawn(spin, spinner);
	WAIT_UNTIL(spinner->client);
	return spinner;
}

static void check_restored(struct loops *loops, struct spinner *spinner, uint64_t live)
{
	struct shmgc_heap_stats stats;

	loops_churn(loops, 3 * HEAP_SIZE);
	CHECK_EQ(loops_verify(loops), live);
	stats = stats_of(loops->heap);
	CHECK_EQ(stats.evictions, 1);
	CHECK_EQ(stats.clients, 1);
	CHECK_EQ(stats.straggler.client, 0);
	CHECK_EQ(stats.limit_bytes, HEAP_SIZE);

	spinner->evicted = true;
	join_killed(spinner->pid, SIGBUS);
	CHECK(spinner->calls_refused);
}

static void name_and_evict(bool read_only)
{
	struct loops *loops = loops_open(new_heap(HEAP_SIZE));
	uint64_t live = loops_verify(loops);
	struct spinner *spinner = start_spinner(loops, read_only, 0);
	struct shmgc_straggler who;
	char expected[64];

	while (loops_step(loops))
		;
	CHECK_EQ(errno, ENOMEM);
	snprintf(expected, sizeof(expected), "thread %d (spinner)", spinner->pid);
	CHECK(strstr(shmgc_error(), expected));
	who = stats_of(loops->heap).straggler;
	CHECK_EQ(who.client, spinner->client);
	CHECK_EQ(who.pid, spinner->pid);
	loops_check(loops);

	CHECK(!shmgc_evict(loops->heap, who.client));
	CHECK_ERRNO(shmgc_evict(loops->heap, who.client), ENOENT);
	check_restored(loops, spinner, live);
}

static void spinner_is_named_and_evicted(void)
{
	name_and_evict(false);
}

static void read_only_spinner_is_named_and_evicted(void)
{
	name_and_evict(true);
}

static void policy_evicts_the_spinner(void)
{
	struct loops *loops = loops_open(new_heap(HEAP_SIZE));
	uint64_t live = loops_verify(loops);
	struct spinner *spinner = start_spinner(loops, false, SHMGC_POLICY_EVICT);

	while (!stats_of(loops->heap).evictions)
		CHECK(loops_step(loops));
	check_restored(loops, spinner, live);
}

/*
 * The stopped one has been inside for longer, but cycles can go around it. Those who hear
 * the verdict after the spinner has gone must not look for another to evict.
 */
static void policy_spares_a_stopped_process(void)
{
	struct loops *loops = loops_open(new_heap(HEAP_SIZE));
	pid_t stopped = spawn_stopped_in_section(loops->heap);
	struct worker *workers[3];
	struct spinner *spinner;

	loops_verify(loops);
	spinner = start_spinner(loops, false, SHMGC_POLICY_EVICT);
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
		workers[i] = worker_start(loops);
	while (!stats_of(loops->heap).evictions)
		CHECK(loops_step(loops));
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
		worker_finish(workers[i]);
	CHECK_ERRNO(shmgc_evict(loops->heap, spinner->client), ENOENT);
	loops_verify(loops);
	CHECK_EQ(stats_of(loops->heap).evictions, 1);
	CHECK_EQ(stats_of(loops->heap).straggler.pid, stopped);
}

/* Has the kernel look at each new sequence number, as a thread does that has left. */
static void spin_through_sequence_numbers(void *fd)
{
	struct raw_client client;

	raw_attach(&client, (intptr_t)fd, SHMGC_ATTACH_READ_ONLY);
	for (uint64_t state = 1;; state += SHMGC_DEPTH_MASK + 1) {
		__atomic_store_n(&client.slot->state, state, __ATOMIC_SEQ_CST);
		CALL(client.fd, SYNC, shmgc_ioc_sync, .slot = client.slot->index,
		     .flags = SHMGC_SYNC_NOWAIT);
	}
}

/* Always in a section, but never in one slot for long. */
static void spin_through_slots(void *fd)
{
	struct raw_client client;
	struct shmgc_ioc_index next;

	raw_attach(&client, (intptr_t)fd, SHMGC_ATTACH_READ_ONLY);
	for (;;) {
		uint32_t last = client.slot->index;

		CHECK(!ioctl(client.fd, SHMGC_IOC_THREAD_ADD, &next));
		client.slot = (struct shmgc_slot *)client.layout.slots + next.index;
		__atomic_store_n(&client.slot->state, 1, __ATOMIC_SEQ_CST);
		CHECK(!CALL(client.fd, THREAD_REMOVE, shmgc_ioc_index, .index = last));
	}
}

static struct loops *beside_a_cheat(void (*cheat)(void *fd), uint32_t policy, pid_t *pid)
{
	shmgc_heap *heap = MUST(shmgc_open(NULL, SHMGC_CREATE | SHMGC_NO_ATTACH,
					   &SHMGC_OPTIONS(.max_size = HEAP_SIZE, .patience_ms = 200,
							  .policy = policy)));
	intptr_t fd = shmgc_export_fd(heap, 0);

	run_on_cpu(0, 0);
	*pid = spawn(cheat, (void *)fd);
	run_on_cpu(*pid, 1);
	return loops_open(MUST(shmgc_open_fd(fd, 0)));
}

static void pretending_to_leave_does_not_help(void)
{
	pid_t pid;
	struct loops *loops = beside_a_cheat(spin_through_sequence_numbers, SHMGC_POLICY_EVICT,
					     &pid);

	while (!stats_of(loops->heap).evictions)
		CHECK(loops_step(loops));
	loops_verify(loops);
}

static void taking_turns_ends_in_an_error(void)
{
	pid_t pid;
	struct loops *loops = beside_a_cheat(spin_through_slots, 0, &pid);

	while (loops_step(loops))
		;
	CHECK(errno == ENOMEM && strstr(shmgc_error(), " up collection"));
	kill_and_join(pid);
	loops_churn(loops, HEAP_SIZE);
	loops_verify(loops);
}

static void hold_in_every_way(void *arg)
{
	struct loops *loops = arg;
	struct shmgc_ticket ticket;
	shmgc_thread *t;
	void *table;

	CHECK(!shmgc_make_read_only(loops->heap) && shmgc_watch_open(loops->root));
	t = MUST(shmgc_enter(loops->heap));
	table = shmgc_root_get(t, loops->root);
	CHECK(shmgc_hold(t, table) && !shmgc_ticket_issue(t, table, 0, 3600000, &ticket));
	CHECK(!raise(SIGSTOP));
}

static void an_evicted_reader_retains_nothing(void)
{
	struct loops *loops = loops_open(new_heap(HEAP_SIZE));
	pid_t pid = spawn(hold_in_every_way, loops);

	CHECK_EQ(waitpid(pid, NULL, WUNTRACED), pid);
	shmgc_root_close(loops->root);
	CHECK(!shmgc_root_unlink(loops->heap, "loops"));
	CHECK_OP(live_bytes(loops->heap), >, 0);
	CHECK(!shmgc_evict(loops->heap, stats_of(loops->heap).straggler.client));
	WAIT_UNTIL(!stats_of(loops->heap).tickets);
	CHECK_EQ(live_bytes(loops->heap), 0);
}

static void evicted_process_can_open_again(void)
{
	struct loops *loops = loops_open(new_heap(HEAP_SIZE));
	uint64_t live = loops_verify(loops), first = shmgc_client_id(loops->heap), seed;
	int fd = shmgc_export_fd(loops->heap, 0);

	loop_hold(loops, 0, &seed);
	CHECK(!shmgc_evict(loops->heap, first));
	CHECK_ERRNO(!shmgc_enter(loops->heap), ENOTCONN);
	CHECK_ERRNO(!shmgc_open_fd(fd, 0), ENOTCONN);
	shmgc_close(loops->heap);

	loops = loops_open(MUST(shmgc_open_fd(fd, 0)));
	CHECK_OP(shmgc_client_id(loops->heap), >, first);
	CHECK_EQ(loops_verify(loops), live);
}

static const struct test_case cases[] = {
	TEST(spinner_is_named_and_evicted),	 TEST(read_only_spinner_is_named_and_evicted),
	TEST(policy_evicts_the_spinner),	 TEST(policy_spares_a_stopped_process),
	TEST(pretending_to_leave_does_not_help), TEST(an_evicted_reader_retains_nothing),
	TEST(evicted_process_can_open_again),	 TEST(taking_turns_ends_in_an_error),
};

TEST_MAIN_REPEATED(cases, 5)
