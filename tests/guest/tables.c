// SPDX-License-Identifier: MIT
/*
 * Maps, ordered maps and caches against a model, under processes that die and stop.
 *
 * Each worker has keys of its own, and makes a fixed sequence of steps on them: step n puts n under
 * key n modulo their number, or deletes that key. Now and then a run of steps is one batch. So the
 * worker's entries follow from how many steps it has made, and any snapshot must show each worker
 * after a number of steps that it had at some moment of the call, and not within a batch.
 */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "lib/values.h"

#define TABLE(handle) shmgc_handle_get(t, handle)
#define KEYS_MAX 3400
#define BATCH_MAX 200
#define NAME_SIZE 16

enum table_kind {
	MAP,
	SORTED,
	CACHE,
	SMALL_CACHE, /* which evicts, so that any key may be absent */
};

static struct plan {
	enum table_kind kind;
	int64_t keys, batch, period;
	uint64_t bound;
} plan;

static struct {
	int64_t begun[CREW_SIZE];
	uint64_t reader_rounds, private_snapshots;
} volatile *progress;

/* The keys' first eight bytes are alike, and their order is not that of the steps. */
static struct shmgc_key key_of(char name[NAME_SIZE], unsigned int worker, int64_t step)
{
	uint32_t place = step % plan.keys;

	memcpy(name, "a worker", 8);
	name[8] = mix64(place);
	name[9] = worker;
	memcpy(name + 10, &place, sizeof(place));
	return shmgc_key_bytes(name, 14);
}

static bool deletes(int64_t step)
{
	return mix64(step) % 8 == 0;
}

static bool is_within_batch(int64_t steps)
{
	return steps % plan.period > plan.period - plan.batch;
}

/* Makes the next step, or the batch that starts there. Making it twice does no harm. */
static int64_t take_steps(shmgc_heap *heap, shmgc_handle table, unsigned int worker, int64_t first)
{
	static struct shmgc_change changes[BATCH_MAX];
	static char names[BATCH_MAX][NAME_SIZE];
	int64_t count = is_within_batch(first + 1) ? plan.batch : 1;

	progress->begun[worker] = first + count;
	SHMGC_SCOPE(t, heap);
	for (int64_t i = 0; i < count; i++)
		changes[i] = (struct shmgc_change){
			.op = deletes(first + i) ? SHMGC_OP_DELETE : SHMGC_OP_PUT,
			.key = key_of(names[i], worker, first + i),
			.value = shmgc_int(t, first + i),
		};
	if (!shmgc_map_apply(t, TABLE(table), changes, count))
		return count;
	CHECK_EQ(errno, EAGAIN);
	return 0;
}

static void keep_stepping(struct crew *crew, unsigned int worker)
{
	for (;;)
		crew->rounds[worker] += take_steps(crew->heap, crew->map, worker,
						   crew->rounds[worker]);
}

/* What a snapshot has: each key's value, or -1. */
struct contents {
	int64_t values[CREW_SIZE][KEYS_MAX];
};

static void read_contents(shmgc_thread *t, shmgc_value snapshot, struct contents *contents)
{
	struct shmgc_key key, last = { 0 };
	uint64_t cursor = 0, bytes = 0;
	ssize_t count = 0;
	shmgc_value value;

	memset(contents, -1, sizeof(*contents));
	for (; shmgc_map_next(t, snapshot, &cursor, &key, &value) > 0; count++, last = key) {
		unsigned int worker = ((const char *)key.data)[9];
		int64_t step = int_value(t, value);
		struct shmgc_cache_entry entry;
		char name[NAME_SIZE];

		CHECK(!memcmp(key.data, key_of(name, worker, step).data, key.size));
		CHECK_EQ(contents->values[worker][step % plan.keys], -1);
		contents->values[worker][step % plan.keys] = step;
		if (plan.kind == SORTED && count)
			CHECK_OP(memcmp(last.data, key.data, key.size), <, 0);
		if (plan.kind == SMALL_CACHE) {
			CHECK_EQ(shmgc_cache_get(t, snapshot, key, &entry), value);
			bytes += entry.charge;
		} else if (count % 16 == 0) {
			CHECK_EQ(shmgc_map_get(t, snapshot, key), value);
		}
	}
	CHECK_EQ(shmgc_map_count(t, snapshot), count);
	CHECK_OP(bytes, <=, plan.bound);
}

