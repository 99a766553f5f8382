// SPDX-License-Identifier: MIT
/* A client that writes nonsense to all it has mapped, and passes nonsense to every ioctl. */
#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "lib/loops.h"
#include "lib/raw.h"
#include "lib/system.h"

#define HEAP_SIZE (2 * MIB)
#define PAGE_WORDS 512
#define ARG_WORDS 64
#define SCRATCH_SIZE (64 * KIB)
#define PASSES 6
#define GAP 4 /* an area is taken to end after this many missing steps */

struct command {
	int fd;
	unsigned int number;
};

static struct raw_client client;
static struct shmgc_heap_info info;
static struct command commands[256];
static size_t nr_commands;
static void *scratch;
static struct rng rng;
static uint32_t endpoint;
static sigjmp_buf missing_page;
static volatile sig_atomic_t scribbling;

struct job {
	uint64_t round;
	int fd;
	bool read_only;
	uint64_t words, calls, accepted;
	uint64_t overlaps; /* passes during which a cycle ended */
};

static struct job *job;

static uint64_t heap_address(void)
{
	uint64_t offset = 8 * rng_below(&rng, rng_below(&rng, 2) ? 8 * KIB : HEAP_SIZE / 8);

	return rng_below(&rng, 4) ? info.base + offset : info.base + info.span - offset;
}

/* Random bytes alone would be turned away by the first check. */
static uint64_t plausible_word(void)
{
	uint64_t bit = 1ULL << rng_below(&rng, 64);

	switch (rng_below(&rng, 8)) {
	case 0:
		return rng_next(&rng);
	case 1:
		return rng_below(&rng, 2) ? bit : bit - 1;
	case 2:
		return SHMGC_HEADER(1 + rng_below(&rng, 4),
				    rng_below(&rng, 2) * rng_below(&rng, bit));
	case 3:
		return rng_below(&rng, 8) | rng_below(&rng, 4) << 32;
	case 4:
		return rng_below(&rng, 8);
	default:
		return heap_address();
	}
}

static void skip_page(int signal)
{
	if (!scribbling)
		FAIL("signal %d did not come from scribbling", signal);
	siglongjmp(missing_page, 1);
}

/* With @stride 1 every word becomes random; otherwise about one in that many becomes plausible. */
static bool scribble_page(uint64_t address, unsigned int stride)
{
	volatile uint64_t *words = (uint64_t *)address;

	if (sigsetjmp(missing_page, 0))
		return false;
	(void)words[0];
	for (size_t i = rng_below(&rng, stride); i < PAGE_WORDS; i += stride, job->words++)
		words[i] = stride == 1 ? rng_next(&rng) : plausible_word();
	return true;
}

/* Memory is committed from the two ends of an area, in units of @step. */
static void scribble_area(uint64_t start, uint64_t size, uint64_t step, unsigned int stride)
{
	uint64_t steps = (size + step - 1) / step;

	for (int from_end = 0; from_end < 2; from_end++) {
		for (uint64_t i = 0, missing = 0; i < steps && missing < GAP; i++) {
			uint64_t at = start + (from_end ? steps - 1 - i : i) * step, done = 0;

			while (done < step && scribble_page(at + done, stride))
				done += PAGE_WORDS * sizeof(uint64_t);
			missing = done ? 0 : missing + 1;
		}
	}
}

static void scribble(unsigned int stride)
{
	const struct shmgc_client_layout *layout = &client.layout;
	uint64_t cards = info.base + info.span, page = PAGE_WORDS * sizeof(uint64_t);
	const uint64_t tables[] = {
		cards,
		cards + (info.span >> SHMGC_CARD_SHIFT),
		layout->roots,
		layout->slots,
		layout->dirty,
		layout->handles,
		layout->control + layout->control_size,
	};

	scribbling = true;
	if (!job->read_only)
		scribble_area(info.base, info.span, info.region_size, stride);
	/* The tables are small, and would be missed at a wide stride. */
	for (size_t i = 0; i + 1 < ARRAY_SIZE(tables); i++) {
		if (!job->read_only || tables[i] >= layout->control)
			scribble_area(tables[i], tables[i + 1] - tables[i], page,
				      job->read_only && stride > 7 ? 7 : stride);
	}
	scribbling = false;
}

