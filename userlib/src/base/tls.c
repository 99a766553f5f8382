// SPDX-License-Identifier: MIT
/* Making and freeing a thread's record. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "base/tls.h"

static __thread SHMGC__TLS_MODEL struct shmgc__thread *own_record;

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t exit_key;
static bool have_key;

static void forget_thread(void *value)
{
	struct shmgc__thread *self = value;

	/*
	 * The program's own destructors may still leave a section. Setting the key again makes
	 * the C library call this once more, after it has run them.
	 */
	if (!self->exiting) {
		self->exiting = true;
		if (!pthread_setspecific(exit_key, self))
			return;
	}
	if (self->unregister)
		self->unregister(self);
	own_record = NULL;
	free(self);
}

static void create_key(void)
{
	have_key = !pthread_key_create(&exit_key, forget_thread);
}

struct shmgc__thread *shmgc__self(bool create)
{
	struct shmgc__thread *self = own_record;
	int saved = errno;

	if (self || !create)
		return self;
	pthread_once(&key_once, create_key);
	self = calloc(1, sizeof(*self));
	if (self && have_key && !pthread_setspecific(exit_key, self))
		own_record = self;
	else
		free(self);
	errno = saved;
	return own_record;
}
