// SPDX-License-Identifier: GPL-2.0
/* The ioctls that only look. They all work on a full heap and on a damaged one. */
#include <linux/cred.h>
#include <linux/uaccess.h>

#include "client.h"
#include "pin.h"

static void describe_straggler(struct shmgc_mutator_thread *thread,
			       struct shmgc_straggler *straggler)
{
	struct task_struct *task = shmgc_task_of(thread);
	char comm[TASK_COMM_LEN];

	straggler->client = shmgc_client_of(thread->mutator)->id;
	straggler->age_ns = ktime_get_ns() - (thread->section.seen ?: thread->section.held_since);
	straggler->pid = task_tgid_vnr(task);
	straggler->tid = task_pid_vnr(task);
	strscpy(straggler->comm, get_task_comm(comm, task), sizeof(straggler->comm));
}

/* All but the straggler. Without the collector's lock, the numbers may not agree. */
void shmgc_inspect_counters(struct shmgc_heap *heap, struct shmgc_heap_stats *stats)
{
	u64 charged = atomic_long_read(&heap->account.bytes) +
		      atomic_long_read(&heap->client_bytes);

	shmgc_gc_stats(&heap->gc, stats);
	stats->metadata_bytes = sizeof(*heap) + charged - min(charged, stats->committed_bytes);
	stats->roots = READ_ONCE(heap->nr_roots);
}

int shmgc_ioctl_stats(struct shmgc_call *call)
{
	struct shmgc_heap *heap = call->file->private_data;
	struct shmgc_heap_stats *stats = call->arg;
	struct shmgc_mutator_thread *thread;

	mutex_lock(&heap->gc.lock);
	shmgc_inspect_counters(heap, stats);
	thread = shmgc_blame_suspect(&heap->gc);
	if (thread)
		describe_straggler(thread, &stats->straggler);
	mutex_unlock(&heap->gc.lock);
	return 0;
}

int shmgc_ioctl_pauses(struct shmgc_call *call)
{
	struct shmgc_heap *heap = call->file->private_data;
	struct shmgc_ioc_pauses *arg = call->arg;
	u64 counts[SHMGC_PAUSE_BUCKETS];

	if (arg->kind >= SHMGC_PAUSE_KINDS || arg->reserved)
		return -EINVAL;
	mutex_lock(&heap->gc.lock);
	memcpy(counts, heap->gc.pauses[array_index_nospec(arg->kind, SHMGC_PAUSE_KINDS)],
	       sizeof(counts));
	mutex_unlock(&heap->gc.lock);
	return copy_to_user(u64_to_user_ptr(arg->counts), counts, sizeof(counts)) ? -EFAULT : 0;
}

static void describe_threads(struct shmgc_gc *gc, struct shmgc_client *client,
			     struct shmgc_client_info *info)
{
	struct shmgc_mutator_thread *thread;
	u64 now = ktime_get_ns();

	list_for_each_entry(thread, &client->mutator.threads, link) {
		info->threads++;
		if (!shmgc_mutator_in_section(gc, thread, now))
			continue;
		if (thread->section.horizon)
			info->flags |= SHMGC_CLIENT_STOPPED;
		if (!info->sections++ || now - thread->section.seen > info->oldest_ns) {
			info->oldest_ns = now - thread->section.seen;
			info->oldest_tid = task_pid_vnr(shmgc_task_of(thread));
		}
	}
}

static int describe_client(struct shmgc_client *client, struct shmgc_client_info *info)
{
	struct shmgc_gc *gc = &client->heap->gc;
	int err;

	memset(info, 0, sizeof(*info));
	info->id = client->id;
	info->uid = from_kuid_munged(current_user_ns(), client->uid);

	mutex_lock(&client->lock);
	info->flags = (client->mm ? 0 : SHMGC_CLIENT_UNBOUND) |
		      (client->mutator.read_only ? SHMGC_CLIENT_READ_ONLY : 0);
	info->pid = pid_vnr(client->pid);
	strscpy(info->comm, client->comm, sizeof(info->comm));
	info->handles = shmgc_handle_count(client);
	mutex_unlock(&client->lock);
	info->pins = shmgc_pin_count(client);

	err = shmgc_gate_enter(gc);
	if (err)
		return err;
	describe_threads(gc, client, info);
	shmgc_gate_leave(gc);
	return 0;
}

int shmgc_ioctl_client_next(struct shmgc_call *call)
{
	struct shmgc_heap *heap = call->file->private_data;
	struct shmgc_client_info *info = call->arg;
	struct shmgc_client *client;
	int err = -ENOENT;

	if (mutex_lock_killable(&heap->clients_lock))
		return -EINTR;
	list_for_each_entry(client, &heap->clients, link) {
		if (client->id > info->id) {
			err = describe_client(client, info);
			break;
		}
	}
	mutex_unlock(&heap->clients_lock);
	return err;
}

int shmgc_ioctl_locate(struct shmgc_call *call)
{
	struct shmgc_heap *heap = call->file->private_data;
	struct shmgc_ioc_locate *arg = call->arg;
	struct shmgc_gc *gc = &heap->gc;
	int err = shmgc_gate_enter(gc);

	if (err)
		return err;
	/* A cycle that found damage has left the start bits incomplete. */
	arg->object = shmgc_object_find(gc, arg->address);
	arg->header = shmgc_object_header(gc, arg->object);
	if (!arg->object)
		err = shmgc_gc_damaged(gc) ? -EUCLEAN : -ENOENT;
	shmgc_gate_leave(gc);
	return err;
}
