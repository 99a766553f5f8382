// SPDX-License-Identifier: GPL-2.0
/* The ioctls that only look. They all work on a full heap and on a damaged one. */
#include <linux/cred.h>
#include <linux/uaccess.h>

#include "client.h"

static void describe_straggler(struct shmgc_mutator_thread *thread,
			       struct shmgc_straggler *straggler)
{
	struct task_struct *task = shmgc_task_of(thread);
	char comm[TASK_COMM_LEN];

	straggler->client = shmgc_client_of(thread->mutator)->id;
	straggler->age_ns = ktime_get_ns() - thread->section.seen;
	straggler->pid = task_tgid_vnr(task);
	straggler->tid = task_pid_vnr(task);
	strscpy(straggler->comm, get_task_comm(comm, task), sizeof(straggler->comm));
}

void shmgc_inspect_stats(struct shmgc_heap *heap, struct shmgc_heap_stats *stats)
{
	struct shmgc_mutator_thread *thread;
	struct shmgc_gc *gc = &heap->gc;
	struct shmgc_mutator *mutator;
	u64 charged;

	mutex_lock(&gc->lock);
	shmgc_gc_stats(gc, stats);
	charged = atomic_long_read(&heap->account.bytes);
	list_for_each_entry(mutator, &gc->mutators, link) {
		charged += atomic_long_read(&shmgc_client_of(mutator)->account.bytes);
		stats->clients++;
		list_for_each_entry(thread, &mutator->threads, link)
			stats->threads++;
	}
	thread = shmgc_stop_culprit(gc);
	if (thread)
		describe_straggler(thread, &stats->straggler);
	mutex_unlock(&gc->lock);

	stats->metadata_bytes = sizeof(*heap) + charged - min(charged, stats->committed_bytes);
	stats->roots = READ_ONCE(heap->nr_roots);
}

int shmgc_ioctl_stats(struct shmgc_call *call)
{
	shmgc_inspect_stats(call->file->private_data, call->arg);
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

/* A count of the references held by one client or all, and room for the first few. */
struct census {
	u64 client;
	u64 counts[SHMGC_HELD_MESSAGE + 1];
	u64 total;
	struct shmgc_held *entries;
	u32 capacity;
};

static void count_held(struct census *census, u64 ref, u64 client, u32 kind)
{
	if (!ref || (census->client && census->client != client))
		return;
	if (census->total < census->capacity)
		census->entries[census->total] =
			(struct shmgc_held){ .ref = ref, .client = client, .kind = kind };
	census->counts[kind]++;
	census->total++;
}

/* Needs the gate. */
static void take_census(struct shmgc_gc *gc, struct census *census)
{
	struct shmgc_mutator *mutator;
	struct shmgc_anchor *anchor;
	u32 i;

	list_for_each_entry(mutator, &gc->mutators, link) {
		u64 id = shmgc_client_of(mutator)->id;

		if (census->client && census->client != id)
			continue;
		for (i = 0; i < mutator->handles.count; i++) {
			count_held(census, READ_ONCE(mutator->handles.shared[i]), id,
				   SHMGC_HELD_HANDLE);
			if (i % SHMGC_HANDLE_CHUNK == 0)
				cond_resched();
		}
	}
	for (i = 0; i < ARRAY_SIZE(gc->anchors); i++) {
		list_for_each_entry(anchor, &gc->anchors[i], link)
			count_held(census, anchor->ref, anchor->client, anchor->kind);
	}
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
	struct census census = { .client = client->id };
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
	mutex_unlock(&client->lock);

	err = shmgc_gate_enter(gc);
	if (err)
		return err;
	describe_threads(gc, client, info);
	take_census(gc, &census);
	shmgc_gate_leave(gc);
	info->handles = census.counts[SHMGC_HELD_HANDLE];
	info->pins = census.counts[SHMGC_HELD_PIN];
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

static int gated_census(struct shmgc_gc *gc, struct census *census)
{
	int err = shmgc_gate_enter(gc);

	if (!err) {
		take_census(gc, census);
		shmgc_gate_leave(gc);
	}
	return err;
}

int shmgc_ioctl_held(struct shmgc_call *call)
{
	struct shmgc_heap *heap = call->file->private_data;
	struct shmgc_ioc_held *arg = call->arg;
	struct census first = {}, census = {};
	int err = gated_census(&heap->gc, &first);

	arg->count = min_t(u64, first.total, U32_MAX);
	if (err || !arg->capacity || !arg->count)
		return err;

	/* With some to spare, so that a few made meanwhile do not leave a gap in the list. */
	census.capacity = min_t(u64, arg->capacity, 2 * first.total);
	census.entries = kvcalloc(census.capacity, sizeof(*census.entries), SHMGC_GFP);
	if (!census.entries)
		return -ENOMEM;

	err = gated_census(&heap->gc, &census);
	if (!err && census.total > census.capacity && census.capacity < arg->capacity)
		err = -EAGAIN;
	arg->count = min_t(u64, census.total, U32_MAX);
	if (!err && copy_to_user(u64_to_user_ptr(arg->entries), census.entries,
				 min(arg->count, census.capacity) * sizeof(*census.entries)))
		err = -EFAULT;
	kvfree(census.entries);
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
