// SPDX-License-Identifier: MIT
/*
 * The calls that are under way. Each keeps a client, a channel or a watch from being released. In a
 * child of fork() the other threads are gone, so their calls have to be ended for them.
 */
#include "module.h"

#include <pthread.h>

struct record {
	void *object;
	call_ending *end;
	pthread_t thread;
	unsigned long generation;
};

unsigned long fork_generation;

/* Oldest first. A new thread of a child may have the id of one that is gone. */
static struct record *records;
static size_t count, capacity;

int call_begin(void *object, call_ending *end)
{
	if (count == capacity) {
		size_t wanted = 2 * capacity + 16;
		struct record *larger = PyMem_Realloc(records, wanted * sizeof(*records));

		if (!larger) {
			PyErr_NoMemory();
			return -1;
		}
		records = larger;
		capacity = wanted;
	}
	records[count++] = (struct record){ object, end, pthread_self(), fork_generation };
	return 0;
}

static void end_record(size_t index)
{
	struct record record = records[index];

	for (count--; index < count; index++)
		records[index] = records[index + 1];
	record.end(record.object);
}

static bool is_own(const struct record *record)
{
	return pthread_equal(record->thread, pthread_self());
}

void call_end(void *object)
{
	size_t index = count - 1;

	while (records[index].object != object || !is_own(&records[index]))
		index--;
	end_record(index);
}

void call_end_orphans(void)
{
	size_t index = 0;

	while (index < count) {
		if (records[index].generation == fork_generation || is_own(&records[index])) {
			index++;
			continue;
		}
		end_record(index);
		index = 0; /* it may have let other threads in */
	}
}

static void count_fork(void)
{
	fork_generation++;
}

int call_init(void)
{
	if (!pthread_atfork(NULL, NULL, count_fork))
		return 0;
	PyErr_NoMemory();
	return -1;
}
