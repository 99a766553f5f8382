// SPDX-License-Identifier: MIT
/* Finding the caches in a heap's roots, for their metrics. */
#include "cli.h"

/* Attaching is not free for the heap, so one that never had a cache is left alone. */
static shmgc_heap *attach_if_it_has_caches(const struct sample *sample)
{
	shmgc_heap *heap = shmgc_open_id(sample->info.id, SHMGC_READ_ONLY | SHMGC_NO_ATTACH);
	bool has_type = false;
	shmgc_type type;

	for (uint32_t id = 1; heap && !has_type && (type = shmgc_type_by_id(heap, id)); id++)
		has_type = !strcmp(shmgc_type_describe(type)->name, "shmgc.cache");
	shmgc_close(heap);
	if (!has_type)
		return NULL;
	heap = shmgc_open_id(sample->info.id, SHMGC_READ_ONLY);
	if (!heap && errno != ENOENT)
		complain("cannot read the caches of heap %llu: %s", sample->info.id, shmgc_error());
	return heap;
}

static bool read_cache(shmgc_heap *heap, struct cache_sample *cache)
{
	shmgc_root *root = shmgc_root_open(heap, cache->root, 0);
	shmgc_thread *t = root ? shmgc_enter(heap) : NULL;
	void *ref = t ? shmgc_root_get(t, root) : NULL;
	bool found = shmgc_is_object(ref) && !shmgc_cache_get_stats(t, ref, &cache->stats);

	if (t)
		shmgc_leave(t);
	shmgc_root_close(root);
	return found;
}

void sample_caches(const struct sample *sample, struct cache_survey *survey)
{
	shmgc_heap *heap = sample->stats.damage.cause ? NULL : attach_if_it_has_caches(sample);
	struct cache_sample cache = { .heap = sample };
	uint32_t cursor = 0;

	while (heap && shmgc_root_next(heap, &cursor, cache.root) > 0) {
		if (!read_cache(heap, &cache))
			continue;
		survey->caches =
			allocated(reallocarray(survey->caches, survey->count + 1, sizeof(cache)));
		survey->caches[survey->count++] = cache;
	}
	shmgc_close(heap);
}
