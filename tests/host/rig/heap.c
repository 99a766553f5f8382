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

static void count_metadata(struct shmgc_gc *gc, long bytes)
{
	__atomic_fetch_add(&rig_heap_of(gc)->metadata_bytes, bytes, __ATOMIC_RELAXED);
}

static void *zeroed(size_t size)
{
	void *memory;

	return posix_memalign(&memory, 64, size) ? ERR_PTR(-ENOMEM) : memset(memory, 0, size);
}

static void *alloc_metadata(struct shmgc_gc *gc, size_t size)
{
	void *memory = zeroed(size);

	if (!IS_ERR(memory))
		count_metadata(gc, size);
	return memory;
}

static void free_metadata(struct shmgc_gc *gc, void *memory, size_t size)
{
	count_metadata(gc, -size);
	free(memory);
}

static int commit(struct shmgc_gc *gc, struct shmgc_region *region)
{
	void *memory = mmap((void *)region->address, shmgc_region_size(gc), PROT_READ | PROT_WRITE,
			    ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		return -ENOMEM;
	region->mem = memory;
	return 0;
}

static void decommit(struct shmgc_gc *gc, struct shmgc_region *region)
{
	(void)mmap(region->mem, shmgc_region_size(gc), PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0);
}

static u8 *card_page(struct shmgc_gc *gc, u64 address)
{
	count_metadata(gc, PAGE_SIZE);
	return rig_heap_of(gc)->cards + ((address - gc->base) >> SHMGC_CARD_PAGE_SHIFT) * PAGE_SIZE;
}

/* Nothing here can prove that a thread has not run, so every open section is waited for. */
static enum shmgc_task_state observe(struct shmgc_mutator_thread *thread, u64 *switches)
{
	smp_mb(); /* as the operation promises */
	*switches = 0;
	return SHMGC_TASK_RUNNING;
}

static bool refuse_revoke(struct shmgc_mutator *mutator)
{
	return false;
}

/* The ticker runs whether or not the heap has changed. */
static void ignore_stir(struct shmgc_gc *gc)
{
}

static const struct shmgc_gc_ops ops = {
	.alloc = alloc_metadata,
	.free = free_metadata,
	.commit = commit,
	.decommit = decommit,
	.card_page = card_page,
	.observe = observe,
	.revoke = refuse_revoke,
	.stirred = ignore_stir,
};

static void *tick(void *argument)
{
	struct rig_heap *heap = argument;

	while (!wait_event_interruptible_timeout(heap->ticker_wait, READ_ONCE(heap->closing), HZ))
		shmgc_gc_tick(&heap->gc);
	return NULL;
}

/* Objects, then cards, roots and the summary. A region that is not committed faults. */
static int lay_out(struct rig_heap *heap, u64 span)
{
	size_t roots_size = SHMGC_ROOTS_MAX * sizeof(struct shmgc_root_entry);
	size_t cards_size = span >> SHMGC_CARD_SHIFT, summary_size = span >> SHMGC_GROUP_SHIFT;
	struct shmgc_gc *gc = &heap->gc;

	if (rig_range_reserve(&heap->range,
			      HEAP_ALIGNMENT + span + cards_size + roots_size + summary_size))
		return -EADDRNOTAVAIL;
	gc->base = ALIGN((u64)heap->range.start, HEAP_ALIGNMENT);
	gc->span = span;
	mprotect((void *)gc->base, span, PROT_NONE);
	heap->cards = (u8 *)(gc->base + span);
	gc->roots = (struct shmgc_root_entry *)(heap->cards + cards_size);
	heap->summary = heap->cards + cards_size + roots_size;
	count_metadata(gc, summary_size);
	return 0;
}

struct rig_heap *rig_heap_create(struct shmgc_config config)
{
	static u64 last_id;
	struct rig_heap *heap;
	int err = shmgc_gc_defaults(&config);

	heap = err ? ERR_PTR(err) : zeroed(sizeof(*heap));
	if (IS_ERR(heap))
		return heap;
	config.mode = config.mode ?: 0600;
	mutex_init(&heap->lock);
	heap->gc.ops = &ops;
	heap->gc.crew = rig_crew();
	heap->gc.id = ++last_id;

	err = lay_out(heap, shmgc_gc_span(config.max_size));
	if (err)
		goto free_heap;
	err = shmgc_gc_init(&heap->gc, &config, heap->summary);
	if (err)
		goto release;
	err = shmgc_gc_configure(&heap->gc, &config) ?: rig_thread_start(&heap->ticker, tick, heap);
	if (!err)
		return heap;

	shmgc_gc_destroy(&heap->gc);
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
	shmgc_gc_destroy(&heap->gc);
	rig_names_free(heap);
	rig_range_release(&heap->range);
	free(heap);
}

static void get_info(struct rig_heap *heap, bool writable, struct shmgc_heap_info *info)
{
	struct shmgc_gc *gc = &heap->gc;

	*info = (struct shmgc_heap_info){
		.id = gc->id,
		.flags = (writable ? SHMGC_HEAP_WRITABLE : 0) |
			 (READ_ONCE(heap->linked) ? SHMGC_HEAP_LINKED : 0),
		.region_size = shmgc_region_size(gc),
		.base = gc->base,
		.span = gc->span,
		.size_ceiling = shmgc_gc_ceiling(gc),
		.committed_bytes = shmgc_regions_to_bytes(gc, gc->space.committed),
		.config = gc->config,
	};
	memcpy(info->name, heap->name, sizeof(info->name));
}

static void get_stats(struct rig_heap *heap, struct shmgc_heap_stats *stats)
{
	shmgc_gc_stats(&heap->gc, stats);
	stats->metadata_bytes = READ_ONCE(heap->metadata_bytes);
}

static int get_pauses(struct shmgc_gc *gc, const struct shmgc_ioc_pauses *request)
{
	if (request->kind >= SHMGC_PAUSE_KINDS)
		return -EINVAL;
	memcpy((void *)request->counts, gc->pauses[request->kind], sizeof(gc->pauses[0]));
	return 0;
}

static int locate(struct shmgc_gc *gc, struct shmgc_ioc_locate *request)
{
	request->object = shmgc_object_find(gc, request->address);
	request->header = shmgc_object_header(gc, request->object);
	return request->object ? 0 : -ENOENT;
}

static int inspect(struct rig_heap *heap, bool writable, unsigned long request, void *argument)
{
	int err = 0;

	shmgc_gate_enter_nofail(&heap->gc);
	if (request == SHMGC_IOC_INFO)
		get_info(heap, writable, argument);
	else if (request == SHMGC_IOC_STATS)
		get_stats(heap, argument);
	else if (request == SHMGC_IOC_PAUSES)
		err = get_pauses(&heap->gc, argument);
	else
		err = locate(&heap->gc, argument);
	shmgc_gate_leave(&heap->gc);
	return err;
}

/* Owners and modes mean nothing within one process, and are left as they are. */
static int set_config(struct shmgc_gc *gc, const struct shmgc_ioc_set *request)
{
	const struct shmgc_config *given = &request->config;
	struct shmgc_config config;

	mutex_lock(&gc->lock);
	config = gc->config;
	mutex_unlock(&gc->lock);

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
	case SHMGC_IOC_STATS:
	case SHMGC_IOC_PAUSES:
	case SHMGC_IOC_LOCATE:
		return inspect(heap, writable, request, argument);
	case SHMGC_IOC_SET:
		return writable ? set_config(&heap->gc, argument) : -EROFS;
	case SHMGC_IOC_COLLECT:
		return shmgc_gc_collect(&heap->gc, collect->flags, &collect->cookie);
	default:
		return rig_names_ioctl(heap, writable, request, argument);
	}
}
