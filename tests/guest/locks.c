// SPDX-License-Identifier: MIT
/* Named locks and semaphores. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/raw.h"
#include "lib/system.h"

#define NAME "lock"
#define WORKERS 4

static shmgc_heap *heap;
static uint32_t permits = 1;

/* What the processes of a case tell each other. Each field is atomic. */
struct board {
	_Atomic int served;
	_Atomic int order[WORKERS];
	_Atomic int inside[WORKERS]; /* that worker is between its acquire and its release */
	_Atomic int doomed[WORKERS]; /* it is being killed, and may have lost its permit */
	_Atomic int linger[WORKERS]; /* 1 asks it to stay inside, and 2 says that it does */
	_Atomic long rounds[WORKERS];
	_Atomic long reports; /* of deaths */
	_Atomic bool half_done; /* a holder has begun its work, and none has ended it */
};

static struct board *board;

static void set_up(void)
{
	heap = new_heap(MIB);
	board = shared_memory(sizeof(*board));
}

static shmgc_claim *acquire(uint64_t deadline)
{
	return shmgc_semaphore_acquire(heap, NAME, permits, deadline, 0);
}

static unsigned int count_claims(uint32_t held)
{
	struct shmgc_claim_info info;
	unsigned int count = 0;
	uint64_t cursor = 0;

	while (shmgc_claim_next(heap, &cursor, &info) == 1)
		count += (info.flags & SHMGC_CLAIM_HELD) == held;
	return count;
}

/* Acquires and releases, and says whether it was told of a death. */
static bool was_abandoned(void)
{
	shmgc_claim *claim = MUST(acquire(SHMGC_FOREVER));
	bool died = shmgc_claim_owner_died(claim);

	CHECK(!shmgc_claim_release(claim));
	return died;
}

static void hold(void *read_only)
{
	CHECK(!read_only || !shmgc_make_read_only(heap));
	MUST(acquire(SHMGC_FOREVER));
	pause();
}

static pid_t spawn_holder(bool read_only)
{
	unsigned int before = count_claims(SHMGC_CLAIM_HELD);
	pid_t pid = spawn(hold, read_only ? heap : NULL);

	WAIT_UNTIL(count_claims(SHMGC_CLAIM_HELD) > before);
	return pid;
}

static void take_turn(void *number)
{
	shmgc_claim *claim = MUST(acquire(SHMGC_FOREVER));

	board->order[board->served++] = (intptr_t)number;
	board->reports += shmgc_claim_owner_died(claim);
	CHECK(!shmgc_claim_release(claim));
}

static pid_t spawn_waiter(intptr_t number)
{
	unsigned int before = count_claims(0);
	pid_t pid = spawn(take_turn, (void *)number);

	WAIT_UNTIL(count_claims(0) > before);
	await_syscall(pid, SYS_ioctl);
	return pid;
}

static bool is_readable(shmgc_claim *claim, int timeout_ms)
{
	struct pollfd source = { .fd = shmgc_claim_fd(claim), .events = POLLIN };

	CHECK_OP(source.fd, >, 2);
	return poll(&source, 1, timeout_ms);
}

static void admit_as_many_as_there_are_permits(void)
{
	shmgc_claim *claims[3];

	set_up();
	for (permits = 1; permits <= ARRAY_SIZE(claims); permits++) {
		uint64_t deadline;

		for (uint32_t i = 0; i < permits; i++)
			claims[i] = MUST(acquire(0));
		CHECK_ERRNO(!acquire(0), ETIMEDOUT);
		deadline = shmgc_deadline_after(20000000);
		CHECK_ERRNO(!acquire(deadline), ETIMEDOUT);
		CHECK_OP(now_ns(), >=, deadline);
		CHECK_EQ(count_claims(0), 0);
		CHECK(!shmgc_claim_release(MUST(shmgc_lock_acquire(heap, "other", 0, 0))));
		for (uint32_t i = 0; i < permits; i++)
			CHECK(!shmgc_claim_owner_died(claims[i]) &&
			      !shmgc_claim_release(claims[i]));
	}
}

