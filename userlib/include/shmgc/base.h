/* SPDX-License-Identifier: MIT */
/*
 * Basic types, errors and versions.
 *
 * Each call lists its own errors. These can also come from any call on a heap:
 *
 *   EINVAL    a NULL heap, type or root, or an unknown flag
 *   ENOMEM    the process or the kernel is out of memory
 *   EBADF     the program has closed or replaced a descriptor that the library
 *             keeps for the heap, watch or channel; open those again
 *   ENOTCONN  the call needs a client, and there is none: the process was
 *             evicted, or opened the heap with SHMGC_NO_ATTACH, or is using a
 *             shmgc_thread from before a fork
 *
 * A struct can grow in a later version only if it starts with a struct_size, has
 * reserved words, is filled in through a "_sized" call, or is struct
 * shmgc_type_info, which only the library makes. All others are fixed.
 *
 * Names that end in an underscore, "_slow" or "_sized" serve the inline
 * functions and macros. Do not use them directly.
 */
#ifndef SHMGC_BASE_H
#define SHMGC_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <linux/shmgc.h>

#if __SIZEOF_POINTER__ != 8
#error "shmgc needs a 64-bit program"
#endif

#define SHMGC_VERSION_MAJOR 1
#define SHMGC_VERSION_MINOR 1
#define SHMGC_VERSION_PATCH 0

/* For the waits that take it: fail with EINTR when a signal handler has run. */
#define SHMGC_INTERRUPTIBLE (1U << 17)

#ifdef __cplusplus
#define SHMGC_BEGIN_DECLS_ extern "C" {
#define SHMGC_END_DECLS_ }
#else
#define SHMGC_BEGIN_DECLS_
#define SHMGC_END_DECLS_
#endif

#define SHMGC_INLINE_ static inline __attribute__((__always_inline__))
#define SHMGC_COLD_ __attribute__((__cold__))
#define SHMGC_UNLIKELY_(condition) __builtin_expect(!!(condition), 0)

SHMGC_BEGIN_DECLS_

/* An open heap. */
typedef struct shmgc_heap shmgc_heap;

/* One thread's open section. It is good until the matching leave, in that thread only. */
typedef struct shmgc_slot shmgc_thread;

/*
 * What the calling thread's last failed call has to say, with the remedy where
 * there is one. The text lasts until the thread's next failure. Never NULL.
 */
const char *shmgc_error(void);

/* The version of the library in use, such as "1.1.0". */
const char *shmgc_library_version(void);

int shmgc_module_version_sized(struct shmgc_ioc_version *version, size_t size);

/*
 * Gets the module's ABI version, its SHMGC_FEATURE_* bits and its arena.
 *
 * ENODEV  the module is not loaded
 * EACCES  the caller may not open the device
 */
static inline int shmgc_module_version(struct shmgc_ioc_version *version)
{
	return shmgc_module_version_sized(version, sizeof(*version));
}

/*
 * A deadline is a time on CLOCK_MONOTONIC in nanoseconds. 0 does not wait, and
 * SHMGC_FOREVER never passes. This gives the one that is @nanoseconds from now.
 */
uint64_t shmgc_deadline_after(uint64_t nanoseconds);

SHMGC_END_DECLS_

#endif /* SHMGC_BASE_H */
