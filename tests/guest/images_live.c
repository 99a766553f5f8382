// SPDX-License-Identifier: MIT
/*
 * Images of heaps whose writers are running, and savers and restorers that are killed or stopped.
 *
 * At the end of each section a graph's writer compares the graph with its model, and stores a
 * digest of it in the heap. An image is of one moment if all its graphs match their digests.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../userlib/examples/wordindex/index.h"
#include "lib/model.h"
#include "lib/system.h"

#define WRITERS 3
#define BUDGET (96 * KIB)
#define SEEN_MAX (1 << 17)
#define SEGMENTS 4
#define FILES 8 /* in each segment */

struct ledger {
	uint64_t total; /* of the steps */
	uint64_t steps[WRITERS];
	uint64_t digests[WRITERS];
};

static shmgc_heap *heap;
static pid_t writers[WRITERS];
static uint64_t *progress; /* shared; each writer's count of its sections */
static char *directory;

static void *get_root(shmgc_thread *t, const char *name)
{
	shmgc_root *root = MUST(shmgc_root_open(shmgc_thread_heap(t), name, 0));
	void *ref = shmgc_root_get(t, root);

	shmgc_root_close(root);
	return ref;
}

/* The objects in the order of their discovery, and a hash table of their numbers. */
struct discovery {
	const uint64_t *objects[SEEN_MAX];
	uint32_t numbers[2 * SEEN_MAX];
	uint32_t count;
};

/* An object stands for its number, so the digest covers sharing and cycles, and no address. */
static uint64_t discover(struct discovery *seen, uint64_t ref)
{
	size_t at = mix64(ref) % ARRAY_SIZE(seen->numbers);

	if (!shmgc_is_object((void *)ref))
		return ref;
	while (seen->numbers[at] && seen->objects[seen->numbers[at] - 1] != (uint64_t *)ref)
		at = (at + 1) % ARRAY_SIZE(seen->numbers);
	if (!seen->numbers[at]) {
		CHECK_OP(seen->count, <, SEEN_MAX);
		seen->objects[seen->count++] = (uint64_t *)ref;
		seen->numbers[at] = seen->count;
	}
	return 2 * seen->numbers[at];
}

/* @graph needs only its types and its board. Adds the objects to *@count. */
static uint64_t digest(struct graph *graph, shmgc_thread *t, unsigned int number, uint64_t *count)
{
	struct discovery *seen = MUST(calloc(1, sizeof(*seen)));
	char name[32];
	uint64_t sum;

	snprintf(name, sizeof(name), "graph %u", number);
	sum = mix64(discover(seen, (uint64_t)get_root(t, name)));
	for (unsigned int anchor = ANCHOR_BOARD; anchor < ANCHORS; anchor++)
		sum = mix64(sum + discover(seen, *model_board_slot(graph, t, number, anchor)));
	for (uint32_t i = 0; i < seen->count; i++) {
		const uint64_t *object = seen->objects[i];
		struct node node = {};
		size_t bytes;

		while (!shmgc_is(object, graph->types[node.shape]))
			CHECK_OP(++node.shape, <, SHAPES);
		bytes = graph->types[node.shape]->size +
			shmgc_length(object) * graph->types[node.shape]->element_size;
		sum = mix64(sum + bytes * SHAPES + node.shape);
		for (size_t word = 0; word < (bytes + 7) / 8; word++)
			sum = mix64(sum + (model_is_ref(&node, word) ?
						   discover(seen, object[word]) :
						   object[word]));
	}
	*count += seen->count;
	free(seen);
	return sum;
}

static void write_graph(void *arg)
{
	unsigned int number = (uintptr_t)arg;
	struct graph *graph = graph_open(heap, number, BUDGET);
	uint64_t count = 0;

	for (;; __atomic_fetch_add(&progress[number], 1, __ATOMIC_RELAXED)) {
		SHMGC_SCOPE(t, heap);
		struct ledger *ledger = get_root(MUST(t), "ledger");

		__atomic_fetch_add(&ledger->total, 1, __ATOMIC_RELAXED);
		graph_step(graph);
		graph_compare(graph);
		ledger->digests[number] = digest(graph, t, number, &count);
		ledger->steps[number]++;
	}
}