static void refuse_misuse(void)
{
	char name[SHMGC_NAME_SIZE + 1] = "";
	shmgc_claim *claim;
	shmgc_thread *t;

	set_up();
	claim = MUST(acquire(0));
	CHECK_ERRNO(!shmgc_semaphore_acquire(heap, NAME, 2, 0, 0), EINVAL);
	CHECK(strstr(shmgc_error(), "a limit of 1, not 2"));
	CHECK_ERRNO(!shmgc_semaphore_acquire(heap, "none", 0, 0, 0), EINVAL);
	CHECK_ERRNO(!shmgc_lock_acquire(heap, "", 0, 0), EINVAL);
	CHECK_ERRNO(!shmgc_lock_acquire(NULL, NAME, 0, 0), EINVAL);
	CHECK_ERRNO(!shmgc_lock_acquire(heap, "flags", 0, ~0U), EINVAL);
	CHECK_ERRNO(!shmgc_lock_acquire(heap, memset(name, 'x', SHMGC_NAME_SIZE), 0, 0),
		    ENAMETOOLONG);
	CHECK(!shmgc_claim_release(MUST(shmgc_lock_acquire(heap, name + 1, 0, 0))));
	CHECK(!shmgc_claim_release(claim) && !shmgc_claim_release(NULL));

	t = MUST(shmgc_enter(heap));
	CHECK_ERRNO(!acquire(SHMGC_FOREVER), EDEADLK);
	CHECK(!shmgc_claim_release(MUST(acquire(0))));
	shmgc_leave(t);
}

static void tell_of_a_death_once(void)
{
	shmgc_claim *claim;
	pid_t holder, waiters[2];

	set_up();
	holder = spawn_holder(false);
	waiters[0] = spawn_waiter(0);
	waiters[1] = spawn_waiter(1);
	kill_and_join(holder);
	join(waiters[0]);
	join(waiters[1]);
	CHECK_EQ(board->reports, 1);

	/* With nobody waiting, and past a holder that makes no use of the report. */
	kill_and_join(spawn_holder(false));
	CHECK(!shmgc_claim_release(MUST(shmgc_claim_open(heap, NAME, 1))));
	claim = MUST(acquire(0));
	CHECK(shmgc_claim_owner_died(claim));
	CHECK(!shmgc_claim_cancel(claim, 0) && !shmgc_claim_release(claim));
	CHECK(was_abandoned() && !was_abandoned());

	claim = MUST(acquire(0));
	CHECK(!shmgc_claim_cancel(claim, SHMGC_CLAIM_OWNER_DIED) && !shmgc_claim_release(claim));
	CHECK(was_abandoned() && !was_abandoned());

	permits = 3;
	holder = spawn_holder(false);
	kill_and_join(spawn_holder(false));
	kill_and_join(holder);
	CHECK_EQ(count_claims(SHMGC_CLAIM_HELD), 0);
	CHECK(was_abandoned() && was_abandoned() && !was_abandoned());
}

static void read_twice(void *unused __attribute__((unused)))
{
	CHECK(!shmgc_make_read_only(heap) && was_abandoned() && was_abandoned());
}

static void keep_a_writers_death_for_a_writer(void)
{
	set_up();
	kill_and_join(spawn_holder(false));
	join(spawn(read_twice, NULL));
	CHECK(was_abandoned() && !was_abandoned());
	kill_and_join(spawn_holder(true));
	CHECK(was_abandoned() && !was_abandoned());
}

static void outlast_eviction(void *unused __attribute__((unused)))
{
	shmgc_claim *claim = MUST(acquire(0));

	CHECK_ERRNO(!acquire(SHMGC_FOREVER), ENOTCONN);
	CHECK_ERRNO(shmgc_claim_release(claim), ENOTCONN);
}