static bool is_state_after(const int64_t *values, int64_t steps)
{
	for (int64_t step = steps - plan.keys; step < steps; step++) {
		int64_t value = values[(step + plan.keys) % plan.keys];

		if (value != (step < 0 || deletes(step) ? -1 : step) &&
		    (value != -1 || plan.kind != SMALL_CACHE))
			return false;
	}
	return !is_within_batch(steps);
}

static void check_worker(const int64_t *values, int64_t least, int64_t most)
{
	for (int64_t i = 0; i < plan.keys; i++)
		least = values[i] >= least ? values[i] + 1 : least;
	for (int64_t steps = least; steps <= most; steps++)
		if (is_state_after(values, steps))
			return;
	FAIL("a worker's entries are not those after any of %ld to %ld steps", least, most);
}

/* The snapshot is read twice, and workers go on meanwhile. Returns whether it was an object. */
static bool check_snapshot(struct crew *crew)
{
	static struct contents first, second;
	int64_t least[CREW_SIZE], most[CREW_SIZE];
	shmgc_handle snapshot;
	bool is_object;

	for (int worker = 0; worker < CREW_SIZE; worker++)
		least[worker] = crew->rounds[worker];
	snapshot = ALONE(crew->heap, hold_value(t, shmgc_map_snapshot(t, TABLE(crew->map))));
	for (int worker = 0; worker < CREW_SIZE; worker++)
		most[worker] = progress->begun[worker];
	is_object = ALONE(crew->heap, (read_contents(t, TABLE(snapshot), &first),
				       shmgc_is_object(TABLE(snapshot))));
	for (int worker = 0; worker < CREW_SIZE; worker++)
		check_worker(first.values[worker], least[worker], most[worker]);
	ALONE(crew->heap, (read_contents(t, TABLE(snapshot), &second), 0));
	CHECK(!memcmp(&first, &second, sizeof(first)));
	CHECK(!shmgc_drop(crew->heap, snapshot));
	return is_object || !least[0];
}

static void keep_reading(void *arg)
{
	struct crew *crew = arg;

	CHECK(!shmgc_make_read_only(crew->heap));
	for (;; progress->reader_rounds++) {
		progress->private_snapshots += !check_snapshot(crew);
		sleep_ms(2);
	}
}

static pid_t reader;

/* A writer's snapshot seals the lanes, so most rounds leave them to the read-only client. */
static void inspect(struct crew *crew)
{
	static unsigned int calls;

	if (!reader)
		reader = spawn(keep_reading, crew);
	while (!progress->private_snapshots) {
		CHECK_EQ(waitpid(reader, NULL, WNOHANG), 0);
		sleep_ms(2);
	}
	if (calls++ % 4 == 0)
		check_snapshot(crew);
}

static void check_accounts(shmgc_thread *t, shmgc_value cache)
{
	shmgc_value snapshot = shmgc_map_snapshot(t, cache);
	struct shmgc_cache_entry entry;
	struct shmgc_cache_stats stats;
	uint64_t cursor = 0, bytes = 0;
	struct shmgc_key key;

	while (shmgc_map_next(t, snapshot, &cursor, &key, NULL) > 0)
		bytes += shmgc_cache_get(t, snapshot, key, &entry) ? entry.charge : 0;
	CHECK(!shmgc_cache_get_stats(t, cache, &stats));
	CHECK_EQ(stats.bytes, bytes);
	CHECK_EQ(!!stats.evictions, plan.kind == SMALL_CACHE);
}

static shmgc_handle open_table(shmgc_heap *heap, enum table_kind kind, uint64_t bound)
{
	if (kind == MAP)
		return MUST(shmgc_map_open(heap, "table", SHMGC_CREATE));
	if (kind == SORTED)
		return MUST(shmgc_sorted_open(heap, "table", SHMGC_CREATE));
	return MUST(shmgc_cache_open(heap, "table", SHMGC_CREATE, bound, 0));
}

