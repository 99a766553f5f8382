/* SPDX-License-Identifier: MIT */
/*
 * A bundle is a tagged word that stands for several references, in the process that made it. It is
 * for read-only clients, which cannot make an object to hold them. Like an object, it is good until
 * the section ends, and for as long as a handle holds it.
 */
#ifndef SHMGC_RUNTIME_BUNDLE_H
#define SHMGC_RUNTIME_BUNDLE_H

#include <shmgc.h>

#define SHMGC__BUNDLE_TAG 0x6d /* the word's low byte; no stored value has it */

static inline bool shmgc__is_bundle(const void *ref)
{
	return (uint8_t)(uintptr_t)ref == SHMGC__BUNDLE_TAG;
}

struct shmgc__bundle_user {
	const shmgc_thread *t;
	uint64_t state;
};

struct shmgc__bundle_member {
	void *ref;
	shmgc_handle handle;
};

/**
 * struct shmgc__bundle - the record of a bundle, guarded by the lock of the heap's handles
 * @next: among the heap's
 * @size: in bytes
 * @word: the bundle
 * @serial: of the attachment whose slots are in @users; a fork leaves those behind
 * @holders: how many handles hold @word
 * @user_count: the length of @users
 * @users: each thread that has had @word, and its state at the last time
 * @count: the length of @members
 * @members: each has a handle while there are @holders, and otherwise only its reference
 */
struct shmgc__bundle {
	struct shmgc__bundle *next;
	size_t size;
	void *word;
	uint64_t serial;
	size_t holders;
	size_t user_count;
	struct shmgc__bundle_user *users;
	size_t count;
	struct shmgc__bundle_member members[];
};

void *shmgc__bundle_new(shmgc_thread *t, void *const *refs, size_t count);
/* The reference at @index, or NULL with ESTALE if this process has no such bundle. */
void *shmgc__bundle_get(shmgc_thread *t, const void *word, size_t index);

/* For handle.c, which has the lock */

struct shmgc__bundle *shmgc__bundle_find_locked(const shmgc_heap *heap, const void *word);
/* Keeps the record until the section of @t has ended. */
void shmgc__bundle_use_locked(shmgc_thread *t, struct shmgc__bundle *bundle);
/* Frees the records that nothing can reach, or at the heap's last close all. */
void shmgc__bundles_sweep_locked(shmgc_heap *heap);
void shmgc__bundles_free(shmgc_heap *heap);

#endif /* SHMGC_RUNTIME_BUNDLE_H */