static void are_taken_from_an_evicted_client(void)
{
	struct shmgc_claim_info info;
	pid_t pid;

	set_up();
	pid = spawn(outlast_eviction, NULL);
	WAIT_UNTIL(count_claims(0));
	CHECK_EQ(shmgc_claim_next(heap, &(uint64_t){ 0 }, &info), 1);
	CHECK(!strcmp(info.name, NAME) && info.permits == 1 && info.flags == SHMGC_CLAIM_HELD);
	CHECK(!shmgc_evict(heap, info.client));
	CHECK(was_abandoned());
	join(pid);
}

static void use_inherited(void *claim)
{
	CHECK_ERRNO(shmgc_claim_wait(claim, 0, 0), ESTALE);
	CHECK_ERRNO(shmgc_claim_release(claim), ESTALE);
	CHECK_ERRNO(!acquire(0), ETIMEDOUT);
}

static void linger(void *unused __attribute__((unused)))
{
	pause();
}

static void hold_and_fork(void *unused __attribute__((unused)))
{
	CHECK(is_readable(MUST(acquire(0)), 0));
	spawn(linger, NULL);
}

static void stay_with_the_parent_of_a_fork(void)
{
	shmgc_claim *claim;

	set_up();
	claim = MUST(acquire(0));
	join(spawn(use_inherited, claim));
	CHECK_ERRNO(!acquire(0), ETIMEDOUT);
	CHECK(!shmgc_claim_release(claim) && !was_abandoned());

	/* A child that lives on does not keep its dead parent's lock. */
	join(spawn(hold_and_fork, NULL));
	CHECK(was_abandoned());
}

/* On a loaded machine turns are missed, so each claim asks again in each round. */
static void serve_in_order(void)
{
	shmgc_claim *claims[WORKERS];

	set_up();
	for (int i = 0; i < WORKERS; i++)
		claims[i] = MUST(shmgc_claim_open(heap, NAME, 1));
	for (int i = 0; i < WORKERS; i++) {
		CHECK(is_readable(claims[i], 0) && !shmgc_claim_wait(claims[i], SHMGC_FOREVER, 0));
		CHECK_ERRNO(!acquire(0), ETIMEDOUT);
		for (int later = i + 1; later < WORKERS; later++) {
			CHECK_ERRNO(shmgc_claim_wait(claims[later], 0, 0), ETIMEDOUT);
			CHECK(!is_readable(claims[later], 0));
		}
		CHECK(!shmgc_claim_release(claims[i]));
	}
}

static void pass_over_dead_and_stopped_waiters(void)
{
	pid_t stopped, dead, running;
	shmgc_claim *claim;

	set_up();
	claim = MUST(acquire(0));
	stopped = spawn_waiter(1);
	dead = spawn_waiter(2);
	running = spawn_waiter(3);
	stop_child(stopped);
	kill_and_join(dead);
	CHECK(!shmgc_claim_release(claim));
	join(running);
	CHECK(!was_abandoned() && !kill(stopped, SIGCONT));
	join(stopped);
	CHECK(board->order[0] == 3 && board->order[1] == 1 && !board->reports);
}

static void keep_the_order_of_those_passed_over(void)
{
	shmgc_claim *claims[WORKERS];

	set_up();
	for (int i = 0; i < WORKERS; i++)
		claims[i] = MUST(shmgc_claim_open(heap, NAME, 1));
	CHECK(!shmgc_claim_release(claims[0]) && is_readable(claims[3], -1));
	CHECK(!shmgc_claim_wait(claims[3], 0, 0));
	CHECK_ERRNO(shmgc_claim_wait(claims[1], 0, 0), ETIMEDOUT);
	CHECK_ERRNO(shmgc_claim_wait(claims[2], 0, 0), ETIMEDOUT);
	CHECK(!shmgc_claim_release(claims[3]));
	CHECK(is_readable(claims[1], 0));
}