static void follow_plan(struct plan chosen)
{
	struct crew crew = { .work = keep_stepping,
			     .heap = new_heap(32 * MIB),
			     .never_stopped = on_daemon() };

	plan = chosen;
	reader = 0;
	progress = shared_memory(sizeof(*progress));
	crew.map = open_table(crew.heap, plan.kind, plan.bound);
	harass(&crew, repeats(on_daemon() ? 40 : 8, 2000), inspect);
	kill_and_join(reader);
	check_snapshot(&crew);
	if (plan.kind >= CACHE)
		ALONE(crew.heap, (check_accounts(t, TABLE(crew.map)), 0));
	note("%lu steps, and %lu of %lu read-only snapshots were of open lanes", crew.rounds[0],
	     progress->private_snapshots, progress->reader_rounds);
	shmgc_close(crew.heap);
}

/* With few keys and batches, which meet and are announced; then with enough for the most lanes. */
static void follow_plans(enum table_kind kind)
{
	follow_plan((struct plan){ kind, 250, 100, 900, GIB });
	if (on_daemon() || soaking())
		follow_plan((struct plan){ kind, KEYS_MAX, BATCH_MAX, 20000, GIB });
}

static void maps_agree_with_a_model(void)
{
	follow_plans(MAP);
}

static void ordered_maps_agree_with_a_model(void)
{
	follow_plans(SORTED);
}

static void caches_agree_with_a_model(void)
{
	follow_plans(CACHE);
	follow_plan((struct plan){ SMALL_CACHE, 400, 100, 2000, 64 * KIB });
}

#define LARGE_BATCH 3000

struct race {
	shmgc_heap *heap;
	shmgc_handle table;
	volatile uint64_t *counts; /* of the small updates and of the large */
};

static void keep_incrementing(void *arg)
{
	struct race *race = arg;

	for (;; race->counts[0]++)
		CHECK(!ALONE(race->heap, shmgc_map_incr(t, TABLE(race->table), KEY("n"), 1, NULL)));
}

/* Each batch sees what the last one left, whoever has made that. */
static int count_in_batch(shmgc_thread *t, shmgc_value table, int64_t done)
{
	static struct shmgc_change changes[LARGE_BATCH];

	for (int i = 0; i < LARGE_BATCH; i++)
		changes[i] = (struct shmgc_change){ SHMGC_OP_INCR, shmgc_key_int(i), .delta = 1 };
	if (shmgc_map_apply(t, table, changes, LARGE_BATCH))
		return -1;
	for (int i = 0; i < LARGE_BATCH; i++) {
		CHECK_EQ(changes[i].previous ? int_value(t, changes[i].previous) : 0, done);
		CHECK_EQ(int_value(t, changes[i].value), done + 1);
	}
	return 0;
}

static void keep_batching(void *arg)
{
	struct race *race = arg;

	for (;; race->counts[1]++)
		CHECK(!ALONE(race->heap, count_in_batch(t, TABLE(race->table), race->counts[1])));
}

static struct race new_race(enum table_kind kind, uint64_t bound)
{
	shmgc_heap *heap = new_heap(64 * MIB);

	return (struct race){ heap, open_table(heap, kind, bound), shared_memory(16) };
}

enum stage {
	ANNOUNCED,
	PROPOSED,
	DECIDED
};

/*
 * Of the last large batch. This looks at the format: a table's first word is what it has now, and
 * an announcement's second and third are its outcome and a helper's proposal.
 */
static enum stage stage_of(const struct race *race)
{
	SHMGC_SCOPE(t, race->heap);
	void **current = shmgc_load((void **)TABLE(race->table));

	if (!shmgc_is(current, shmgc_type_find(race->heap, "shmgc.announcement", 1)) ||
	    shmgc_length(current) != LARGE_BATCH || shmgc_load(&current[1]))
		return DECIDED;
	return shmgc_load(&current[2]) ? PROPOSED : ANNOUNCED;
}

/* Stops both writers at a time when the large one has announced a batch. */
static void stop_at_announcement(const struct race *race, pid_t large, pid_t small)
{
	for (;;) {
		usleep(500);
		stop_child(large);
		stop_child(small);
		if (stage_of(race) == ANNOUNCED)
			return;
		CHECK(!kill(large, SIGCONT) && !kill(small, SIGCONT));
	}
}

/* How many batches have taken place, by all their keys. */
static int64_t batches_made(const struct race *race)
{
	SHMGC_SCOPE(t, race->heap);
	shmgc_value count = shmgc_map_get(t, TABLE(race->table), shmgc_key_int(0));

	for (int i = 1; i < LARGE_BATCH; i++)
		CHECK_EQ(shmgc_map_get(t, TABLE(race->table), shmgc_key_int(i)), count);
	return count ? int_value(t, count) : 0;
}

