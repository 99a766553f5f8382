/* SPDX-License-Identifier: MIT */
/* What the subcommands share. A failure ends the process, and the kernel cleans up after it. */
#ifndef SHMGC_CLI_H
#define SHMGC_CLI_H

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <shmgc.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define NS_PER_SECOND 1000000000ULL

/* Scripts depend on these numbers; shmgc(1) lists them. */
enum status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_NOT_FOUND = 3,
	STATUS_EXISTS = 4,
	STATUS_DENIED = 5,
	STATUS_FULL = 6,
	STATUS_DAMAGED = 7,
	STATUS_BAD_DATA = 8,
	STATUS_NO_MODULE = 9,
	STATUS_TIMED_OUT = 10,
	/* Only from run, which otherwise ends as its command does. */
	STATUS_RUN_FAILED = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NO_COMMAND = 127,
};

/* The command line. */
struct request {
	char **operands;
	int operand_count;
	bool json, by_id, all, names, progress, pretty, lossy, ascii, allow_nan, lines, young,
		compact;
	bool thorough;
	const char *root;
	const char *at, *prefix;
	enum shmgc_value_kind key_kind; /* 0 if it was not given */
	uint64_t ttl_ns;
	bool keep_ttl;
	char **parameters; /* for shmgcd */
	size_t parameter_count;
	uint64_t count; /* 0 for no limit */
	uint64_t interval_ns;
	uint64_t timeout_ns;
	struct shmgc_options settings;
	unsigned int settings_mask; /* SHMGC_SET_* */
	unsigned int policy_mask; /* the bits of settings.policy that were given */
};

struct command {
	const char *name;
	enum status (*run)(const struct request *request);
	const char *operands;
	int min_operands, max_operands;
	const char *options; /* their long names, with a space after each */
	const char *summary;
};

/* arguments.c */
void parse_arguments(const struct command *command, int argc, char **argv, struct request *request);
uint64_t parse_number(const char *text, const char *what);

/* fail.c */
/* The status for an error of the library, and for one of a system call on a file. */
enum status status_of(int error);
enum status status_of_file(int error);
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void die(enum status status, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Ends with the library's last error. */
_Noreturn void die_library(void);
/* Returns @pointer, the result of an allocation, unless that failed. */
void *allocated(void *pointer);
void die_on_heap_faults(void);
void flush_output(void);
/* As SHMGC_SCOPE(), but die() leaves it too: a user's slip must not count as a death in one. */
#define SECTION(t, heap) \
	shmgc_thread *const t __attribute__((cleanup(end_section))) = begin_section(heap)
shmgc_thread *begin_section(shmgc_heap *heap);
void end_section(shmgc_thread *const *t);

/* Returns a library call's result, unless that is negative. */
static inline long checked(long result)
{
	if (result < 0)
		die_library();
	return result;
}

/* Returns a library call's result, unless that is NULL. */
static inline void *nonnull(void *result)
{
	if (!result)
		die_library();
	return result;
}

static inline bool is_table(enum shmgc_value_kind kind)
{
	return kind == SHMGC_VALUE_MAP || kind == SHMGC_VALUE_SORTED_MAP ||
	       kind == SHMGC_VALUE_WEAK_MAP || kind == SHMGC_VALUE_CACHE;
}

/* survey.c */
struct sample {
	struct shmgc_heap_info info;
	bool readable; /* or else the rest is zero */
	struct shmgc_heap_stats stats;
	uint64_t pauses[SHMGC_PAUSE_BUCKETS]; /* of all kinds */
};

struct survey {
	struct sample *heaps;
	size_t count;
};

/* The first gives NULL where the second ends the process. */
shmgc_heap *try_open_heap(const struct request *request, int operand, unsigned int flags);
shmgc_heap *open_heap(const struct request *request, int operand, unsigned int flags);
void take_sample(shmgc_heap *heap, struct sample *sample);
/* Samples the heaps that the operands name, or else all. The caller frees the array. */
struct survey take_survey(const struct request *request);
const char *heap_state(const struct sample *sample);

/* caches.c */
struct cache_sample {
	const struct sample *heap;
	char root[SHMGC_NAME_SIZE];
	struct shmgc_cache_stats stats;
};

struct cache_survey {
	struct cache_sample *caches;
	size_t count;
};

/* Adds the caches in a heap's roots. The caller frees the array. */
void sample_caches(const struct sample *sample, struct cache_survey *survey);

/* data.c */
/* Prints a value as JSON, and drops its handle. */
void print_value(const struct request *request, shmgc_heap *heap, shmgc_handle value);

/* field.c */
/* The first copies a field out of the heap, in a section. The second prints and frees the copy. */
struct shmgc_place copy_field(struct shmgc_place place);
void print_field(const struct request *request, struct shmgc_place place);

/* image.c */
/* An unnamed heap that has only this root, as it is at one moment, or NULL. */
shmgc_heap *copy_root(shmgc_heap *heap, const char *root);

/* stat.c */
enum statistic_unit {
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_NS
};

struct statistic {
	const char *key;
	size_t offset;
	enum statistic_unit unit;
	const char *metric; /* a counter if it ends in _total; NULL for none */
	const char *help;
};

extern const struct statistic statistics[]; /* ends with a NULL key */
uint64_t statistic_value(const struct statistic *statistic, const struct sample *sample);
void report_sample(const struct sample *sample);
void report_damage(const struct shmgc_damage *damage);

enum status run_create(const struct request *request);
enum status run_del(const struct request *request);
enum status run_doctor(const struct request *request);
enum status run_evict(const struct request *request);
enum status run_gc(const struct request *request);
enum status run_get(const struct request *request);
enum status run_incr(const struct request *request);
enum status run_keys(const struct request *request);
enum status run_load(const struct request *request);
enum status run_ls(const struct request *request);
enum status run_metrics(const struct request *request);
enum status run_put(const struct request *request);
enum status run_reset(const struct request *request);
enum status run_restore(const struct request *request);
enum status run_rm(const struct request *request);
enum status run_roots(const struct request *request);
enum status run_run(const struct request *request);
enum status run_save(const struct request *request);
enum status run_set(const struct request *request);
enum status run_stat(const struct request *request);
enum status run_top(const struct request *request);
enum status run_verify(const struct request *request);
enum status run_watch(const struct request *request);
enum status run_who(const struct request *request);
enum status run_why(const struct request *request);

#endif /* SHMGC_CLI_H */