/* It misses its turn, regains its place, and gets longer for each further one. */
static void wait_longer_for_a_slow_waiter(void)
{
	shmgc_claim *holder, *slow, *next;

	set_up();
	holder = MUST(acquire(0));
	slow = MUST(shmgc_claim_open(heap, NAME, 1));
	for (uint64_t offer_ns = 10000000; offer_ns <= 80000000; offer_ns *= 2) {
		uint64_t start;

		next = MUST(shmgc_claim_open(heap, NAME, 1));
		CHECK_ERRNO(shmgc_claim_wait(slow, 0, 0), ETIMEDOUT);
		CHECK(!is_readable(slow, 0) && !is_readable(next, 0));
		start = now_ns();
		CHECK(!shmgc_claim_release(holder) && is_readable(next, -1));
		CHECK_OP(now_ns() - start, >=, offer_ns);
		CHECK(is_readable(slow, 0) && !shmgc_claim_wait(next, 0, 0));
		holder = next;
	}
	CHECK(!shmgc_claim_release(holder) && !shmgc_claim_wait(slow, 0, 0));
}

static void *cancel_wait(void *claim)
{
	await_syscall(getpid(), SYS_ioctl);
	CHECK(!shmgc_claim_cancel(claim, 0));
	return NULL;
}

static void ignore(int signal __attribute__((unused)))
{
}

static void have_waits_that_can_be_ended(void)
{
	struct itimerval often = { { .tv_usec = 10000 }, { .tv_usec = 10000 } };
	shmgc_claim *claim;
	pthread_t thread;

	set_up();
	MUST(acquire(0));
	claim = MUST(shmgc_claim_open(heap, NAME, 1));
	CHECK(!is_readable(claim, 0) && !pthread_create(&thread, NULL, cancel_wait, claim));
	CHECK_ERRNO(shmgc_claim_wait(claim, SHMGC_FOREVER, 0), ECANCELED);
	CHECK(!pthread_join(thread, NULL) && is_readable(claim, 0));
	CHECK_ERRNO(shmgc_claim_wait(claim, 0, 0), ECANCELED);
	CHECK(!shmgc_claim_release(claim));

	signal(SIGALRM, ignore);
	CHECK(!setitimer(ITIMER_REAL, &often, NULL));
	CHECK_ERRNO(!shmgc_lock_acquire(heap, NAME, SHMGC_FOREVER, SHMGC_INTERRUPTIBLE), EINTR);
	CHECK_ERRNO(!acquire(shmgc_deadline_after(50000000)), ETIMEDOUT);
	CHECK_EQ(count_claims(0), 0);
}

static shmgc_claim *acquire_numbered(unsigned int number)
{
	char name[16];

	snprintf(name, sizeof(name), "%u", number);
	return shmgc_lock_acquire(heap, name, 0, 0);
}

static void cost_nothing_when_unused(void)
{
	uint64_t charged;

	set_up();
	charged = sysfs_read("charged_bytes");
	for (unsigned int i = 0; i < 200; i++)
		CHECK(!shmgc_claim_release(MUST(acquire_numbered(i))));
	CHECK_OP(sysfs_read("charged_bytes"), <=, charged);
	kill_and_join(spawn_holder(false));
	shmgc_close(heap);
	await_no_heaps();
}

/* The last claim waits, so this abandons one lock less than the limit. */
static void claim_the_most(void *unused __attribute__((unused)))
{
	for (unsigned int i = 1; i < SHMGC_CLAIMS_MAX; i++)
		MUST(acquire_numbered(i));
	MUST(shmgc_claim_open(heap, "1", 1));
	CHECK_ERRNO(!acquire_numbered(SHMGC_CLAIMS_MAX), ENOSPC);
}

static void abandon_number_0(void *read_only)
{
	CHECK(!read_only || !shmgc_make_read_only(heap));
	MUST(acquire_numbered(0));
}

