// SPDX-License-Identifier: GPL-2.0
#include "core/client.h"
#include "services/admin.h"
#include "services/registry.h"

#define SET_ACCESS (SHMGC_SET_MODE | SHMGC_SET_UID | SHMGC_SET_GID)
#define SET_ALL (2 * SHMGC_SET_GID - 1)

static void merge(struct shmgc_config *config, const struct shmgc_ioc_set *arg)
{
	bool may_shrink = !(arg->mask & SHMGC_SET_NO_SHRINK);

	if ((arg->mask & SHMGC_SET_MAX_SIZE) &&
	    (may_shrink || arg->config.max_size > config->max_size))
		config->max_size = arg->config.max_size;
	if (arg->mask & SHMGC_SET_MIN_SIZE)
		config->min_size = arg->config.min_size;
	if (arg->mask & SHMGC_SET_STALL_SIZE)
		config->stall_size = arg->config.stall_size;
	if (arg->mask & SHMGC_SET_PAUSE_GOAL)
		config->pause_goal_us = arg->config.pause_goal_us;
	if (arg->mask & SHMGC_SET_PATIENCE)
		config->patience_ms = arg->config.patience_ms;
	if (arg->mask & SHMGC_SET_POLICY)
		config->policy = arg->config.policy;
}

int shmgc_ioctl_set(struct shmgc_heap *heap, void *data)
{
	struct shmgc_ioc_set *arg = data;
	struct shmgc_heap_info info;
	int err;

	if ((arg->mask & ~(SET_ALL | SHMGC_SET_NO_SHRINK)) || arg->reserved)
		return -EINVAL;
	if (mutex_lock_killable(&heap->admin_lock))
		return -EINTR;

	shmgc_gc_describe(heap->gc, &info);
	merge(&info.config, arg);
	err = shmgc_registry_set_access(heap, arg->mask, &arg->config, false);
	if (!err && (arg->mask & ~SET_ACCESS))
		err = shmgc_gc_configure(heap->gc, &info.config);
	err = err ?: shmgc_registry_set_access(heap, arg->mask, &arg->config, true);
	mutex_unlock(&heap->admin_lock);
	return err;
}

int shmgc_ioctl_collect(struct shmgc_heap *heap, void *data)
{
	struct shmgc_ioc_collect *arg = data;

	if ((arg->flags & ~(SHMGC_COLLECT_YOUNG | SHMGC_COLLECT_VERIFY | SHMGC_COLLECT_SHUFFLE |
			    SHMGC_COLLECT_COMPACT)) ||
	    arg->reserved)
		return -EINVAL;
	/* The cycle must not find what clients held that have ended by now. */
	return shmgc_chores_wait(&heap->chores) ?:
		       shmgc_gc_collect(heap->gc, arg->flags, &arg->cookie);
}

int shmgc_ioctl_evict(struct shmgc_heap *heap, void *data)
{
	struct shmgc_ioc_id *arg = data;

	return shmgc_client_evict(heap, arg->id);
}

int shmgc_ioctl_reset(struct shmgc_heap *heap, void *data)
{
	struct shmgc_ioc_flags *arg = data;

	if (arg->flags || arg->reserved)
		return -EINVAL;
	if (mutex_lock_killable(&heap->admin_lock))
		return -EINTR;
	atomic64_inc(&heap->resets);
	shmgc_client_evict_all(heap);
	shmgc_services_before_reset(heap);
	shmgc_gc_reset(heap->gc);
	shmgc_services_after_reset(heap);
	atomic64_inc(&heap->resets);
	mutex_unlock(&heap->admin_lock);
	return 0;
}
