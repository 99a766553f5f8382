/* SPDX-License-Identifier: MIT */
/*
 * The harness of the guest tests.
 *
 *	static const struct test_case cases[] = { TEST(one), TEST_WITHIN(two, 90) };
 *	TEST_MAIN(cases)
 *
 * Each case runs in a process group of its own, which is killed afterwards, and
 * the module's parameters are then put back. Arguments are patterns that pick
 * cases. SHMGC_SEED sets the seed, and SHMGC_SOAK=1 asks for the long form.
 *
 * On shmgcd, the cases that are declared with MODULE_TEST() are neither run nor counted. A
 * DAEMON_TEST() is the part of such a case that shmgcd can pass, and the module does not repeat it.
 */
#ifndef TEST_H
#define TEST_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <shmgc.h>

#include "../../../userlib/src/base/libc.h"

#ifndef __GLIBC__
#include <sys/syscall.h>

#define close_range(first, last, flags) syscall(SYS_close_range, first, last, flags)
#define closefrom(first) close_range(first, ~0U, 0)
#endif

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define KIB (1ULL << 10)
#define MIB (1ULL << 20)
#define GIB (1ULL << 30)

/* Cases: runner.c */

struct test_case {
	const char *name;
	void (*run)(void);
	unsigned int seconds; /* twenty times as many in a soak */
	const char *needs; /* what only the module has, or NULL */
	bool only_on_daemon;
};

#define TEST_WITHIN(function, limit)                                 \
	{                                                            \
		.name = #function, .run = function, .seconds = limit \
	}
#define TEST(function) TEST_WITHIN(function, 60)
#define MODULE_TEST_WITHIN(function, limit, what)                                   \
	{                                                                           \
		.name = #function, .run = function, .seconds = limit, .needs = what \
	}
#define MODULE_TEST(function, what) MODULE_TEST_WITHIN(function, 60, what)
#define DAEMON_TEST(function)                                                             \
	{                                                                                 \
		.name = #function, .run = function, .seconds = 60, .only_on_daemon = true \
	}
/* For cases that have no long form of their own: a soak runs them all @rounds times. */
#define TEST_MAIN_REPEATED(cases, rounds)                                           \
	int main(int argc, char **argv)                                             \
	{                                                                           \
		test_main(cases, ARRAY_SIZE(cases), scaled(1, rounds), argc, argv); \
	}
#define TEST_MAIN(cases) TEST_MAIN_REPEATED(cases, 1)

/* Defines a function that runs before the constructors of the libraries, libshmgc's included. */
#ifdef __GLIBC__
#define BEFORE_LIBRARIES(name)                                                                     \
	static void name(void);                                                                    \
	static void (*name##_entry)(void) __attribute__((section(".preinit_array"), used)) = name; \
	static void name(void)
#else
#define BEFORE_LIBRARIES(name) static __attribute__((constructor(101))) void name(void)
#endif

_Noreturn void test_main(const struct test_case *cases, size_t count, size_t rounds, int argc,
			 char **argv);

/* Checks: check.c. A failed one ends its process with status 1. */

void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fail_at(const char *file, int line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))

