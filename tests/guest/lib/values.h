/* SPDX-License-Identifier: MIT */
/* What the tests of values and containers share. */
#ifndef TEST_VALUES_H
#define TEST_VALUES_H

#include "test.h"

#define KEY(text) shmgc_key_string(text)
#define SECOND_NS 1000000000ULL

#define CHECK_MESSAGE(part) \
	(strstr(shmgc_error(), part) ? (void)0 : FAIL("the message lacks \"%s\"", part))

/*
 * Gives @expression, with @t in scope, from a section of its own. While it is
 * negative with EAGAIN, it is evaluated again in a new one.
 */
#define ALONE(heap, expression)                           \
	({                                                \
		long result_;                             \
		do {                                      \
			SHMGC_SCOPE(t, heap);             \
			CHECK(t);                         \
			result_ = (long)(expression);     \
		} while (result_ < 0 && errno == EAGAIN); \
		result_;                                  \
	})

/* Opens a section that has room for @bytes, so that it will not see EAGAIN. */
shmgc_thread *enter_with_room(shmgc_heap *heap, size_t bytes);

shmgc_handle parse(shmgc_heap *heap, const char *json);
/* A handle to the value, or -1 if that is NULL: for use with ALONE(). */
long hold_value(shmgc_thread *t, shmgc_value value);
int64_t int_value(shmgc_thread *t, shmgc_value value);

#define CHECK_JSON(heap, handle, flags, json) \
	check_json_at(__FILE__, __LINE__, heap, handle, flags, json)
void check_json_at(const char *file, int line, shmgc_heap *heap, shmgc_handle handle,
		   unsigned int flags, const char *json);

/* Puts entries with integer keys from 0 until the heap is full, and says how many fitted. */
int64_t fill_heap(shmgc_heap *heap, shmgc_handle map);

#define CREW_SIZE 3

/* Workers that loop for ever, and count each round in their own number of @rounds. */
struct crew {
	void (*work)(struct crew *crew, unsigned int worker);
	shmgc_heap *heap;
	shmgc_handle map;
	pid_t pids[CREW_SIZE];
	volatile uint64_t *rounds;
	uint64_t births;
	bool never_stopped;
};

/*
 * Starts the workers, and @count times kills and replaces one, or stops one
 * until the others have got on. It goes on until a kill has fallen in a section.
 * It calls @inspect each time, and kills all at the end.
 */
void harass(struct crew *crew, unsigned int count, void (*inspect)(struct crew *crew));

#endif /* TEST_VALUES_H */