/* Waits until each writer has finished @sections more. */
static void await_writers(uint64_t sections)
{
	for (int i = 0; i < WRITERS; i++) {
		uint64_t before = __atomic_load_n(&progress[i], __ATOMIC_RELAXED);

		WAIT_UNTIL(__atomic_load_n(&progress[i], __ATOMIC_RELAXED) >= before + sections);
	}
}

static void start_writers(void (*work)(void *number))
{
	progress = shared_memory(WRITERS * sizeof(*progress));
	for (uintptr_t i = 0; i < WRITERS; i++)
		writers[i] = spawn(work, (void *)i);
	await_writers(SEGMENTS);
}

static void end_writers(void)
{
	for (int i = 0; i < WRITERS; i++)
		kill_and_join(writers[i]);
	shmgc_close(heap);
}

static void start_graphs(void)
{
	shmgc_thread *t;
	shmgc_type type;

	heap = MUST(shmgc_open(NULL, SHMGC_CREATE,
			       &SHMGC_OPTIONS(.max_size = 12 * MIB, .patience_ms = 60000)));
	type = bytes_type(heap);
	t = MUST(shmgc_enter(heap));
	CHECK(!shmgc_root_set(t, MUST(shmgc_root_open(heap, "ledger", SHMGC_CREATE)),
			      new_retrying(t, type, sizeof(struct ledger))));
	shmgc_leave(t);
	start_writers(write_graph);
}

/* Closes @copy, and returns the number of its graphs' objects. */
static uint64_t check_graphs(shmgc_heap *copy)
{
	struct graph graph = { .heap = copy, .board = MUST(shmgc_root_open(copy, "board", 0)) };
	uint64_t count = 0, steps = 0;
	struct ledger *ledger;
	shmgc_thread *t;

	collect_verified(copy, SHMGC_COLLECT_YOUNG);
	model_define_types(&graph);
	t = MUST(shmgc_enter(copy));
	ledger = get_root(t, "ledger");
	for (int i = 0; i < WRITERS; i++) {
		CHECK_EQ(digest(&graph, t, i, &count), ledger->digests[i]);
		steps += ledger->steps[i];
	}
	CHECK_EQ(steps, ledger->total);
	shmgc_leave(t);
	shmgc_close(copy);
	return count;
}

static shmgc_heap *restore(const char *path)
{
	return MUST(shmgc_restore(path, NULL, SHMGC_UNNAMED, NULL));
}

static void enter_directory(void)
{
	directory = MUST(strdup("/dev/shm/images-XXXXXX"));
	CHECK(mkdtemp(directory) && !chdir(directory));
}

static void live_graphs_are_of_one_moment(void)
{
	uint64_t objects = 0;

	enter_directory();
	start_graphs();
	for (uint64_t i = 0; i < repeats(on_daemon() ? 40 : 6, 1000); i++) {
		await_writers(3);
		CHECK(!shmgc_save(heap, "graphs", NULL));
		objects += check_graphs(restore("graphs"));
	}
	note("%lu objects compared; %llu cycles", objects, stats_of(heap).cycles);
	CHECK_OP(objects, >, 0);
	end_writers();
	CHECK(!unlink("graphs") && !rmdir(directory));
}

static void save_for_ever(void *arg __attribute__((unused)))
{
	for (;;)
		CHECK(!shmgc_save(heap, "graphs", NULL));
}

static void restore_for_ever(void *arg __attribute__((unused)))
{
	for (;;) {
		shmgc_close(MUST(shmgc_restore("graphs", "restored", 0, NULL)));
		CHECK(!shmgc_unlink("restored"));
	}
}

/* A saver that is killed between linking and renaming its file leaves a whole one. */
static void remove_images(void)
{
	CHECK(!system("rm graphs && rm -f graphs.new-*") && !rmdir(directory));
}