static void write_other_key(const struct race *race)
{
	CHECK(!shmgc_map_write(race->heap, race->table, KEY("other"), "", 0));
}

static void others_finish_an_announced_batch(void)
{
	for (enum table_kind kind = MAP; kind <= CACHE; kind++) {
		struct race race = new_race(kind, GIB);
		pid_t small = spawn(keep_incrementing, &race), large = spawn(keep_batching, &race);
		uint64_t done;

		stop_at_announcement(&race, large, small);
		done = race.counts[1];
		CHECK(!kill(small, SIGCONT));
		write_other_key(&race);
		CHECK_EQ(batches_made(&race), done + 1);
		CHECK(!kill(large, SIGCONT));
		WAIT_UNTIL(race.counts[1] > done + 1 || waitpid(large, NULL, WNOHANG));
		kill_and_join(large);
		kill_and_join(small);
		shmgc_close(race.heap);
	}
}

/* Leaves a batch announced, with its maker stopped and no other writer. */
static pid_t announce_batch(struct race *race, void (*maker)(void *race))
{
	pid_t small = spawn(keep_incrementing, race), large = spawn(maker, race);

	stop_at_announcement(race, large, small);
	kill_and_join(small);
	return large;
}

/* A successor that finds a batch missing makes it again, so it must not arrive afterwards. */
static void a_dead_writers_batch_is_called_off(void)
{
	for (enum table_kind kind = MAP; kind <= CACHE; kind++) {
		struct race race = new_race(kind, GIB);

		kill_and_join(announce_batch(&race, keep_batching));
		CHECK_EQ(batches_made(&race), race.counts[1]);
		write_other_key(&race);
		CHECK_EQ(batches_made(&race), race.counts[1]);
		shmgc_close(race.heap);
	}
}

static uint64_t announced_client(const struct race *race)
{
	SHMGC_SCOPE(t, race->heap);
	char *announcement = shmgc_load((void **)TABLE(race->table));
	shmgc_type type = shmgc_type_by_id(race->heap, shmgc_type_id_of(announcement));

	return *(uint64_t *)(announcement + MUST(shmgc_type_field(type, "client"))->offset);
}

/* After a reboot, the maker's id would be another client's. */
static void an_image_forgets_who_announced_a_batch(void)
{
	struct race race = new_race(MAP, 0);
	int fd = memfd_create("image", MFD_CLOEXEC);

	kill_and_join(announce_batch(&race, keep_batching));
	CHECK(!shmgc_save_fd(race.heap, fd, NULL) && !lseek(fd, 0, SEEK_SET));
	CHECK(announced_client(&race));
	race.heap = MUST(shmgc_restore_fd(fd, NULL, SHMGC_UNNAMED, NULL));
	race.table = open_table(race.heap, MAP, 0);
	CHECK_EQ(announced_client(&race), 0);
	write_other_key(&race);
	CHECK_EQ(batches_made(&race), race.counts[1]);
}

static pid_t *lingerer;

static int linger(void *unused)
{
	(void)unused;
	return pause();
}

/* Another process keeps its address space, and so its client, as a reader of /proc may. */
static void keep_batching_in_shared_space(void *arg)
{
	static char stack[64 * KIB] __attribute__((aligned(16)));
	struct race *race = arg;

	*lingerer = clone(linger, stack + sizeof(stack), CLONE_VM | CLONE_PARENT | SIGCHLD, NULL);
	keep_batching(race);
}

static bool any_section_is_open(shmgc_heap *heap)
{
	struct shmgc_client_info info;

	for (uint64_t cursor = 0; shmgc_client_next(heap, &cursor, &info) > 0;)
		if (info.sections)
			return true;
	return false;
}

static void a_maker_is_dead_though_its_client_lingers(void)
{
	struct race race = new_race(MAP, 0);

	lingerer = shared_memory(sizeof(*lingerer));
	kill_and_join(announce_batch(&race, keep_batching_in_shared_space));
	CHECK_EQ(stats_of(race.heap).clients, 2);
	/* The daemon learns of a thread's end a moment later. */
	if (on_daemon())
		WAIT_UNTIL(!any_section_is_open(race.heap));
	write_other_key(&race);
	CHECK_EQ(batches_made(&race), race.counts[1]);
	kill_and_join(*lingerer);
}