/* A reader's death is forgotten first, and then the oldest of the writers'. */
static void have_a_limit(void)
{
	shmgc_claim *claim;

	set_up();
	kill_and_join(spawn_holder(false));
	join(spawn(abandon_number_0, heap));
	join(spawn(claim_the_most, NULL));
	WAIT_UNTIL(stats_of(heap).clients == 1 && !count_claims(SHMGC_CLAIM_HELD));
	claim = MUST(acquire_numbered(0));
	CHECK(!shmgc_claim_owner_died(claim) && !shmgc_claim_release(claim));
	join(spawn(abandon_number_0, NULL));
	CHECK(!was_abandoned() && shmgc_claim_owner_died(MUST(acquire_numbered(1))));
}

static void pass_bad_requests(void *claim_id)
{
	uint64_t id = *(uint64_t *)claim_id;
	int fd = shmgc_export_fd(heap, SHMGC_READ_ONLY);
	struct shmgc_ioc_claim own = { .permits = 1, .name = NAME };
	struct raw_client raw;

	shmgc_close(heap);
	raw_attach(&raw, fd, SHMGC_ATTACH_READ_ONLY);
	CHECK_ERRNO(CALL(raw.fd, CLAIM_END, shmgc_ioc_claim_end, .id = id), ESTALE);
	CHECK_ERRNO(CALL(raw.fd, CLAIM_WAIT, shmgc_ioc_claim_wait, .id = id), ESTALE);
	CHECK_ERRNO(CALL(raw.fd, CLAIM_WATCH, shmgc_ioc_id, id), ESTALE);
	CHECK_ERRNO(CALL(raw.fd, CLAIM, shmgc_ioc_claim, .name = NAME), EINVAL);
	CHECK_ERRNO(CALL(raw.fd, CLAIM, shmgc_ioc_claim, 0, SHMGC_CLAIM_HELD, 1, NAME), EINVAL);
	CHECK(!ioctl(raw.fd, SHMGC_IOC_CLAIM, &own) && !own.flags);
	CHECK_ERRNO(CALL(raw.fd, CLAIM_END, shmgc_ioc_claim_end, own.id, SHMGC_CLAIM_HELD, 0),
		    EINVAL);

	/* A descriptor can outlast its claim, the client and this process's share of the heap. */
	CHECK(CALL(raw.fd, CLAIM_WATCH, shmgc_ioc_id, own.id) > 0);
	become(BOB);
	raw_detach(&raw);
	raw_attach(&raw, fd, SHMGC_ATTACH_READ_ONLY);
	while (!CALL(raw.fd, CLAIM, shmgc_ioc_claim, .permits = 1, .name = NAME))
		board->served++;
	CHECK_EQ(errno, EDQUOT);
}

static void withstand_a_hostile_reader(void)
{
	struct shmgc_claim_info info;
	pid_t holder;

	set_up();
	holder = spawn_holder(false);
	CHECK_EQ(shmgc_claim_next(heap, &(uint64_t){ 0 }, &info), 1);
	set_parameter("user_bytes", 128 * KIB);
	join(spawn(pass_bad_requests, &info.id));
	CHECK_OP(board->served, >, 100);
	CHECK_ERRNO(!acquire(0), ETIMEDOUT);
	kill_and_join(holder);
	shmgc_close(heap);
	await_no_heaps();
}

/* A worker counts only if it was neither dying before its flag was read nor replaced after. */
static bool is_surely_inside(int worker)
{
	int kills = board->doomed[worker];

	return kills % 2 == 0 && board->inside[worker] && board->doomed[worker] == kills;
}

