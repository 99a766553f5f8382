/* SPDX-License-Identifier: MIT */
/*
 * Opening, closing and configuring heaps.
 *
 * A process has one attachment to a heap. Attaching again gives the same
 * shmgc_heap, which lasts until it has been closed as often; each open with
 * SHMGC_NO_ATTACH gives a new one. A child of fork() keeps its parent's heaps,
 * types, roots and handles, and starts outside all sections. The program's own
 * fork handlers may use heaps. The library never takes descriptors 0 to 2.
 */
#ifndef SHMGC_HEAP_H
#define SHMGC_HEAP_H

#include <shmgc/base.h>

SHMGC_BEGIN_DECLS_

#define SHMGC_CREATE SHMGC_OPEN_CREATE /* create it if it does not exist */
#define SHMGC_EXCLUSIVE SHMGC_OPEN_EXCLUSIVE /* with SHMGC_CREATE: fail if it does */
#define SHMGC_READ_ONLY SHMGC_OPEN_READ_ONLY
/* Map nothing and be no client: enough for options, types, collecting and inspect.h. */
#define SHMGC_NO_ATTACH (1U << 16)

#ifdef __cplusplus
#define SHMGC_ZERO_ = 0
#else
#define SHMGC_ZERO_
#endif

/* The fields of struct shmgc_config, which has their meanings and defaults. */
struct shmgc_options {
	size_t struct_size SHMGC_ZERO_;
	uint64_t max_size SHMGC_ZERO_;
	uint64_t min_size SHMGC_ZERO_;
	uint64_t stall_size SHMGC_ZERO_;
	uint32_t pause_goal_us SHMGC_ZERO_;
	uint32_t patience_ms SHMGC_ZERO_;
	uint32_t policy SHMGC_ZERO_;
	uint32_t mode SHMGC_ZERO_;
	uint32_t uid SHMGC_ZERO_;
	uint32_t gid SHMGC_ZERO_;
	/* At creation: lets max_size be raised this far, if that is more than 4 times. */
	uint64_t size_ceiling SHMGC_ZERO_;
};

/* Makes options: &SHMGC_OPTIONS(.max_size = 1 << 30). C++ needs the fields in order. */
#ifdef __cplusplus
#define SHMGC_OPTIONS(...)                          \
	(static_cast<const struct shmgc_options &>( \
		__extension__ shmgc_options{ .struct_size = sizeof(shmgc_options), __VA_ARGS__ }))
#else
#define SHMGC_OPTIONS(...) \
	((struct shmgc_options){ .struct_size = sizeof(struct shmgc_options), __VA_ARGS__ })
#endif

/*
 * Opens the heap called @name, or with NULL and SHMGC_CREATE makes an unnamed
 * one. @options may be NULL. If the heap exists, only their max_size counts: a
 * larger one raises the heap's limit, and a smaller one or 0 changes nothing. If
 * the program has closed the descriptors of a heap that it has open, this gives
 * that heap new ones.
 *
 * ENODEV         the module is not loaded
 * EPROTO         the module has another ABI version
 * EACCES         no permission for the device or the heap
 * ENOENT         no such heap
 * EEXIST         it exists, and SHMGC_EXCLUSIVE was given
 * EINVAL         a bad name or option
 * ERANGE         max_size is above the ceiling of the heap that exists
 * EPERM          max_size would raise the limit, and the caller is not the owner
 * EROFS          the same, and SHMGC_READ_ONLY was given
 * ENAMETOOLONG   the name has SHMGC_NAME_SIZE bytes or more
 * E2BIG          an option is newer than the library
 * EDQUOT         the user's quota is used up
 * EADDRNOTAVAIL  the arena has no room for a heap of this size
 * EADDRINUSE     this process has something else at the heap's addresses
 * EMFILE         the process has too many descriptors
 * EBUSY          this process is attached to the heap with other rights
 * ENOTCONN       this process was evicted, and has not closed the heap since
 */
shmgc_heap *shmgc_open(const char *name, unsigned int flags, const struct shmgc_options *options);

/* Opens a heap by its id. Takes SHMGC_READ_ONLY and SHMGC_NO_ATTACH; fails as shmgc_open(). */
shmgc_heap *shmgc_open_id(uint64_t id, unsigned int flags);

/*
 * Opens the heap behind a descriptor from shmgc_export_fd(), which stays the
 * caller's. A read-only descriptor implies SHMGC_READ_ONLY. Otherwise as
 * shmgc_open_id(), and:
 *
 * EBADF  @fd is not a heap descriptor
 */
shmgc_heap *shmgc_open_fd(int fd, unsigned int flags);

/*
 * Makes a close-on-exec descriptor that gives its holder the caller's access to
 * the heap, or less with SHMGC_READ_ONLY. The caller closes it.
 *
 * EMFILE  the process has too many descriptors
 */
int shmgc_export_fd(shmgc_heap *heap, unsigned int flags);

/*
 * Undoes one open; NULL is ignored. The last close unmaps the heap and ends its
 * types, roots and handles in this process. No thread may be using it by then.
 * Keeps errno and the error message.
 *
 * It does not wait for a cycle that is running. The next shmgc_collect() reclaims
 * what only this process held all the same.
 */
void shmgc_close(shmgc_heap *heap);

/*
 * Removes a heap's name. The heap lives on until nobody uses it.
 *
 * ENOENT  no such heap
 * EPERM   the caller is not its owner
 */
int shmgc_unlink(const char *name);
int shmgc_unlink_id(uint64_t id);

/* The heap's id, which no other heap has had since the module was loaded. */
uint64_t shmgc_heap_id(const shmgc_heap *heap);

/* This process's id as a client of the heap, or 0 if it is not attached. */
uint64_t shmgc_client_id(const shmgc_heap *heap);

bool shmgc_is_read_only(const shmgc_heap *heap);

/*
 * Gives up this process's write access for good. No other thread may be using
 * the heap meanwhile. Descriptors that were exported keep their rights.
 *
 * EDEADLK  called inside a section
 */
int shmgc_make_read_only(shmgc_heap *heap);

/*
 * Changes the options that @mask names with SHMGC_SET_* bits, under running clients.
 *
 * EPERM   the caller is not the heap's owner
 * EROFS   the heap was opened read-only
 * ERANGE  max_size would be above the heap's ceiling or below what is in use
 * EDQUOT  the user's quota is used up
 */
int shmgc_set_options(shmgc_heap *heap, unsigned int mask, const struct shmgc_options *options);

/*
 * Waits until all that is garbage now has been reclaimed. Other threads run
 * meanwhile, but for short pauses. A program never has to call it.
 *
 * EDEADLK  called inside a section
 * EBUSY    a thread that stays in its section holds up collection
 * EROFS    the heap was opened read-only
 * EUCLEAN  the heap is damaged
 */
int shmgc_collect(shmgc_heap *heap);

/*
 * The same with SHMGC_COLLECT_* flags. Any but SHMGC_COLLECT_YOUNG asks for a full
 * cycle, which stops the heap for a time in proportion to its data. If @resume is not NULL, a signal handler
 * interrupts the wait with EINTR. Set *@resume to 0 at first, and pass it again
 * to go on waiting for the same collection.
 */
int shmgc_collect_with(shmgc_heap *heap, unsigned int flags, uint64_t *resume);

SHMGC_END_DECLS_

#endif /* SHMGC_HEAP_H */
