/* SPDX-License-Identifier: MIT */
/*
 * What the library keeps for a thread, from its first section or error until it exits.
 *
 * The library's thread-local storage is static, and dlopen() has little of that to give. Add to
 * struct shmgc__thread instead of declaring a __thread variable.
 */
#ifndef SHMGC_BASE_TLS_H
#define SHMGC_BASE_TLS_H

#include <shmgc.h>

struct shmgc__thread {
	/* The thread's slots in the heaps that it has entered. runtime/thread.c owns these. */
	struct shmgc__registration *registrations;
	unsigned int count;
	void (*unregister)(struct shmgc__thread *self); /* if set, it runs as the thread exits */

	bool exiting;
	uint64_t refused_bytes; /* if the last failure was a full heap's, what it had no room for */
	char message[1024];
};

/* The calling thread's record, or NULL if there is none and none is made. Keeps errno. */
struct shmgc__thread *shmgc__self(bool create);

#endif /* SHMGC_BASE_TLS_H */
