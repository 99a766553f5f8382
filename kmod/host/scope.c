// SPDX-License-Identifier: GPL-2.0
#include <linux/ipc_namespace.h>
#include <linux/nsproxy.h>
#include <linux/proc_ns.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "host/account.h"
#include "host/scope.h"

LIST_HEAD(shmgc_scopes);

/* The caller's namespace, or NULL for the one that never ends. */
static struct ipc_namespace *current_ns(void)
{
	struct ipc_namespace *ns = current->nsproxy->ipc_ns;

	return IS_ENABLED(CONFIG_IPC_NS) && ns->ns.inum != PROC_IPC_INIT_INO ? ns : NULL;
}

/* Where capabilities count for the names that the caller sees. */
struct user_namespace *shmgc_scope_user_ns(void)
{
	return current_ns() ? current_ns()->user_ns : &init_user_ns;
}

bool shmgc_scope_is_current(const struct shmgc_scope *scope)
{
	return scope->ns == current_ns();
}

/* The caller's scope, or NULL if it has no names. */
struct shmgc_scope *shmgc_scope_find(void)
{
	struct shmgc_scope *scope;

	list_for_each_entry(scope, &shmgc_scopes, link) {
		if (shmgc_scope_is_current(scope))
			return scope;
	}
	return NULL;
}

/* The caller's scope, made if need be, or NULL. */
struct shmgc_scope *shmgc_scope_open(void)
{
	struct shmgc_scope *scope = shmgc_scope_find();

	if (scope)
		return scope;
	scope = kzalloc(sizeof(*scope), SHMGC_GFP);
	if (!scope)
		return NULL;

	/* The functions behind these operations are not exported. */
	scope->ns = current_ns();
	if (scope->ns)
		scope->ns->ns.ops->get(current);
	INIT_LIST_HEAD(&scope->heaps);
	list_add(&scope->link, &shmgc_scopes);
	return scope;
}

/* Frees the scope if it has no names left. */
void shmgc_scope_close(struct shmgc_scope *scope)
{
	if (!list_empty(&scope->heaps))
		return;
	list_del(&scope->link);
	if (scope->ns)
		scope->ns->ns.ops->put(&scope->ns->ns);
	kfree(scope);
}

/* Whether only this module keeps the namespace, so that nobody can enter it again. */
bool shmgc_scope_is_dead(const struct shmgc_scope *scope)
{
	return scope->ns && ns_ref_read(scope->ns) == 1;
}
