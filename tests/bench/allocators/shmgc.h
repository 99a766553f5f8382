/* SPDX-License-Identifier: MIT */
#include <shmgc.h>

typedef struct shmgc_slot *section;

static shmgc_heap *heap;
static shmgc_type node_type;
static shmgc_handle kept_handle;

static inline void require(bool succeeded)
{
	if (!succeeded)
		die(shmgc_error());
}

static inline void heap_open(size_t limit)
{
	heap = shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = limit));
	require(heap);
	node_type = shmgc_define(heap, SHMGC_TYPE(struct node, SHMGC_REF(left), SHMGC_REF(right)));
	require(node_type);
}

static inline struct shmgc_heap_stats heap_stats(void)
{
	struct shmgc_heap_stats stats;

	require(!shmgc_get_stats(heap, &stats));
	return stats;
}

static inline void heap_report(void)
{
	struct shmgc_heap_stats stats = heap_stats();

	figure_peak(stats.committed_bytes + stats.metadata_bytes);
	figure("young_cycles", stats.young_cycles);
	figure("full_cycles", stats.full_cycles);
	figure("paused_ms", stats.pause_total_ns / 1e6);
	figure("delayed_ms", stats.delayed_ns / 1e6);
	figure("moved_mib", (double)stats.moved_bytes / MIB);
}

static inline section enter(void)
{
	section t = shmgc_enter(heap);

	require(t);
	return t;
}

static inline void leave(section t)
{
	shmgc_leave(t);
}

static __attribute__((cold, noinline, unused)) void require_retry(void)
{
	require(errno == EAGAIN);
}

static inline struct node *node_new(section t)
{
	struct node *node = shmgc_new(t, node_type);

	if (!node)
		require_retry();
	return node;
}

static inline void node_set(section t, struct node **slot, struct node *child)
{
	shmgc_store(t, slot, child);
}

static inline void tree_drop(struct node *tree)
{
}

static inline void keep(section t, void *object)
{
	kept_handle = shmgc_hold(t, object);
	require(kept_handle);
}

static inline void *kept(section t)
{
	return shmgc_handle_get(t, kept_handle);
}

/* The open section defers cycles. The policy makes the one that falls due meanwhile a full one. */
static inline void cycles_defer(void)
{
	require(!shmgc_set_options(heap, SHMGC_SET_POLICY,
				   &SHMGC_OPTIONS(.policy = SHMGC_POLICY_NO_YOUNG)));
}

static inline void leave_and_collect(section t)
{
	uint64_t before = heap_stats().full_cycles;

	leave(t);
	leave(enter());
	if (heap_stats().full_cycles == before)
		require(!shmgc_collect_with(heap, SHMGC_COLLECT_COMPACT, NULL));
	if (heap_stats().full_cycles != before + 1)
		die("there was more than one cycle");
}