/* Finds every command that the descriptor knows, without running any. */
static void find_commands(int fd)
{
	for (unsigned int direction = 1; direction < 4; direction++) {
		for (unsigned int nr = 0; nr < 256; nr++) {
			unsigned int number = _IOC(direction, SHMGC_IOC_MAGIC, nr, 8);

			if (ioctl(fd, number, NULL) < 0 && errno == ENOTTY)
				continue;
			CHECK_OP(nr_commands, <, ARRAY_SIZE(commands));
			commands[nr_commands++] = (struct command){ fd, number & ~IOCSIZE_MASK };
		}
	}
}

/* The calls on locks start with a claim's id, which chance would not find. */
static uint64_t claim_lock(void)
{
	struct shmgc_ioc_claim claim = { .permits = 2, .name = { 'a' + rng_below(&rng, 4) } };

	return ioctl(client.fd, SHMGC_IOC_CLAIM, &claim) ? 0 : claim.id;
}

/* A random call may claim more room than there is. It then meets a page that it cannot write. */
static void *map_scratch(void)
{
	void *memory = mmap(NULL, 2 * SCRATCH_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED && !mprotect(memory, SCRATCH_SIZE, PROT_READ | PROT_WRITE));
	return memory;
}

static void call_at_random(void)
{
	const struct command *command = &commands[rng_below(&rng, nr_commands)];
	unsigned int size = rng_below(&rng, 4) ? ARG_WORDS * 8 : rng_below(&rng, ARG_WORDS * 8);
	uint64_t arg[ARG_WORDS] = {};
	int result;

	for (uint64_t changes = rng_below(&rng, 4); changes; changes--) {
		uint64_t *word = &arg[rng_below(&rng, 1 << rng_below(&rng, 7))];

		*word = rng_below(&rng, 8) ? plausible_word() : (uintptr_t)scratch;
	}
	/* The calls on channels start with an endpoint. */
	if (!rng_below(&rng, 3))
		arg[0] = arg[0] << 32 | endpoint;
	else if (!rng_below(&rng, 4))
		arg[0] = claim_lock();
	for (size_t i = 0; job->calls % 16 == 0 && i < ARG_WORDS; i++)
		arg[i] = rng_next(&rng);

	result = ioctl(command->fd, command->number | size << _IOC_SIZESHIFT, arg);
	if (result > 0)
		CHECK(!close(result));
	job->calls++;
	job->accepted += result >= 0;
}

static void interrupt(int signal __attribute__((unused)))
{
}

/* It has no rights but those of its descriptor, and names that it makes end with it. */
static void confine(void)
{
	struct sigaction skip = { .sa_handler = skip_page, .sa_flags = SA_NODEFER };

	CHECK(!unshare(CLONE_NEWIPC));
	become(BOB);
	CHECK(!sigaction(SIGBUS, &skip, NULL) && !sigaction(SIGSEGV, &skip, NULL));
	CHECK(!sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL));
}

/* Signals end the calls that would wait for ever. */
static void make_random_calls(void)
{
	struct itimerval often = { { .tv_usec = 20000 }, { .tv_usec = 20000 } };

	CHECK(!setitimer(ITIMER_REAL, &often, NULL));
	for (int i = 0; i < 100; i++)
		call_at_random();
	CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){}, NULL));
}

/* If the slot claims a section, a cycle can run only during a sleep that is long enough. */
static struct shmgc_heap_stats raw_stats(void)
{
	struct shmgc_heap_stats stats;

	CHECK(!ioctl(job->fd, SHMGC_IOC_STATS, &stats));
	return stats;
}

static void await_cycle_or_damage(void)
{
	struct shmgc_heap_stats before = raw_stats(), now;
	unsigned int ms = 10;

	do {
		sleep_ms(ms);
		ms *= 2;
		now = raw_stats();
	} while (now.cycles == before.cycles && !now.damage.cause);
}

