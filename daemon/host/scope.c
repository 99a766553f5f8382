// SPDX-License-Identifier: GPL-2.0
/* A daemon has one scope for names, which never ends. */
#include "host/scope.h"

LIST_HEAD(shmgc_scopes);

static struct shmgc_scope scope = { .heaps = { &scope.heaps, &scope.heaps } };

struct user_namespace *shmgc_scope_user_ns(void)
{
	return NULL;
}

bool shmgc_scope_is_current(const struct shmgc_scope *other)
{
	return true;
}

struct shmgc_scope *shmgc_scope_find(void)
{
	return &scope;
}

struct shmgc_scope *shmgc_scope_open(void)
{
	return &scope;
}

void shmgc_scope_close(struct shmgc_scope *other)
{
}

bool shmgc_scope_is_dead(const struct shmgc_scope *other)
{
	return false;
}