static void write_when_traced(void *race)
{
	CHECK(!ptrace(PTRACE_TRACEME, 0, NULL, NULL) && !raise(SIGSTOP));
	write_other_key(race);
	raise(SIGSTOP);
}

/* To the next start or end of a system call. */
static void run_to_syscall(pid_t pid)
{
	int status;

	CHECK(!ptrace(PTRACE_SYSCALL, pid, NULL, NULL));
	CHECK(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
}

/* The helper is held at each point of asking whether the maker is alive, while the maker dies. */
static void a_slow_helper_does_not_contradict_a_read(void)
{
	bool decided = false;

	for (int steps = 0; !decided; steps++) {
		struct race race = new_race(MAP, 0);
		pid_t maker = announce_batch(&race, keep_batching),
		      helper = spawn(write_when_traced, &race);
		int64_t found;

		CHECK_EQ(waitpid(helper, NULL, 0), helper);
		while (stage_of(&race) == ANNOUNCED)
			run_to_syscall(helper);
		for (int i = 0; i < steps && stage_of(&race) == PROPOSED; i++)
			run_to_syscall(helper);
		decided = stage_of(&race) == DECIDED;
		kill_and_join(maker);
		found = batches_made(&race);
		CHECK_EQ(found, race.counts[1] + decided);
		if (!decided) {
			CHECK(!ptrace(PTRACE_CONT, helper, NULL, NULL));
			CHECK_EQ(waitpid(helper, NULL, 0), helper);
		}
		CHECK_EQ(batches_made(&race), found);
		CHECK(steps || !decided);
		kill_and_join(helper);
		shmgc_close(race.heap);
	}
}

/* The other writer never rests, and no cycle makes it: each attempt on its own is overtaken. */
static void a_put_that_evicts_much_is_not_starved(void)
{
	static const char value[200 * KIB];
	struct race race = new_race(CACHE, 256 * KIB);
	pid_t small = spawn(keep_incrementing, &race);
	int rounds = 0;

	WAIT_UNTIL(race.counts[0]);
	while (rounds++ < 2 || !shmgc_type_find(race.heap, "shmgc.announcement", 1)) {
		CHECK(!ALONE(race.heap, shmgc_map_clear(t, TABLE(race.table))));
		CHECK(!ALONE(race.heap, count_in_batch(t, TABLE(race.table), 0)));
		CHECK(!shmgc_map_write(race.heap, race.table, KEY("big"), value, sizeof(value)));
		CHECK_EQ(shmgc_map_read(race.heap, race.table, KEY("big"), NULL, 0), sizeof(value));
	}
	kill_and_join(small);
}

static void increment_all(shmgc_heap *heap, shmgc_handle table, int keys)
{
	for (int key = 0; key < keys; key++)
		CHECK(!ALONE(heap, shmgc_map_incr(t, TABLE(table), shmgc_key_int(key), 1, NULL)));
}

static void increments_leave_the_table_word_alone(void)
{
	for (enum table_kind kind = MAP; kind <= CACHE; kind++) {
		shmgc_heap *heap = new_heap(64 * MIB);
		shmgc_handle table = open_table(heap, kind, GIB), before;

		increment_all(heap, table, 1000);
		increment_all(heap, table, 1000);
		before = ALONE(heap, hold_value(t, *(shmgc_value *)TABLE(table)));
		increment_all(heap, table, 1000);
		SHMGC_SCOPE(t, heap);
		CHECK_EQ(*(void **)TABLE(table), TABLE(before));
		CHECK_EQ(int_value(t, shmgc_map_get(t, TABLE(table), shmgc_key_int(7))), 3);
	}
}

static int lengthen_chain(shmgc_thread *t, shmgc_handle chain)
{
	shmgc_value link = shmgc_handle_get(t, chain);

	link = shmgc_list(t, &link, 1);
	return link ? shmgc_handle_set(t, chain, link) : -1;
}

/* The deletion has to join the most lanes that a heap with the smallest reserve can have. */
static void sealed_lanes_are_joined_in_a_full_heap(void)
{
	for (enum table_kind kind = MAP; kind <= CACHE; kind++) {
		shmgc_heap *heap = new_heap(kind == SORTED ? 12 * MIB : 2 * MIB);
		shmgc_handle table = open_table(heap, kind, GIB), chain = parse(heap, "null");
		int keys = kind == SORTED ? 120000 : 4200;

		increment_all(heap, table, keys);
		CHECK_EQ(ALONE(heap, shmgc_map_count(t, TABLE(table))), keys);
		increment_all(heap, table, 4200);
		CHECK_EQ(ALONE(heap, shmgc_map_count(t, TABLE(table))), keys);
		while (!ALONE(heap, lengthen_chain(t, chain)))
			;
		CHECK(!ALONE(heap, shmgc_map_delete(t, TABLE(table), shmgc_key_int(1))));
		CHECK_EQ(ALONE(heap, shmgc_map_count(t, TABLE(table))), keys - 1);
		shmgc_close(heap);
	}
}

struct holder {
	shmgc_heap *heap;
	shmgc_handle table;
	volatile int *stage;
};

static void await_stage(struct holder *holder, int stage)
{
	*holder->stage = stage - 1;
	WAIT_UNTIL(*holder->stage == stage);
}

static void hold_private_snapshot(void *arg)
{
	struct holder *holder = arg;
	shmgc_heap *heap = holder->heap;
	struct shmgc_ticket ticket;
	shmgc_handle first, second;

	CHECK(!shmgc_make_read_only(heap));
	first = ALONE(heap, hold_value(t, shmgc_map_snapshot(t, TABLE(holder->table))));
	second = ALONE(heap, hold_value(t, TABLE(first)));
	CHECK_ERRNO(ALONE(heap, shmgc_ticket_issue(t, TABLE(first), 0, 0, &ticket)), EROFS);
	CHECK(!shmgc_drop(heap, first));
	await_stage(holder, 2);
	{
		SHMGC_SCOPE(t, heap);
		shmgc_value snapshot = TABLE(second);

		/* As an object would, it lasts until the section ends. */
		CHECK(!shmgc_handle_set(t, second, NULL));
		CHECK_EQ(shmgc_map_count(t, snapshot), 1000);
		for (int key = 0; key < 1000; key++)
			CHECK_EQ(int_value(t, shmgc_map_get(t, snapshot, shmgc_key_int(key))), 2);
	}
	await_stage(holder, 4);
}

static void a_readers_snapshot_lasts_as_long_as_it_is_held(void)
{
	shmgc_heap *heap = new_heap(16 * MIB);
	struct holder holder = { heap, open_table(heap, MAP, 0), shared_memory(sizeof(int)) };
	pid_t pid;

	increment_all(heap, holder.table, 1000);
	increment_all(heap, holder.table, 1000);
	pid = spawn(hold_private_snapshot, &holder);
	WAIT_UNTIL(*holder.stage == 1 || waitpid(pid, NULL, WNOHANG));
	increment_all(heap, holder.table, 1000);
	CHECK(!ALONE(heap, shmgc_map_clear(t, TABLE(holder.table))));
	collect_verified(heap, SHMGC_COLLECT_SHUFFLE);
	CHECK_OP(live_bytes(heap), >, 32 * KIB);
	*holder.stage = 2;
	WAIT_UNTIL(*holder.stage == 3 || waitpid(pid, NULL, WNOHANG));
	CHECK_OP(live_bytes(heap), <, 128);
	*holder.stage = 4;
	join(pid);
}

static const struct test_case cases[] = {
	TEST(maps_agree_with_a_model),
	TEST(ordered_maps_agree_with_a_model),
	TEST(caches_agree_with_a_model),
	TEST(others_finish_an_announced_batch),
	TEST(a_dead_writers_batch_is_called_off),
	TEST(an_image_forgets_who_announced_a_batch),
	TEST(a_maker_is_dead_though_its_client_lingers),
	TEST(a_slow_helper_does_not_contradict_a_read),
	TEST(a_put_that_evicts_much_is_not_starved),
	TEST(increments_leave_the_table_word_alone),
	TEST(sealed_lanes_are_joined_in_a_full_heap),
	TEST(a_readers_snapshot_lasts_as_long_as_it_is_held),
};

TEST_MAIN(cases)
