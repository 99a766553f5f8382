/* SPDX-License-Identifier: GPL-2.0 */
/* The IPC namespaces in which heaps have names. The registry's lock guards all of this. */
#ifndef _SHMGC_SCOPE_H
#define _SHMGC_SCOPE_H

#include <linux/list.h>

/**
 * struct shmgc_scope - one namespace's names
 * @link: in shmgc_scopes
 * @ns: held, so that its address identifies it; NULL for the initial one
 * @heaps: the heaps that have a name here
 */
struct shmgc_scope {
	struct list_head link;
	struct ipc_namespace *ns;
	struct list_head heaps;
};

extern struct list_head shmgc_scopes;

struct user_namespace *shmgc_scope_user_ns(void);
bool shmgc_scope_is_current(const struct shmgc_scope *scope);
struct shmgc_scope *shmgc_scope_find(void);
struct shmgc_scope *shmgc_scope_open(void);
void shmgc_scope_close(struct shmgc_scope *scope);
bool shmgc_scope_is_dead(const struct shmgc_scope *scope);

#endif /* _SHMGC_SCOPE_H */
