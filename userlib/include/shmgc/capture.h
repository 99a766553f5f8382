/* SPDX-License-Identifier: MIT */
/*
 * Captures: private copies of a heap as it is at one moment between its writers' sections.
 *
 * Writers wait at their next section while the kernel copies the heap in memory.
 * Readers go on. After that the heap is not involved, so a program can examine
 * the copy for as long as it likes. References in it are the heap's addresses
 * of that moment, and have to be looked up with shmgc_capture_object().
 */
#ifndef SHMGC_CAPTURE_H
#define SHMGC_CAPTURE_H

#include <shmgc/base.h>

SHMGC_BEGIN_DECLS_

typedef struct shmgc_capture shmgc_capture;

/*
 * Takes SHMGC_CAPTURE_* flags. It works with SHMGC_READ_ONLY and SHMGC_NO_ATTACH,
 * and on a full or damaged heap. The heap must stay open until the capture is freed.
 * It does not wait for a section whose thread has not run for half of the patience.
 *
 * EDEADLK  called inside a section
 * EBUSY    a writer has kept running in its section for the heap's patience
 * ENOMEM   there is no memory for the copy
 * EDQUOT   this user's other captures take too much of it
 * ESTALE   the heap was reset meanwhile
 */
shmgc_capture *shmgc_capture_take(shmgc_heap *heap, unsigned int flags);

/* NULL is ignored. Keeps errno and the error message. */
void shmgc_capture_free(shmgc_capture *capture);

/*
 * The root, channel, message or held reference after @entry, or the first if
 * that is NULL. NULL at the end. <linux/shmgc.h> describes the struct.
 */
const struct shmgc_capture_entry *shmgc_capture_next(const shmgc_capture *capture,
						     const struct shmgc_capture_entry *entry);

/* The name of a root or a channel, or NULL. */
static inline const char *shmgc_capture_entry_name(const struct shmgc_capture_entry *entry)
{
	return entry->name_size ? (const char *)(entry + 1) : NULL;
}

/*
 * The copy of the object at @ref, for which shmgc_length() and shmgc_type_id_of()
 * work. Takes any word, and gives NULL without an error if there is no object.
 */
const void *shmgc_capture_object(const shmgc_capture *capture, uint64_t ref);

/*
 * Calls @visit with each reference in the object at @ref that keeps something alive.
 * Weak references, NULL and values with bit 0 set are left out.
 */
void shmgc_capture_visit(const shmgc_capture *capture, uint64_t ref,
			 void (*visit)(void *context, uint64_t ref), void *context);

/*
 * Checks all that the entries lead to. Only SHMGC_COLLECT_VERIFY flags a heap as damaged.
 *
 * EUCLEAN  a reference or a header is impossible, or a store has missed the barrier
 */
int shmgc_capture_verify(const shmgc_capture *capture);

SHMGC_END_DECLS_

#endif /* SHMGC_CAPTURE_H */
