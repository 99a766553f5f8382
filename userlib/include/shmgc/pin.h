/* SPDX-License-Identifier: MIT */
/*
 * Pins: bytes of an object that stay alive and in place outside sections, for
 * read(), O_DIRECT or another library's buffer. They hold no references.
 *
 * Pinned bytes can be changed with atomic operations, but cannot hold a
 * process-shared mutex or semaphore: futexes fail there with EFAULT, and the C
 * library then aborts. Use compare-and-swap, or wait on a channel.
 *
 * A pin belongs to one process and keeps its heap open. Any thread may use it,
 * and a child of fork() gets a copy. Read-only clients can pin too. Every call
 * that makes a pin returns NULL on failure, and can fail with:
 *
 *   ENOSPC  the process has pinned SHMGC_PINS_MAX times in this heap
 *   EDQUOT  the user's quota is used up
 */
#ifndef SHMGC_PIN_H
#define SHMGC_PIN_H

#include <shmgc/base.h>

SHMGC_BEGIN_DECLS_

#define SHMGC_PIN_DEPTH_MAX 16 /* ranges of ranges */
#define SHMGC_PIN_ALIGNMENT_MAX (1U << 21)

typedef struct shmgc_pin shmgc_pin;

/*
 * Pins @length bytes at @address, in the payload of @object. With a NULL
 * @object the kernel searches for it, which is slower.
 *
 * EFAULT  there is no such object
 * ERANGE  the bytes are not wholly inside it, or some belong to a reference
 */
shmgc_pin *shmgc_pin_open(shmgc_thread *t, const void *object, const void *address, size_t length);

/*
 * Pins a part of another pin, without a system call. The two can be closed in
 * either order.
 *
 * ERANGE  the range is not wholly inside @parent
 * ELOOP   @parent is SHMGC_PIN_DEPTH_MAX ranges deep
 */
shmgc_pin *shmgc_pin_open_range(shmgc_pin *parent, size_t offset, size_t length);

/*
 * Pins the bytes that a key from shmgc_pin_share() stands for. Needs no section.
 *
 * ENOENT  no such key: its pin was closed, or its process has ended
 * ERANGE  the key's bytes cannot be pinned
 */
shmgc_pin *shmgc_pin_open_key(shmgc_heap *heap, uint64_t key);

/*
 * Allocates @length zeroed bytes at a multiple of @alignment, and pins them.
 * They lie inside an object of type "shmgc.pinned". Outside a section this
 * waits for a cycle if it has to. Fails as shmgc_new(), and:
 *
 * EINVAL  @alignment is not a power of two up to SHMGC_PIN_ALIGNMENT_MAX
 */
shmgc_pin *shmgc_pin_new(shmgc_heap *heap, size_t length, size_t alignment);

/*
 * Gives a key with which any client of the heap can pin the same bytes, until
 * this pin is closed. Keys are never reused. Returns 0 on failure.
 */
uint64_t shmgc_pin_share(shmgc_pin *pin);

/* Needs no section; NULL is ignored. Keeps errno and the error message. */
void shmgc_pin_close(shmgc_pin *pin);

void *shmgc_pin_address(const shmgc_pin *pin);
size_t shmgc_pin_length(const shmgc_pin *pin);

/* The object that the bytes lie in: a reference to store, hold or send. */
void *shmgc_pin_object(const shmgc_pin *pin);

SHMGC_END_DECLS_

#endif /* SHMGC_PIN_H */
