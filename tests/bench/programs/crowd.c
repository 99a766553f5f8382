// SPDX-License-Identifier: MIT
/*
 * Processes that overwrite 100 keys of one map with 16,000 bytes each, in a heap of 64 MiB,
 * beside others that read it in sections of 50 ms. A failed write is an error.
 *
 * usage: crowd WRITERS SECONDS [READERS]
 */
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <shmgc.h>

#include "bench.h"

#define KEYS 100
#define SECTION_NS 50e6

struct shared {
	atomic_long ready;
	atomic_long writes;
	atomic_bool stop;
};

static struct shared *shared;

static shmgc_heap *heap;
static shmgc_handle map;

static void write_values(uint64_t seed)
{
	static const char value[16000];

	while (!shared->stop) {
		if (shmgc_map_write(heap, map, shmgc_key_int(random_below(&seed, KEYS)), value,
				    sizeof(value)))
			die(shmgc_error());
		shared->writes++;
	}
}

static void read_values(uint64_t seed)
{
	while (!shared->stop) {
		SHMGC_SCOPE(t, heap);

		if (!t)
			die(shmgc_error());
		for (double end = now_ns() + SECTION_NS; now_ns() < end;)
			shmgc_map_get(t, shmgc_handle_get(t, map),
				      shmgc_key_int(random_below(&seed, KEYS)));
	}
}

/* All start together, when the pipe is closed. */
static void start_members(long writers, long readers)
{
	int start[2];
	char byte;

	if (pipe(start))
		die("cannot make a pipe");
	for (long i = 0; i < writers + readers; i++) {
		pid_t pid = fork();

		if (pid < 0)
			die("cannot fork");
		if (pid)
			continue;
		close(start[1]);
		shared->ready++;
		if (!read(start[0], &byte, 1))
			(i < writers ? write_values : read_values)(i);
		_exit(0);
	}
	while (shared->ready < writers + readers)
		usleep(1000);
	close(start[1]);
}

int main(int argc, char **argv)
{
	long writers = argument(argc, argv, 1, 128), readers = argument(argc, argv, 3, 0),
	     ended = 0;
	double length = argument(argc, argv, 2, 10) * 1e9, start;
	struct shmgc_heap_stats stats;
	uint64_t peak = 0;
	int status;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	heap = shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = 64 * MIB));
	map = shmgc_map_open(heap, "map", SHMGC_CREATE);
	if (shared == MAP_FAILED || !map)
		die(shmgc_error());

	start_members(writers, readers);
	for (start = now_ns(); now_ns() - start < length; usleep(10000)) {
		shmgc_get_stats(heap, &stats);
		peak = stats.committed_bytes > peak ? stats.committed_bytes : peak;
	}
	figure("writes_per_s", shared->writes * 1e9 / (now_ns() - start));
	shared->stop = true;
	while (wait(&status) > 0)
		ended += !status;

	shmgc_get_stats(heap, &stats);
	figure("cycles", stats.cycles);
	figure("abandoned", stats.abandoned_stops);
	figure("longest_ms", stats.pause_max_ns / 1e6);
	figure("peak_mib", (double)peak / MIB);
	figure("checksum", ended);
	return 0;
}