static void live_savers_and_restorers_are_stopped_and_killed(void)
{
	struct rng rng = rng_stream(GRAPH_NUMBERS);
	uint64_t began, span;
	shmgc_heap *restored;

	use_private_names();
	enter_directory();
	start_graphs();
	began = now_ns();
	CHECK(!shmgc_save(heap, "graphs", NULL));
	check_graphs(restore("graphs"));
	span = now_ns() - began;

	for (uint64_t i = 0; i < repeats(on_daemon() ? 60 : 10, 2000); i++) {
		pid_t victim = spawn(i % 2 ? restore_for_ever : save_for_ever, NULL);

		usleep(rng_below(&rng, span / 1000 + 1));
		if (i % 4 < 2) {
			stop_child(victim);
			await_writers(2);
		}
		kill_and_join(victim);
		await_writers(1);
		restored = shmgc_open("restored", 0, NULL);
		CHECK(restored ? !shmgc_unlink("restored") : errno == ENOENT);
		check_graphs(restored ?: restore("graphs"));
	}
	end_writers();
	remove_images();
	await_no_heaps();
}

static void capture_for_ever(void *arg __attribute__((unused)))
{
	for (;;)
		shmgc_capture_free(MUST(shmgc_capture_take(heap, 0)));
}

static void read_through_a_standstill(void *is_done)
{
	CHECK(!shmgc_make_read_only(heap));
	while (!__atomic_load_n((bool *)is_done, __ATOMIC_RELAXED)) {
		shmgc_leave(MUST(shmgc_try_enter(heap)));
		__atomic_fetch_add(progress, 1, __ATOMIC_RELAXED);
	}
}

static bool writers_are_held(void)
{
	shmgc_thread *t = shmgc_try_enter(heap);

	if (t)
		shmgc_leave(t);
	return !t;
}

/* A writer that stays in its section draws the standstill out, so that there is time to look at it. */
static void live_readers_go_on(void)
{
	bool *is_done = shared_memory(sizeof(*is_done));
	pid_t holdout, saver, reader;
	uint64_t before;

	heap = MUST(shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.patience_ms = 600000)));
	progress = shared_memory(sizeof(*progress));
	reader = spawn(read_through_a_standstill, is_done);
	WAIT_UNTIL(__atomic_load_n(progress, __ATOMIC_RELAXED));
	holdout = spawn_running_in_section(heap);
	saver = spawn(capture_for_ever, NULL);
	do {
		WAIT_UNTIL(writers_are_held());
		before = __atomic_load_n(progress, __ATOMIC_RELAXED);
		sleep_ms(5);
	} while (__atomic_load_n(progress, __ATOMIC_RELAXED) == before || !writers_are_held());
	kill_and_join(saver);
	WAIT_UNTIL(!writers_are_held());
	kill_and_join(holdout);
	__atomic_store_n(is_done, true, __ATOMIC_RELAXED);
	join(reader);
}

static void live_writers_do_not_wait_for_a_stopped_one(void)
{
	pid_t stopped, saver;

	heap = MUST(shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.patience_ms = 600000)));
	stopped = spawn_stopped_in_section(heap);
	saver = spawn(capture_for_ever, NULL);
	WAIT_UNTIL(stats_of(heap).straggler.client);
	/* The saver may have been about to try once more. */
	for (int held = 0, was_held = 0, i = 0; i < 500; i++, sleep_ms(2)) {
		bool is_held = writers_are_held();

		held += is_held && !was_held;
		was_held = is_held;
		CHECK_OP(held, <=, 1);
	}
	kill_and_join(saver);
	kill_and_join(stopped);
}

#define WIDE_WORDS (4 * MIB / sizeof(uint64_t))

/* Raises the first word and then the last, which is copied later, and never leaves. */
static void wake_and_count(void *longest_us)
{
	struct rng rng = rng_stream(0);
	uint64_t *wide = get_root(MUST(shmgc_enter(heap)), "wide");

	for (uint64_t count = 1;; count++) {
		__atomic_store_n(&wide[0], count, __ATOMIC_RELEASE);
		__atomic_store_n(&wide[WIDE_WORDS - 1], count, __ATOMIC_RELEASE);
		usleep(rng_below(&rng, (uintptr_t)longest_us));
	}
}

