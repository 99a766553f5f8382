// SPDX-License-Identifier: MIT
/*
 * What a heap with a limit of 1 GiB costs when it is empty, when it holds a tree
 * of DEPTH, and for each second that it is left alone afterwards.
 *
 * usage: footprint [DEPTH]
 */
#include <glob.h>
#include <unistd.h>

#include "tree.h"

/* Long enough for the heap to give back what it does not need. */
#define SETTLE_SECONDS 3
#define IDLE_SECONDS 2

static bool read_line(const char *directory, const char *name, char *line, int size)
{
	char path[256];
	bool found;
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	file = fopen(path, "r");
	if (!file)
		return false;
	found = fgets(line, size, file);
	fclose(file);
	return found;
}

/* The CPU time of the module's threads, which are named shmgc/CPU, or of the rig's. */
static double collectors_ns(void)
{
	bool found = false;
	double total = 0;
	char line[128];
	glob_t tasks;

	glob(access(SHMGC_DEVICE, F_OK) ? "/proc/self/task/*" : "/proc/[0-9]*", 0, NULL, &tasks);
	for (size_t i = 0; i < tasks.gl_pathc; i++) {
		if (read_line(tasks.gl_pathv[i], "comm", line, sizeof(line)) &&
		    !strncmp(line, "shmgc/", strlen("shmgc/")) &&
		    read_line(tasks.gl_pathv[i], "schedstat", line, sizeof(line))) {
			total += atof(line);
			found = true;
		}
	}
	globfree(&tasks);
	if (!found)
		die("cannot find the collectors' CPU time in /proc");
	return total;
}

int main(int argc, char **argv)
{
	struct shmgc_heap_stats stats;
	double before;
	section t;

	heap_open(1024 * MIB);
	leave(enter());
	stats = heap_stats();
	figure("empty_kib", (stats.committed_bytes + stats.metadata_bytes) / 1024.0);

	t = enter();
	keep(t, tree_build(t, tree_nodes(argument(argc, argv, 1, 21))));
	if (!kept(t))
		die("the tree does not fit");
	leave(t);
	require(!shmgc_collect_with(heap, SHMGC_COLLECT_COMPACT, NULL));
	stats = heap_stats();
	figure("metadata_percent", 100.0 * stats.metadata_bytes / stats.committed_bytes);

	sleep(SETTLE_SECONDS);
	before = collectors_ns();
	sleep(IDLE_SECONDS);
	figure("idle_us_per_s", (collectors_ns() - before) / 1000 / IDLE_SECONDS);

	t = enter();
	figure("checksum", tree_count(kept(t)));
	leave(t);
	heap_report();
	return 0;
}