static void contend(void *number)
{
	int self = (intptr_t)number;
	struct rng rng = rng_stream(getpid());

	for (;;) {
		shmgc_claim *claim = acquire(rng_below(&rng, 4) ? SHMGC_FOREVER :
								  shmgc_deadline_after(100000));
		long entered[WORKERS];
		uint32_t holders = 0;

		if (!claim) {
			CHECK_EQ(errno, ETIMEDOUT);
			continue;
		}
		board->reports += shmgc_claim_owner_died(claim);
		CHECK(permits > 1 || !board->half_done || shmgc_claim_owner_died(claim));
		board->half_done = true;
		board->inside[self] = 1;
		/* Those that were inside throughout were all inside at one moment. */
		for (int i = 0; i < WORKERS; i++) {
			long round = board->rounds[i];

			entered[i] = is_surely_inside(i) ? round : -1;
		}
		if (board->linger[self]) {
			board->linger[self] = 2;
			pause();
		}
		usleep(rng_below(&rng, 200));
		for (int i = 0; i < WORKERS; i++)
			holders += (permits == 1 && entered[i] >= 0) ||
				   (is_surely_inside(i) && entered[i] == board->rounds[i]);
		CHECK_OP(holders, <=, permits);
		board->inside[self] = 0;
		board->half_done = false;
		board->rounds[self]++;
		CHECK(!shmgc_claim_release(claim));
	}
}

static void survive_kills(void)
{
	uint64_t kills = repeats(20, 1000), deaths_inside = 0;
	struct rng rng = rng_stream(0);
	pid_t workers[WORKERS];

	set_up();
	for (intptr_t i = 0; i < WORKERS; i++)
		workers[i] = spawn(contend, (void *)i);
	for (uint64_t done = 0; done < kills; done++) {
		intptr_t victim = rng_below(&rng, WORKERS);
		long rounds = board->rounds[victim];

		/* Nobody starves, and a worker that has failed is noticed. */
		WAIT_UNTIL(board->rounds[victim] > rounds ||
			   waitpid(workers[victim], NULL, WNOHANG));
		/* Chance alone would mostly hit waiters. */
		board->linger[victim] = done % 2;
		WAIT_UNTIL(board->linger[victim] != 1 || waitpid(workers[victim], NULL, WNOHANG));
		usleep(rng_below(&rng, 1000));
		if (done % 3 == 0)
			stop_child(workers[victim]);
		board->doomed[victim]++;
		kill_and_join(workers[victim]);
		deaths_inside += board->inside[victim];
		board->inside[victim] = 0;
		board->linger[victim] = 0;
		board->rounds[victim]++;
		board->doomed[victim]++;
		workers[victim] = spawn(contend, (void *)victim);
	}
	for (int i = 0; i < WORKERS; i++) {
		board->doomed[i]++;
		kill_and_join(workers[i]);
	}
	note("%lu kills, %lu of them of a holder; %ld reports", kills, deaths_inside,
	     board->reports);
	CHECK_OP(board->reports, <=, kills + WORKERS);
	shmgc_close(heap);
	await_no_heaps();
}

static void survive_kills_as_a_semaphore(void)
{
	permits = 2;
	survive_kills();
}

static const struct test_case cases[] = {
	TEST(admit_as_many_as_there_are_permits),
	TEST(refuse_misuse),
	TEST(tell_of_a_death_once),
	TEST(keep_a_writers_death_for_a_writer),
	TEST(are_taken_from_an_evicted_client),
	TEST(stay_with_the_parent_of_a_fork),
	TEST(serve_in_order),
	TEST(pass_over_dead_and_stopped_waiters),
	TEST(keep_the_order_of_those_passed_over),
	TEST(wait_longer_for_a_slow_waiter),
	TEST(have_waits_that_can_be_ended),
	TEST(cost_nothing_when_unused),
	DAEMON_TEST(have_a_limit),
	MODULE_TEST(withstand_a_hostile_reader, "raw ioctls and other users"),
	TEST(survive_kills),
	TEST(survive_kills_as_a_semaphore),
};

TEST_MAIN(cases)
