// SPDX-License-Identifier: MIT
/*
 * The side of tests/guest/migration.c that is built with release 1.0.0's headers and library.
 *
 * usage: old_tables HEAP fill|count|check|weak
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <shmgc.h>

#include "old_tables.h"

static shmgc_heap *heap;

static void need(bool succeeded, const char *what)
{
	if (succeeded)
		return;
	printf("# release 1.0.0 cannot %s: %s\n", what, shmgc_error());
	exit(1);
}

static void publish(shmgc_thread *t, const char *name, shmgc_value value)
{
	need(!shmgc_root_publish(t, shmgc_root_open(heap, name, SHMGC_CREATE), value), "publish");
}

static shmgc_value root_value(shmgc_thread *t, const char *name)
{
	return shmgc_root_value(t, shmgc_root_open(heap, name, 0));
}

static shmgc_value filled(shmgc_thread *t, shmgc_value map, int count)
{
	for (int i = 0; i < count; i++)
		need(!shmgc_map_put(t, map, shmgc_key_int(i), shmgc_int(t, i)), "put");
	return map;
}

static void fill(void)
{
	shmgc_value map, cache, small[OLD_SMALL_TABLES];

	need(!shmgc_reserve(heap, 16 << 20), "reserve");
	SHMGC_SCOPE(t, heap);
	map = filled(t, shmgc_map_new(t), OLD_KEYS);
	cache = filled(t, shmgc_cache_new(t, OLD_BOUND, OLD_TTL_NS), OLD_KEYS);
	for (int i = 0; i < OLD_SMALL_TABLES; i++)
		small[i] = filled(t, i % 2 ? shmgc_cache_new(t, OLD_BOUND, 0) : shmgc_map_new(t),
				  i % 5);
	publish(t, "map", map);
	publish(t, "snapshot", shmgc_map_snapshot(t, map));
	publish(t, "cache", cache);
	publish(t, "copy", shmgc_map_copy(t, cache));
	publish(t, "small", shmgc_list(t, small, OLD_SMALL_TABLES));
}

/* Increments until it is shut out, and then leaves how many it has made in a root. */
static void count(void)
{
	shmgc_handle map = shmgc_map_open(heap, "map", 0);

	for (int64_t made = 0;;) {
		SHMGC_SCOPE(t, heap);

		if (!shmgc_map_incr(t, shmgc_handle_value(t, map), shmgc_key_string("n"), 1,
				    NULL)) {
			made++;
		} else if (errno != EAGAIN) {
			need(errno == EPROTO, "increment");
			publish(t, "made", shmgc_int(t, made));
			return;
		}
	}
}

/* What has been changed is refused, and the rest is as it was, though it shares their entries. */
static void check(void)
{
	struct shmgc_cache_stats stats;

	need(!shmgc_reserve(heap, 16 << 20), "reserve");
	SHMGC_SCOPE(t, heap);
	need(!shmgc_map_get(t, root_value(t, "map"), shmgc_key_int(1)) && errno == EPROTO,
	     "refuse");
	need(shmgc_map_clear(t, root_value(t, "cache")) && errno == EPROTO, "refuse");
	need(shmgc_map_count(t, root_value(t, "snapshot")) == OLD_KEYS, "count");
	need(shmgc_map_count(t, root_value(t, "copy")) == OLD_KEYS, "count");
	for (int i = 0; i < 2 * OLD_KEYS; i++)
		need(!shmgc_map_put(t, root_value(t, "copy"), shmgc_key_int(-1 - i), SHMGC_NULL),
		     "put");
	need(!shmgc_cache_get_stats(t, root_value(t, "copy"), &stats), "get statistics");
	need(stats.bytes == OLD_BOUND && !shmgc_map_get(t, root_value(t, "copy"), shmgc_key_int(0)),
	     "evict");
}

static void refuse_weak(void)
{
	SHMGC_SCOPE(t, heap);
	need(!shmgc_map_get(t, root_value(t, "weak"), shmgc_key_int(1)) && errno == EPROTO,
	     "refuse a weak map");
	need(shmgc_map_count(t, root_value(t, "weak snapshot")) < 0 && errno == EPROTO,
	     "refuse its snapshot");
}

int main(int argc, char **argv)
{
	heap = argc == 3 ? shmgc_open(argv[1], 0, NULL) : NULL;
	need(heap, "open the heap");
	if (!strcmp(argv[2], "fill"))
		fill();
	else if (!strcmp(argv[2], "count"))
		count();
	else if (!strcmp(argv[2], "weak"))
		refuse_weak();
	else
		check();
	return 0;
}
