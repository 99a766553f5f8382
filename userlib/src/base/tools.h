/* SPDX-License-Identifier: MIT */
/*
 * The sanitizers and Valgrind. They are found at run time, so one build of the library serves
 * programs with and without them.
 */
#ifndef SHMGC_BASE_TOOLS_H
#define SHMGC_BASE_TOOLS_H

#include <stdbool.h>

#include <shmgc.h>

#include "base/compiler.h"

void __tsan_acquire(void *address) __attribute__((__weak__));
void __tsan_release(void *address) __attribute__((__weak__));
void __msan_unpoison(const volatile void *address, size_t size) __attribute__((__weak__));

/* The name of the program's sanitizer, if it has one that lays out the address space, or NULL. */
const char *shmgc__sanitizer(void);
bool shmgc__under_valgrind(void);

/*
 * AddressSanitizer may unmap its shadow memory before it aborts, and its memcpy() and the like then
 * crash. This puts zeroes there, which pass every check. It does nothing while the shadow exists.
 */
void shmgc__replace_asan_shadow(void);

/* On the native rig it sees the library and the collector, and reports would only hide races. */
static inline bool shmgc__under_tsan(void)
{
#ifdef SHMGC__TSAN_SEES_ALL
	return false;
#else
	return unlikely(__tsan_acquire);
#endif
}

/*
 * ThreadSanitizer sees neither the library's atomic operations nor the kernel's locks. So a thread
 * reports each publication before it makes it, and each look at what others publish afterwards.
 * All of them share one word, since the way from one thread to another may lead through other
 * processes.
 */
SHMGC_COLD_ void shmgc__tsan_publish(void);
SHMGC_COLD_ void shmgc__tsan_observe(void);

static inline void shmgc__will_publish(void)
{
	if (shmgc__under_tsan())
		shmgc__tsan_publish();
}

static inline void shmgc__has_observed(void)
{
	if (shmgc__under_tsan())
		shmgc__tsan_observe();
}

/* The library's own loads of references are such looks. */
#undef shmgc_load
#define shmgc_load(slot)                                                       \
	({                                                                     \
		__auto_type loaded_ = __atomic_load_n(slot, __ATOMIC_ACQUIRE); \
		shmgc__has_observed();                                         \
		loaded_;                                                       \
	})

/* For memory that a raw system call has filled, which MemorySanitizer does not see. */
static inline void shmgc__has_filled(const void *memory, size_t size)
{
	if (unlikely(__msan_unpoison))
		__msan_unpoison(memory, size);
}

/* For memory, or NULL, that an ioctl's struct points to. Neither Valgrind nor that sees it filled. */
void shmgc__will_be_filled(void *memory, size_t size);

#endif /* SHMGC_BASE_TOOLS_H */
