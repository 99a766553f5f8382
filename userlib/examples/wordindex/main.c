// SPDX-License-Identifier: MIT
/*
 * Counts the files under DIRECTORY that contain each WORD, as 'grep -rlw' does.
 * Writer processes build an index and keep replacing parts of it, while reader
 * processes query it. One writer is killed on the way, and another takes over.
 *
 * usage: wordindex DIRECTORY WORD...
 */
#include <err.h>
#include <fts.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "index.h"

#define WRITERS 3
#define READERS 2

/* The run goes on until this many cycles have moved objects. */
#define MOVING_CYCLES 20

static struct index shared;
static char **paths, **words;
static size_t files, files_per_segment, segments;

/* Follows no symbolic link but @top itself. */
static void list_files(char *top)
{
	FTS *tree = fts_open((char *[]){ top, NULL }, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
			     NULL);
	FTSENT *entry;

	if (!tree || access(top, R_OK))
		err(2, "%s", top);
	while ((entry = fts_read(tree))) {
		if (entry->fts_errno)
			warnx("skipping %s: %s", entry->fts_path, strerror(entry->fts_errno));
		if (entry->fts_info != FTS_F)
			continue;
		if (powerof2(files))
			paths = reallocarray(paths, 2 * files + 1, sizeof(*paths));
		if (!paths)
			err(1, "%s", top);
		paths[files] = strdup(entry->fts_path);
		if (!paths[files++])
			err(1, "%s", top);
	}
	fts_close(tree);

	files_per_segment = MIN(files / (8 * WRITERS) + 1, SEGMENT_FILES_MAX);
	segments = MAX(howmany(files, files_per_segment), WRITERS);
}

static void build(size_t segment)
{
	size_t first = MIN(segment * files_per_segment, files);

	index_build_segment(&shared, segment, paths + first, MIN(files_per_segment, files - first));
}

/* Builds those of its segments that are missing, and then replaces them all in turn. */
static void writer(int number)
{
	for (size_t segment = number; segment < segments; segment += WRITERS) {
		if (!index_has_segment(&shared, segment))
			build(segment);
	}
	for (;;) {
		for (size_t segment = number; segment < segments; segment += WRITERS)
			build(segment);
	}
}

static void reader(int number)
{
	for (;;) {
		for (char **word = words; *word; word++)
			index_count_files(&shared, *word);
		usleep(10000 * (number + 1));
	}
}

static pid_t start(void (*role)(int number), int number)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid)
		return pid;
	if (!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent)
		role(number);
	_exit(1);
}

static void end(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

static struct shmgc_heap_stats heap_stats(void)
{
	struct shmgc_heap_stats stats;

	if (shmgc_get_stats(shared.heap, &stats))
		errx(1, "%s", shmgc_error());
	return stats;
}

/* Lets the others work for a moment, and shows their progress now and then. */
static struct index_summary watch(void)
{
	struct index_summary summary;
	static time_t shown;

	usleep(20000);
	if (waitpid(-1, NULL, WNOHANG))
		errx(1, "a writer or a reader has failed");

	summary = index_summarize(&shared);
	if (time(NULL) - shown >= 2) {
		shown = time(NULL);
		warnx("%lu of %zu segments built, %lu replaced, %lu queries, %llu cycles",
		      summary.segments, segments, summary.replacements, summary.queries,
		      heap_stats().cycles);
	}
	return summary;
}

static void report(void)
{
	struct index_summary summary = index_summarize(&shared);
	struct shmgc_heap_stats stats = heap_stats();

	for (char **word = words; *word; word++)
		printf("%s: %zu files\n", *word, index_count_files(&shared, *word));
	printf("\n%zu files, %lu of them unreadable; %lu terms; %lu queries\n", files,
	       summary.unreadable, summary.terms, summary.queries);
	printf("%llu cycles, %llu of which moved objects\n", stats.cycles, stats.moving_cycles);
	printf("%llu pauses, %.2f ms on average and %.2f ms at most\n",
	       stats.cycles + stats.abandoned_stops,
	       stats.pause_total_ns / 1e6 / (stats.cycles + stats.abandoned_stops),
	       stats.pause_max_ns / 1e6);
	printf("%llu bytes reclaimed, of %llu allocated\n", stats.reclaimed_bytes,
	       stats.allocated_bytes);
}

static void check_word(const char *word)
{
	const char *end = word;

	while (is_word_byte(*end))
		end++;
	if (*end || end == word)
		errx(2, "'%s' is not a word: use ASCII letters, digits and underscores", word);
}

int main(int argc, char **argv)
{
	pid_t children[WRITERS + READERS];
	struct index_summary summary;

	if (argc < 3)
		errx(2, "usage: wordindex DIRECTORY WORD...");
	words = argv + 2;
	for (char **word = words; *word; word++)
		check_word(*word);
	list_files(argv[1]);

	warnx("indexing %zu files with %d writers and %d readers", files, WRITERS, READERS);
	index_create(&shared, segments);
	for (int i = 0; i < WRITERS + READERS; i++)
		children[i] = i < WRITERS ? start(writer, i) : start(reader, i - WRITERS);

	while (watch().segments < segments / 3)
		;
	end(children[0]);
	warnx("killed the writer with process id %d; another takes over its files", children[0]);
	children[0] = start(writer, 0);

	do {
		summary = watch();
	} while (summary.segments < segments || summary.replacements <= segments / 4);

	/* A small input makes too little garbage for cycles to come soon by themselves. */
	while (heap_stats().moving_cycles < MOVING_CYCLES) {
		watch();
		if (shmgc_collect_with(shared.heap, SHMGC_COLLECT_YOUNG, NULL))
			errx(1, "%s", shmgc_error());
	}

	report();
	for (int i = 0; i < WRITERS + READERS; i++)
		end(children[i]);
	if (fflush(stdout))
		err(1, "standard output");
	return 0;
}
