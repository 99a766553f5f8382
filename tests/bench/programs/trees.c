// SPDX-License-Identifier: MIT
/*
 * Keeps a tree of DEPTH. For d = 4, 8, 12 and 16, builds, counts and drops
 * 2^(DEPTH + 4 - d) trees of depth d. SCALE multiplies the kept tree, the number
 * of trees and the heap's 128 MiB. Each of PROCESSES does all that in one heap.
 *
 * usage: trees [DEPTH [SCALE [PROCESSES]]]
 */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tree.h"

static long churn(long depth, long scale)
{
	long count = 0;

	for (long d = 4; d <= 16; d += 4) {
		for (long trees = scale << (depth + 4) >> d; trees; trees--)
			count += tree_churn(tree_nodes(d));
	}
	return count;
}

static long run(long depth, long scale)
{
	section t = enter();
	struct node *tree = tree_build(t, scale * tree_nodes(depth) | 1);
	long count;

	if (!tree)
		die("the kept tree does not fit");
	keep(t, tree);
	leave(t);

	count = churn(depth, scale);
	t = enter();
	count += tree_count(kept(t));
	leave(t);
	return count;
}

static long run_in_processes(long depth, long scale, long processes)
{
	long *count = mmap(NULL, sizeof(*count), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			   -1, 0);
	int status;

	if (count == MAP_FAILED)
		die("out of memory");
	while (--processes) {
		if (!fork()) {
			__atomic_fetch_add(count, run(depth, scale), __ATOMIC_RELAXED);
			_exit(0);
		}
	}
	__atomic_fetch_add(count, run(depth, scale), __ATOMIC_RELAXED);
	while (wait(&status) > 0) {
		if (status)
			die("a process failed");
	}
	return *count;
}

int main(int argc, char **argv)
{
	long depth = argument(argc, argv, 1, 18), scale = argument(argc, argv, 2, 1), count;
	double start;

	heap_open(scale * 128 * MIB);
	/* The warm-up that a compiler at run time needs, for everyone. */
	churn(depth - 2, 1);

	start = now_ns();
	count = run_in_processes(depth, scale, argument(argc, argv, 3, 1));
	figure("ns_per_node", (now_ns() - start) / count);
	figure("checksum", count);
	heap_report();
	return 0;
}