static void live_a_sleeper_that_wakes_tears_no_copy(void)
{
	struct shmgc_image_report report;
	shmgc_thread *t;
	pid_t sleeper;

	heap = MUST(shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.patience_ms = 1)));
	t = MUST(shmgc_enter(heap));
	CHECK(!shmgc_root_set(t, MUST(shmgc_root_open(heap, "wide", SHMGC_CREATE)),
			      new_retrying(t, bytes_type(heap), WIDE_WORDS * sizeof(uint64_t))));
	shmgc_leave(t);
	CHECK(!shmgc_save(heap, "/dev/null", &SHMGC_IMAGE_OPTIONS(.report = &report)));
	sleeper = spawn(wake_and_count, (void *)(2000 + 3 * report.standstill_ns / 1000));

	for (uint64_t taken = 0; taken < repeats(10, 1000);) {
		shmgc_capture *capture = shmgc_capture_take(heap, 0);
		const uint64_t *wide;

		if (!capture) {
			CHECK_EQ(errno, EBUSY);
			continue;
		}
		wide = MUST(shmgc_capture_object(capture, shmgc_capture_next(capture, NULL)->ref));
		CHECK_OP(wide[WIDE_WORDS - 1], <=, wide[0]);
		taken += wide[0] > 0;
		shmgc_capture_free(capture);
	}
	kill_and_join(sleeper);
}

static struct index words;
static char *paths[SEGMENTS * FILES];

/* File number n, from 1, has the word "wK" for each K up to 200 that divides it or exceeds 100. */
static void write_files(void)
{
	for (int number = 1; number <= SEGMENTS * FILES; number++) {
		FILE *file;

		CHECK(asprintf(&paths[number - 1], "file-%d", number) > 0);
		file = MUST(fopen(paths[number - 1], "w"));
		for (int k = 1; k <= 200; k++) {
			if (k > 100 || !(number % k))
				fprintf(file, "w%d ", k);
		}
		CHECK(!fclose(file));
	}
}

static void write_index(void *number)
{
	for (uint64_t i = 0;; i++) {
		index_build_segment(&words, i % SEGMENTS, paths + i % SEGMENTS * FILES, FILES);
		__atomic_fetch_add(&progress[(uintptr_t)number], 1, __ATOMIC_RELAXED);
	}
}

static void check_index(shmgc_heap *copy)
{
	struct index index = {
		.heap = copy,
		.table = MUST(shmgc_root_open(copy, "table", 0)),
		.term_type = MUST(shmgc_type_find(copy, "term", 0)),
		.segment_type = MUST(shmgc_type_find(copy, "segment", 0)),
	};
	char word[16];

	collect_verified(copy, 0);
	for (int k = 1; k <= 200; k++) {
		snprintf(word, sizeof(word), "w%d", k);
		CHECK_EQ(index_count_files(&index, word), SEGMENTS * FILES / (k > 100 ? 1 : k));
	}
	shmgc_close(copy);
}

static void reload(const char *parameters)
{
	int fd = open(MUST(getenv("SHMGC_MODULE")), O_RDONLY);

	WAIT_UNTIL(!syscall(SYS_delete_module, "shmgc", O_NONBLOCK));
	CHECK(!syscall(SYS_finit_module, fd, parameters, 0) && !close(fd));
	CHECK(!chmod(SHMGC_DEVICE, 0666));
}

static void reload_at_another_address(void)
{
	struct shmgc_heap_info info;
	shmgc_heap *copy;

	enter_directory();
	write_files();
	index_create(&words, SEGMENTS);
	heap = words.heap;
	start_writers(write_index);
	CHECK(!shmgc_save(heap, "index", NULL));
	end_writers();
	start_graphs();
	await_writers(20);
	CHECK(!shmgc_save(heap, "graphs", NULL));
	end_writers();

	reload("arena_base=0x200000000000");
	copy = restore("graphs");
	CHECK(!shmgc_get_info(copy, &info));
	CHECK_EQ(info.base >> 44, 2);
	CHECK_OP(check_graphs(copy), >, 0);
	check_index(restore("index"));
	reload("");
	CHECK(!system("rm index file-*"));
	remove_images();
}

static const struct test_case cases[] = {
	TEST_WITHIN(live_graphs_are_of_one_moment, 120),
	TEST_WITHIN(live_savers_and_restorers_are_stopped_and_killed, 120),
	TEST(live_readers_go_on),
	MODULE_TEST(live_writers_do_not_wait_for_a_stopped_one, "a view of the scheduler"),
	MODULE_TEST(live_a_sleeper_that_wakes_tears_no_copy, "a view of the scheduler"),
	MODULE_TEST_WITHIN(reload_at_another_address, 120, "a module to unload"),
};

TEST_MAIN(cases)
