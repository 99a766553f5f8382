// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "values.h"

#define ROUNDS_WHILE_STOPPED 50

shmgc_thread *enter_with_room(shmgc_heap *heap, size_t bytes)
{
	CHECK(!shmgc_reserve(heap, bytes));
	return MUST(shmgc_enter(heap));
}

shmgc_handle parse(shmgc_heap *heap, const char *json)
{
	return MUST(shmgc_json_parse(heap, json, strlen(json), NULL));
}

long hold_value(shmgc_thread *t, shmgc_value value)
{
	return value ? (long)MUST(shmgc_hold(t, value)) : -1;
}

int64_t int_value(shmgc_thread *t, shmgc_value value)
{
	int64_t number;

	CHECK(!shmgc_as_int(t, value, &number));
	return number;
}

void check_json_at(const char *file, int line, shmgc_heap *heap, shmgc_handle handle,
		   unsigned int flags, const char *json)
{
	char *text = shmgc_json_format(heap, handle, flags);

	if (!text || strcmp(text, json))
		fail_at(file, line, "got %.200s instead of %.200s", text ?: "an error", json);
	free(text);
}

int64_t fill_heap(shmgc_heap *heap, shmgc_handle map)
{
	static const char data[1000];
	int64_t count = 0;

	while (!shmgc_map_write(heap, map, shmgc_key_int(count), data, sizeof(data)))
		count++;
	CHECK_EQ(errno, ENOMEM);
	return count;
}

struct birth {
	struct crew *crew;
	unsigned int worker;
};

static void live(void *arg)
{
	struct birth *birth = arg;

	birth->crew->work(birth->crew, birth->worker);
}

static void start_worker(struct crew *crew, unsigned int worker)
{
	crew->births++;
	crew->pids[worker] = spawn(live, &(struct birth){ crew, worker });
}

static void await_rounds(struct crew *crew, unsigned int worker, uint64_t count)
{
	uint64_t goal = crew->rounds[worker] + count;

	while (crew->rounds[worker] < goal) {
		CHECK_EQ(waitpid(crew->pids[worker], NULL, WNOHANG), 0);
		sleep_ms(1);
	}
}

static void stop_for_a_while(struct crew *crew, unsigned int worker)
{
	int status;

	CHECK(!kill(crew->pids[worker], SIGSTOP));
	CHECK_EQ(waitpid(crew->pids[worker], &status, WUNTRACED), crew->pids[worker]);
	CHECK(WIFSTOPPED(status));
	collect_verified(crew->heap, SHMGC_COLLECT_SHUFFLE);
	for (unsigned int other = 0; other < CREW_SIZE; other++)
		if (other != worker)
			await_rounds(crew, other, ROUNDS_WHILE_STOPPED);
	CHECK(!kill(crew->pids[worker], SIGCONT));
}

void harass(struct crew *crew, unsigned int count, void (*inspect)(struct crew *crew))
{
	struct rng rng = rng_stream(0);
	unsigned int kills = CREW_SIZE;

	crew->rounds = shared_memory(CREW_SIZE * sizeof(*crew->rounds));
	for (unsigned int worker = 0; worker < CREW_SIZE; worker++)
		start_worker(crew, worker);
	for (unsigned int i = 0; i < count || !stats_of(crew->heap).deaths_in_section; i++) {
		unsigned int worker = rng_below(&rng, CREW_SIZE);

		await_rounds(crew, worker, 1);
		usleep(rng_below(&rng, 3000));
		if (i % 4 == 3 && !crew->never_stopped) {
			stop_for_a_while(crew, worker);
		} else {
			kill_and_join(crew->pids[worker]);
			start_worker(crew, worker);
			kills++;
		}
		inspect(crew);
	}
	for (unsigned int worker = 0; worker < CREW_SIZE; worker++)
		kill_and_join(crew->pids[worker]);
	inspect(crew);
	collect_verified(crew->heap, 0);
	note("%llu of %u kills fell in a section", stats_of(crew->heap).deaths_in_section, kills);
}