static void misbehave(void *heap)
{
	static const unsigned int strides[PASSES] = { 100003, 10007, 1009, 101, 11 };

	shmgc_close(heap);
	scratch = map_scratch();
	rng = rng_stream(job->round);
	CHECK(!ioctl(job->fd, SHMGC_IOC_INFO, &info));
	raw_attach(&client, job->fd,
		   (job->read_only ? SHMGC_ATTACH_READ_ONLY : 0) |
			   (job->round % 4 == 3 ? SHMGC_ATTACH_CHECK : 0));
	CHECK(!CALL(client.fd, HANDLES, shmgc_ioc_handles, .count = 1024));
	CHECK(!CALL(client.fd, ROOT_OPEN, shmgc_ioc_root, .name = "loops"));
	endpoint = CALL(client.fd, CHANNEL_OPEN, shmgc_channel_info, .name = "channel");
	CHECK_OP((int)endpoint, >=, 0);
	confine();
	find_commands(open(SHMGC_DEVICE, O_RDWR));
	find_commands(job->fd);
	find_commands(client.fd);
	CHECK_OP(nr_commands, >, 30);

	/* The first damage that a cycle finds is the last, so most rounds start gently. */
	for (int pass = 0; pass < PASSES; pass++) {
		uint64_t cycles;

		make_random_calls();
		cycles = raw_stats().cycles;
		scribble(job->round % 4 && pass < PASSES - 1 ? strides[pass] : 1);
		job->overlaps += raw_stats().cycles > cycles;
		if (pass % 3)
			client.slot->state = 0;
		await_cycle_or_damage();
	}
}

static void run_round(shmgc_heap *heap, uint64_t round)
{
	pid_t cycler = cycler_start(heap);

	shmgc_channel_close(MUST(shmgc_channel_open(heap, "channel", SHMGC_CREATE, 0)));
	job->round = round;
	job->fd = shmgc_export_fd(heap, job->read_only ? SHMGC_READ_ONLY : 0);
	join(spawn(misbehave, heap));
	close(job->fd);
	kill_and_join(cycler);
	/* What it has sent would stay alive. */
	shmgc_channel_unlink(heap, "channel");
}

static void run_rounds(bool read_only)
{
	struct loops *loops = loops_open(new_heap(HEAP_SIZE));
	uint64_t live = loops_verify(loops), flagged = 0, rounds = repeats(4, 400);
	struct worker *worker = worker_start(loops);

	set_parameter("bytes_per_collector", 65536);
	set_parameter("user_bytes", 4 * MIB);
	/* A random ticket may ask to keep its heap for an hour. */
	set_parameter("ticket_linger_max_ms", 0);
	job = shared_memory(sizeof(*job));
	job->read_only = read_only;
	/* Its slot can claim any section, which is the one harm that it can do. */
	worker->may_be_held_up = read_only;
	for (uint64_t i = 0; i < rounds || !job->overlaps; i++) {
		shmgc_heap *heap = read_only ? loops->heap : new_heap(HEAP_SIZE);
		/* Extra rounds repeat the first ones. Some later ones map far more, and are slow. */
		uint64_t round = i % rounds;

		if (!read_only)
			loops_churn(loops_open(heap), 256 * KIB);
		/* As its owner, a writer gets to change settings, evict and reset too. */
		if (!read_only && round % 4 == 3)
			CHECK(!shmgc_set_options(heap, SHMGC_SET_UID, &SHMGC_OPTIONS(.uid = BOB)));
		run_round(heap, round);
		flagged += !!stats_of(heap).damage.cause;
		if (!read_only)
			shmgc_close(heap);
		worker_await_step(worker);
		loops_verify(loops);
	}
	worker_finish(worker);
	note("%lu words, %lu passes during cycles, %lu of %lu calls succeeded, %lu heaps flagged",
	     job->words, job->overlaps, job->accepted, job->calls, flagged);
	CHECK(job->words && job->accepted && job->accepted < job->calls);
	CHECK_EQ(!flagged, read_only);
	CHECK_EQ(loops_verify(loops), live);
	shmgc_close(loops->heap);
	await_no_heaps();
}

static void writer_harms_only_its_heap(void)
{
	run_rounds(false);
}

static void read_only_client_harms_nothing(void)
{
	run_rounds(true);
}

static const struct test_case cases[] = {
	TEST(writer_harms_only_its_heap),
	TEST(read_only_client_harms_nothing),
};

TEST_MAIN(cases)
