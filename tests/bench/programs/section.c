// SPDX-License-Identifier: MIT
/*
 * Reads a root in a section, or a pointer under an uncontended read lock.
 *
 * usage: section shmgc|rwlock [TIMES]
 */
#include <pthread.h>

#include "tree.h"

static struct shmgc_root *root;

static long read_in_sections(long times)
{
	long found = 0;

	while (times--) {
		section t = enter();

		found += !!shmgc_root_get(t, root);
		leave(t);
	}
	return found;
}

static long read_under_lock(long times)
{
	static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
	long found = 0;

	while (times--) {
		pthread_rwlock_rdlock(&lock);
		found += !!__atomic_load_n(&root, __ATOMIC_RELAXED);
		pthread_rwlock_unlock(&lock);
	}
	return found;
}

int main(int argc, char **argv)
{
	long times = argument(argc, argv, 2, 50000000), found;
	bool locked = argc > 1 && !strcmp(argv[1], "rwlock");
	double start;
	section t;

	if (!locked && (argc < 2 || strcmp(argv[1], "shmgc")))
		die("usage: section shmgc|rwlock [TIMES]");
	heap_open(MIB);
	root = shmgc_root_open(heap, "node", SHMGC_CREATE);
	t = enter();
	require(!shmgc_root_set(t, root, node_new(t)));
	leave(t);

	start = now_ns();
	found = locked ? read_under_lock(times) : read_in_sections(times);
	figure("ns", (now_ns() - start) / times);
	figure("checksum", found);
	figure_peak(0);
	return 0;
}
