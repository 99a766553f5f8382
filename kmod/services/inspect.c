// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "host/identity.h"
#include "services/handle.h"
#include "services/inspect.h"
#include "services/pin.h"
#include "services/queue.h"
#include "services/root.h"

/* References that a listing copies out at a time. */
#define HELD_BATCH 160

/* Adds what the collector does not know. */
static void complete_stats(struct shmgc_heap *heap, struct shmgc_heap_stats *stats)
{
	u64 charged = atomic_long_read(&heap->account.quota.bytes) +
		      atomic_long_read(&heap->client_bytes);

	stats->metadata_bytes = sizeof(*heap) + shmgc_services_heap_size() + charged -
				min(charged, stats->committed_bytes);
	stats->host = SHMGC_THIS_HOST;
	stats->roots = shmgc_root_count(heap);
	stats->resets = (atomic64_read(&heap->resets) + 1) / 2;
}

/* All but the straggler. It takes no lock, so the numbers may not agree. */
void shmgc_inspect_counters(struct shmgc_heap *heap, struct shmgc_heap_stats *stats)
{
	shmgc_gc_stats_racy(heap->gc, stats);
	complete_stats(heap, stats);
}

int shmgc_ioctl_stats(struct shmgc_heap *heap, void *data)
{
	shmgc_chores_wait_unless_paused(&heap->chores);
	shmgc_gc_stats(heap->gc, data);
	complete_stats(heap, data);
	return 0;
}

int shmgc_ioctl_pauses(struct shmgc_heap *heap, void *data)
{
	struct shmgc_ioc_pauses *arg = data;
	u64 counts[SHMGC_PAUSE_BUCKETS];

	if (arg->kind >= SHMGC_PAUSE_KINDS || arg->reserved)
		return -EINVAL;
	shmgc_gc_pauses(heap->gc, arg->kind, counts);
	return copy_to_user(u64_to_user_ptr(arg->counts), counts, sizeof(counts)) ? -EFAULT : 0;
}

static int describe_client(struct shmgc_client *client, struct shmgc_client_info *info)
{
	memset(info, 0, sizeof(*info));
	info->id = client->id;
	info->uid = from_kuid_munged(current_user_ns(), client->uid);

	mutex_lock(&client->lock);
	info->flags = (client->mm ? 0 : SHMGC_CLIENT_UNBOUND) |
		      (shmgc_mutator_is_read_only(client->mutator) ? SHMGC_CLIENT_READ_ONLY : 0);
	info->pid = pid_vnr(client->pid);
	strscpy(info->comm, client->comm, sizeof(info->comm));
	mutex_unlock(&client->lock);
	info->handles = shmgc_handle_count(client);
	info->pins = shmgc_pin_count(client);
	info->jobs = shmgc_job_count(client);
	return shmgc_mutator_describe(client->mutator, info);
}

int shmgc_ioctl_client_next(struct shmgc_heap *heap, void *data)
{
	struct shmgc_client_info *info = data;
	struct shmgc_client *client;
	int err = shmgc_chores_wait(&heap->chores);

	if (err)
		return err;
	if (mutex_lock_killable(&heap->clients_lock))
		return -EINTR;
	err = -ENOENT;
	list_for_each_entry(client, &heap->clients, link) {
		if (client->id > info->id) {
			err = describe_client(client, info);
			break;
		}
	}
	mutex_unlock(&heap->clients_lock);
	return err;
}

int shmgc_ioctl_locate(struct shmgc_heap *heap, void *data)
{
	return shmgc_gc_locate(heap->gc, data);
}

struct listing {
	struct shmgc_ioc_held *arg;
	struct shmgc_held batch[HELD_BATCH];
};

static int copy_batch(void *context, u32 count)
{
	struct listing *listing = context;
	struct shmgc_ioc_held *arg = listing->arg;
	struct shmgc_held __user *entries = u64_to_user_ptr(arg->entries);

	if (fatal_signal_pending(current))
		return -EINTR;
	if (arg->count < arg->capacity &&
	    copy_to_user(entries + arg->count, listing->batch,
			 min(count, arg->capacity - arg->count) * sizeof(*entries)))
		return -EFAULT;
	arg->count += min(count, U32_MAX - arg->count);
	return 0;
}

int shmgc_ioctl_held(struct shmgc_heap *heap, void *data)
{
	struct listing *listing = kzalloc(sizeof(*listing), SHMGC_GFP);
	struct shmgc_ioc_held *arg = data;
	int err;

	arg->count = 0;
	if (!listing)
		return -ENOMEM;
	listing->arg = arg;
	err = shmgc_chores_wait(&heap->chores);
	err = err ?: shmgc_gc_list_held(heap->gc, listing->batch, HELD_BATCH, copy_batch, listing);
	kfree(listing);
	return err;
}
