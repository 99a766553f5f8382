// SPDX-License-Identifier: MIT
/*
 * Processes increment random ones of 10,000 counters: in a map, in an array under one robust mutex,
 * or in an array with atomic additions. "patient" is shmgc with a pause goal of 20 ms. The checksum
 * is 1 if no increment was lost.
 *
 * usage: counter shmgc|patient|mutex|atomic PROCESSES MILLISECONDS
 */
#include <pthread.h>

#include "team.h"

#define COUNTERS 10000

struct array {
	pthread_mutex_t lock;
	long counts[COUNTERS];
};

static struct array *array;

static shmgc_handle map;

static void map_step(uint64_t *random)
{
	struct shmgc_key key = shmgc_key_int(random_below(random, COUNTERS));

	IN_SECTION(shmgc_map_incr(t, shmgc_handle_value(t, map), key, 1, NULL));
}

static void mutex_step(uint64_t *random)
{
	long *count = &array->counts[random_below(random, COUNTERS)];

	pthread_mutex_lock(&array->lock);
	++*count;
	pthread_mutex_unlock(&array->lock);
}

static void atomic_step(uint64_t *random)
{
	__atomic_fetch_add(&array->counts[random_below(random, COUNTERS)], 1, __ATOMIC_SEQ_CST);
}

static void array_open(void)
{
	pthread_mutexattr_t robust;

	array = shared_memory(sizeof(*array));
	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&array->lock, &robust);
}

static long count_of(long counter)
{
	int64_t count = 0;

	if (array)
		return array->counts[counter];
	IN_SECTION(
		shmgc_map_incr(t, shmgc_handle_value(t, map), shmgc_key_int(counter), 0, &count));
	return count;
}

int main(int argc, char **argv)
{
	long processes = argument(argc, argv, 2, 1), total = 0;
	const char *name = argc > 1 ? argv[1] : "";

	if (!strcmp(name, "shmgc") || !strcmp(name, "patient")) {
		heap_open(256 * MIB);
		if (strcmp(name, "shmgc"))
			require(!shmgc_set_options(heap, SHMGC_SET_PAUSE_GOAL,
						   &SHMGC_OPTIONS(.pause_goal_us = 20000)));
		map = shmgc_map_open(heap, "counters", SHMGC_CREATE);
		require(map);
		team_start(processes, map_step);
	} else if (!strcmp(name, "mutex") || !strcmp(name, "atomic")) {
		array_open();
		team_start(processes, strcmp(name, "mutex") ? atomic_step : mutex_step);
	} else {
		die("usage: counter shmgc|patient|mutex|atomic PROCESSES MILLISECONDS");
	}
	figure("incr_ns", 1e9 / team_rate(argument(argc, argv, 3, 1000)));
	team_stop();
	if (map) {
		figure("bytes_each", (double)heap_stats().allocated_bytes / team_steps());
		heap_report();
	}
	for (long i = 0; i < COUNTERS; i++)
		total += count_of(i);
	figure("checksum", total == team_steps());
	return 0;
}
