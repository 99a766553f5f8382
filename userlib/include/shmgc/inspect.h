/* SPDX-License-Identifier: MIT */
/*
 * Inspecting and repairing heaps. All of it works on a full or damaged heap,
 * and with SHMGC_NO_ATTACH. The structs are those of <linux/shmgc.h>; a field
 * that the library or the module does not know yet reads as 0.
 */
#ifndef SHMGC_INSPECT_H
#define SHMGC_INSPECT_H

#include <shmgc/base.h>

SHMGC_BEGIN_DECLS_

int shmgc_heap_next_sized(uint64_t *cursor, unsigned int flags, struct shmgc_heap_info *info,
			  size_t size);
int shmgc_get_info_sized(shmgc_heap *heap, struct shmgc_heap_info *info, size_t size);
int shmgc_get_stats_sized(shmgc_heap *heap, struct shmgc_heap_stats *stats, size_t size);
int shmgc_client_next_sized(shmgc_heap *heap, uint64_t *cursor, struct shmgc_client_info *info,
			    size_t size);

/*
 * Lists the named heaps of this IPC namespace, or with SHMGC_LIST_ALL every
 * heap. Set *@cursor to 0 at first. Returns 1 with a heap, 0 at the end, or -1.
 *
 * ENODEV, EACCES  as for shmgc_open()
 * EPERM           SHMGC_LIST_ALL needs CAP_SYS_ADMIN on the host
 */
static inline int shmgc_heap_next(uint64_t *cursor, unsigned int flags,
				  struct shmgc_heap_info *info)
{
	return shmgc_heap_next_sized(cursor, flags, info, sizeof(*info));
}

/* Gets a heap's name, addresses and options. */
static inline int shmgc_get_info(shmgc_heap *heap, struct shmgc_heap_info *info)
{
	return shmgc_get_info_sized(heap, info, sizeof(*info));
}

/* Gets its sizes and counters, its oldest straggler and any damage. */
static inline int shmgc_get_stats(shmgc_heap *heap, struct shmgc_heap_stats *stats)
{
	return shmgc_get_stats_sized(heap, stats, sizeof(*stats));
}

/* Gets the histogram of one SHMGC_PAUSE_* kind; SHMGC_PAUSE_FLOOR_US() gives the bounds. */
int shmgc_get_pauses(shmgc_heap *heap, unsigned int kind, uint64_t counts[SHMGC_PAUSE_BUCKETS]);

/* Lists clients. Set *@cursor to 0 at first. Returns 1 with a client, 0 at the end, or -1. */
static inline int shmgc_client_next(shmgc_heap *heap, uint64_t *cursor,
				    struct shmgc_client_info *info)
{
	return shmgc_client_next_sized(heap, cursor, info, sizeof(*info));
}

/*
 * Lists up to @capacity of the references that handles, pins, tickets and
 * messages hold, and returns how many there are, which may be more. The
 * addresses are good only until the caller's section ends. A reference that is
 * sent, received or redeemed during the call may be listed twice or not at all.
 */
long shmgc_list_held(shmgc_heap *heap, struct shmgc_held *entries, size_t capacity);

/*
 * The object that contains @address, its header included. Call it in a section.
 *
 * ENOENT   there is none
 * EUCLEAN  none was found, but the heap is damaged, so there may be one
 */
void *shmgc_locate(shmgc_heap *heap, const void *address);

/* A few words for a SHMGC_DAMAGE_* cause. Never NULL. */
const char *shmgc_damage_text(uint32_t cause);

/*
 * Ends a client. Its calls then fail with ENOTCONN, and its pointers fault.
 *
 * ENOENT  no such client
 * EPERM   the caller is not the heap's owner
 * EROFS   the heap was opened read-only
 */
int shmgc_evict(shmgc_heap *heap, uint64_t client);

/*
 * Evicts every client, the caller included, empties the heap and clears its
 * damage. Types and the names of roots stay. To go on, close it and open it again.
 *
 * EPERM, EROFS  as for shmgc_evict()
 * EDEADLK       called inside a section
 */
int shmgc_reset(shmgc_heap *heap);

/*
 * For a program's own handler of a fatal signal, just before that lets the
 * process dump core. The library does this itself for signals that have no
 * handler. If a core is due, it unmaps every heap, so that a debugger shows no
 * zeroes in their place. In the checking mode, or if bit 3 of coredump_filter is
 * set, copies of the objects stay for the core. No heap can be used afterwards,
 * and other threads stop when they try: for that it replaces the handlers of
 * SIGSEGV and SIGBUS. Restore a handler that is to run next after this call, not
 * before. It is async-signal-safe.
 */
void shmgc_prepare_core(void);

SHMGC_END_DECLS_

#endif /* SHMGC_INSPECT_H */
