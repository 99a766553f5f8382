// SPDX-License-Identifier: MIT
/* A heap in the process's own memory, where the collector and the program use the same addresses. */
#include <sys/mman.h>

#include "rig.h"

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
#define HEAP_ALIGNMENT BIT_ULL(SHMGC_CARD_PAGE_SHIFT)

int rig_range_reserve(struct rig_range *range, size_t size)
{
	range->size = size;
	range->start = mmap(NULL, size, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);
	return range->start == MAP_FAILED ? -ENOMEM : 0;
}

void rig_range_release(struct rig_range *range)
{
	munmap(range->start, range->size);
}

static void count_metadata(struct rig_heap *heap, long bytes)
{
	__atomic_fetch_add(&heap->metadata_bytes, bytes, __ATOMIC_RELAXED);
}

static void *alloc_metadata(void *heap, size_t size)
{
	void *memory = kzalloc(size, GFP_KERNEL);

	if (memory)
		count_metadata(heap, size);
	return memory ?: ERR_PTR(-ENOMEM);
}

static void free_metadata(void *heap, void *memory, size_t size)
{
	count_metadata(heap, -size);
	free(memory);
}

static void *commit(void *heap, u64 address, size_t size)
{
	void *memory = mmap((void *)address, size, PROT_READ | PROT_WRITE,
			    ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);

	return memory == MAP_FAILED ? ERR_PTR(-ENOMEM) : memory;
}

static void *narrow(void *heap, const struct shmgc_extent *part)
{
	return part->memory;
}

static void decommit(void *heap, const struct shmgc_extent *view, size_t keep)
{
	(void)mmap(view->memory + keep, view->size - keep, PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0);
}

static u8 *card_page(void *context, size_t index)
{
	struct rig_heap *heap = context;

	count_metadata(heap, PAGE_SIZE);
	return (u8 *)heap->params.cards + index * PAGE_SIZE;
}

/* The ticker runs whether or not the heap has changed. */
static void ignore_request(void *heap)
{
}

static const struct shmgc_gc_ops ops = {
	.alloc = alloc_metadata,
	.free = free_metadata,
	.commit = commit,
	.narrow = narrow,
	.decommit = decommit,
	.card_page = card_page,
	.schedule_tick = ignore_request,
};

static void *tick(void *argument)
{
	struct rig_heap *heap = argument;

	while (!wait_event_interruptible_timeout(heap->ticker_wait, READ_ONCE(heap->closing), HZ))
		shmgc_gc_tick(heap->gc);
	return NULL;
}

/* Objects, then cards, roots and the summary. A region that is not committed faults. */
static int lay_out(struct rig_heap *heap, u64 span)
{
	size_t roots_size = SHMGC_ROOTS_MAX * sizeof(struct shmgc_root_entry);
	size_t cards_size = span >> SHMGC_CARD_SHIFT, summary_size = span >> SHMGC_GROUP_SHIFT;
	struct shmgc_gc_params *params = &heap->params;

	if (rig_range_reserve(&heap->range,
			      HEAP_ALIGNMENT + span + cards_size + roots_size + summary_size))
		return -EADDRNOTAVAIL;
	params->base = ALIGN((u64)heap->range.start, HEAP_ALIGNMENT);
	params->span = span;
	mprotect((void *)params->base, span, PROT_NONE);
	params->cards = params->base + span;
	heap->entries = (struct shmgc_root_entry *)(params->cards + cards_size);
	params->summary = params->cards + cards_size + roots_size;
	params->summary_view = (u8 *)params->summary;
	count_metadata(heap, summary_size);
	return 0;
}

struct rig_heap *rig_heap_create(struct shmgc_config config)
{
	static u64 last_id;
	struct rig_heap *heap;
	int err = shmgc_gc_defaults(&config);

	heap = err ? ERR_PTR(err) : calloc(1, sizeof(*heap)) ?: ERR_PTR(-ENOMEM);
	if (IS_ERR(heap))
		return heap;
	config.mode = config.mode ?: 0600;
	mutex_init(&heap->lock);
	heap->params = (struct shmgc_gc_params){ .ops = &ops, .heap = heap, .id = ++last_id };
	rig_crew(&heap->params);