/* Compares two integers or pointers as signed 64-bit numbers: CHECK_OP(size, <, MIB). */
#define CHECK_OP(left, op, right)                                                                 \
	do {                                                                                      \
		long long left_ = (long long)(left), right_ = (long long)(right);                 \
		if (!(left_ op right_))                                                           \
			FAIL("%s %s %s is false: %lld, %lld", #left, #op, #right, left_, right_); \
	} while (0)
#define CHECK_EQ(left, right) CHECK_OP(left, ==, right)

/* CHECK_ERRNO(!shmgc_new(t, type), EROFS): the condition holds, and has set errno. */
#define CHECK_ERRNO(failed, error)      \
	do {                            \
		errno = 0;              \
		CHECK(failed);          \
		CHECK_EQ(errno, error); \
	} while (0)

/* Gives a value that must not be 0 or NULL. */
#define MUST(value)                                \
	({                                         \
		__auto_type value_ = (value);      \
		if (!value_)                       \
			FAIL("%s failed", #value); \
		value_;                            \
	})

/* Polls until the condition holds. The case's time limit ends a wait in vain. */
#define WAIT_UNTIL(condition)        \
	do {                         \
		while (!(condition)) \
			sleep_ms(2); \
	} while (0)

/* Whether shmgcd serves the heaps. */
bool on_daemon(void);
bool soaking(void);
/* @brief in an ordinary run, and @soak in the long form. */
uint64_t scaled(uint64_t brief, uint64_t soak);
/* The same for repetitions. The debug kernel is so slow that its soak has a twentieth. */
uint64_t repeats(uint64_t brief, uint64_t soak);
uint64_t now_ns(void);
void sleep_ms(unsigned int ms);

/* Random numbers: random.c */

struct rng {
	uint64_t state;
};

/* SHMGC_SEED; without it 1, or in a soak a new one for each run. */
uint64_t test_seed(void);
/* A generator that depends only on the seed and on @stream. */
struct rng rng_stream(uint64_t stream);
uint64_t rng_next(struct rng *rng);
uint64_t rng_below(struct rng *rng, uint64_t bound);
/* Scrambles a number, one to one. */
uint64_t mix64(uint64_t value);

/* Worker processes: process.c */

/* Runs @work in a child, which exits with 0 when that returns. */
pid_t spawn(void (*work)(void *arg), void *arg);
/* Returns a child that has entered a section and then stopped. */
pid_t spawn_stopped_in_section(shmgc_heap *heap);
/* Returns a child that has entered a section, and wakes up in it every millisecond. */
pid_t spawn_running_in_section(shmgc_heap *heap);
/* Waits for a child, which must exit with 0. */
void join(pid_t pid);
/* Waits for a child, which must die of @signal. */
void join_killed(pid_t pid, int signal);
/* Sends SIGKILL to a child, which must not have ended before, and waits for it. */
void kill_and_join(pid_t pid);
/* Sends SIGSTOP to a child, and waits until it has stopped. */
void stop_child(pid_t pid);
/* Runs @work in a child, and puts the file's contents back however that ends. */
void restoring(const char *path, void (*work)(void *arg));
/* Zeroed memory that children share. */
void *shared_memory(size_t size);

/* The module's files: sysfs.c */

/* The number in a file under /sys/kernel/shmgc, as in sysfs_read("messages/%s", name). */
uint64_t sysfs_read(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* A whole file, with a NUL after it. The caller frees it. */
char *read_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
void write_text(const char *path, const char *text);
/* The caller frees the text. */
char *read_parameter(const char *name);
void set_parameter(const char *name, uint64_t value);
/* Notes the parameters, and puts back those that have changed since. */
void save_parameters(void);
void restore_parameters(void);

/* Heaps: heap.c */

/* An unnamed heap. */
shmgc_heap *new_heap(uint64_t max_size);
/* Gives the case names of its own, which die with it. */
void use_private_names(void);
struct shmgc_heap_stats stats_of(shmgc_heap *heap);
/* Runs a cycle with SHMGC_COLLECT_* @flags and the verifier, which must find nothing. */
void collect_verified(shmgc_heap *heap, unsigned int flags);
/* The live bytes after a full cycle. */
uint64_t live_bytes(shmgc_heap *heap);

typedef bool section_step(shmgc_thread *t, void *arg);

/*
 * Runs @step in a section, and again in a new one while it returns false with
 * EAGAIN. Returns what it returned last, with its errno.
 */
bool in_section(shmgc_heap *heap, section_step step, void *arg);

/*
 * Makes an object, with @length elements if the type has an array. After EAGAIN it
 * leaves the section and enters again, so the caller's other pointers are then stale.
 */
void *new_retrying(shmgc_thread *t, shmgc_type type, size_t length);

/* A type that is an array of bytes. */
shmgc_type bytes_type(shmgc_heap *heap);
/* Allocates and drops @bytes in objects of @object_size, headers included, in short sections. */
void make_garbage(shmgc_heap *heap, uint64_t bytes, size_t object_size);

#endif /* TEST_H */