	err = lay_out(heap, shmgc_gc_span(config.max_size));
	if (err)
		goto free_heap;
	heap->gc = shmgc_gc_create(&heap->params, &config);
	err = PTR_ERR_OR_ZERO(heap->gc);
	if (err)
		goto release;
	err = shmgc_gc_configure(heap->gc, &config) ?: rig_thread_start(&heap->ticker, tick, heap);
	if (!err)
		return heap;

	shmgc_gc_destroy(heap->gc);
release:
	rig_range_release(&heap->range);
free_heap:
	free(heap);
	return ERR_PTR(err);
}

void rig_heap_destroy(struct rig_heap *heap)
{
	WRITE_ONCE(heap->closing, true);
	wake_up_all(&heap->ticker_wait);
	pthread_join(heap->ticker, NULL);
	shmgc_gc_destroy(heap->gc);
	rig_names_free(heap);
	rig_range_release(&heap->range);
	free(heap);
}

static int get_info(struct rig_heap *heap, bool writable, struct shmgc_heap_info *info)
{
	*info = (struct shmgc_heap_info){
		.flags = (writable ? SHMGC_HEAP_WRITABLE : 0) |
			 (READ_ONCE(heap->linked) ? SHMGC_HEAP_LINKED : 0),
	};
	shmgc_gc_describe(heap->gc, info);
	memcpy(info->name, heap->name, sizeof(info->name));
	return 0;
}

static int get_stats(struct rig_heap *heap, struct shmgc_heap_stats *stats)
{
	shmgc_gc_stats(heap->gc, stats);
	stats->metadata_bytes = READ_ONCE(heap->metadata_bytes);
	return 0;
}

static int get_pauses(struct shmgc_gc *gc, const struct shmgc_ioc_pauses *request)
{
	if (request->kind >= SHMGC_PAUSE_KINDS)
		return -EINVAL;
	shmgc_gc_pauses(gc, request->kind, (u64 *)request->counts);
	return 0;
}

/* Owners and modes mean nothing within one process, and are left as they are. */
static int set_config(struct shmgc_gc *gc, const struct shmgc_ioc_set *request)
{
	const struct shmgc_config *given = &request->config;
	struct shmgc_heap_info info;
	struct shmgc_config config;

	shmgc_gc_describe(gc, &info);
	config = info.config;

	if (request->mask & SHMGC_SET_MAX_SIZE)
		config.max_size = given->max_size;
	if (request->mask & SHMGC_SET_MIN_SIZE)
		config.min_size = given->min_size;
	if (request->mask & SHMGC_SET_STALL_SIZE)
		config.stall_size = given->stall_size;
	if (request->mask & SHMGC_SET_PAUSE_GOAL)
		config.pause_goal_us = given->pause_goal_us;
	if (request->mask & SHMGC_SET_PATIENCE)
		config.patience_ms = given->patience_ms;
	if (request->mask & SHMGC_SET_POLICY)
		config.policy = given->policy;
	return shmgc_gc_configure(gc, &config);
}

int rig_heap_ioctl(struct rig_heap *heap, bool writable, unsigned long request, void *argument)
{
	struct shmgc_ioc_collect *collect = argument;

	switch (request) {
	case SHMGC_IOC_INFO:
		return get_info(heap, writable, argument);
	case SHMGC_IOC_STATS:
		return get_stats(heap, argument);
	case SHMGC_IOC_PAUSES:
		return get_pauses(heap->gc, argument);
	case SHMGC_IOC_LOCATE:
		return shmgc_gc_locate(heap->gc, argument);
	case SHMGC_IOC_SET:
		return writable ? set_config(heap->gc, argument) : -EROFS;
	case SHMGC_IOC_COLLECT:
		return shmgc_gc_collect(heap->gc, collect->flags, &collect->cookie);
	default:
		return rig_names_ioctl(heap, writable, request, argument);
	}
}
