// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/sysfs.h>

#include "files/sysfs.h"
#include "host/ledger.h"
#include "services/inspect.h"
#include "services/registry.h"

/* A file that shows the u64 at an offset into a struct. */
struct counter {
	struct kobj_attribute file;
	size_t offset;
};

#define COUNTER(file_name, show_function, at)                                      \
	(&((struct counter){ .file = __ATTR(file_name, 0444, show_function, NULL), \
			     .offset = (at) })                                     \
		  .file.attr)

/* A heap's directory. It may outlast the heap, but its files do not. */
struct heap_directory {
	struct kobject kobj;
	struct shmgc_heap *heap;
};

static struct kobject *top, *heaps, *collectors;

static struct shmgc_heap *heap_of(struct kobject *kobj)
{
	return container_of(kobj, struct heap_directory, kobj)->heap;
}

static u64 counter_in(const void *base, struct kobj_attribute *file)
{
	return READ_ONCE(*(const u64 *)(base + container_of(file, struct counter, file)->offset));
}

/* Anyone can read these, so no lock is taken: a starved reader would hold up the heap. */
static ssize_t show_heap_counter(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	struct shmgc_heap_stats stats;

	shmgc_inspect_counters(heap_of(kobj), &stats);
	return sysfs_emit(buffer, "%llu\n", counter_in(&stats, file));
}

static ssize_t name_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return sysfs_emit(buffer, "%*pEsh\n", (int)strlen(heap_of(kobj)->name),
			  heap_of(kobj)->name);
}

static ssize_t damage_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	struct shmgc_heap_stats stats;

	shmgc_inspect_counters(heap_of(kobj), &stats);
	return sysfs_emit(buffer, "%u\n", stats.damage.cause);
}

/* Names belong to namespaces, and sysfs does not. */
static struct kobj_attribute name_file = __ATTR_RO_MODE(name, 0400);
static struct kobj_attribute damage_file = __ATTR_RO(damage);

#define HEAP(field) COUNTER(field, show_heap_counter, offsetof(struct shmgc_heap_stats, field))

static struct attribute *heap_attrs[] = {
	&name_file.attr,
	&damage_file.attr,
	HEAP(max_size),
	HEAP(limit_bytes),
	HEAP(committed_bytes),
	HEAP(used_bytes),
	HEAP(live_bytes),
	HEAP(frozen_bytes),
	HEAP(metadata_bytes),
	HEAP(nursery_bytes),
	HEAP(allocated_bytes),
	HEAP(reclaimed_bytes),
	HEAP(moved_bytes),
	HEAP(cycles),
	HEAP(young_cycles),
	HEAP(full_cycles),
	HEAP(moving_cycles),
	HEAP(frozen_cycles),
	HEAP(abandoned_stops),
	HEAP(evictions),
	HEAP(deaths_in_section),
	HEAP(deaths_in_pause),
	HEAP(pause_total_ns),
	HEAP(pause_max_ns),
	HEAP(pause_last_ns),
	HEAP(clients),
	HEAP(threads),
	HEAP(roots),
	HEAP(types),
	HEAP(pins),
	HEAP(tickets),
	HEAP(messages),
	HEAP(reserved_bytes),
	HEAP(pin_bytes),
	HEAP(ticket_bytes),
	HEAP(message_bytes),
	HEAP(pin_gap_bytes),
	HEAP(traces),
	HEAP(tracing),
	HEAP(tracing_cycles),
	HEAP(delayed_ns),
	HEAP(evacuated_bytes),
	HEAP(tenuring_cycles),
	HEAP(hole_bytes),
	HEAP(resets),
	HEAP(last_resorts),
	NULL,
};
ATTRIBUTE_GROUPS(heap);

static void release_heap(struct kobject *kobj)
{
	kfree(container_of(kobj, struct heap_directory, kobj));
}

static const struct kobj_type heap_type = {
	.release = release_heap,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = heap_groups,
};

static struct heap_directory **directory_of(struct shmgc_heap *heap)
{
	return shmgc_heap_state(heap, &shmgc_sysfs_service);
}

static int init_heap(struct shmgc_heap *heap)
{
	struct heap_directory *directory = kzalloc(sizeof(*directory), SHMGC_GFP);
	int err;

	if (!directory)
		return -ENOMEM;
	directory->heap = heap;
	*directory_of(heap) = directory;
	err = kobject_init_and_add(&directory->kobj, &heap_type, heaps, "%llu", heap->id);
	if (err)
		kobject_put(&directory->kobj);
	return err;
}

static void destroy_heap(struct shmgc_heap *heap)
{
	/* This waits for those who are reading a file. */
	kobject_del(&(*directory_of(heap))->kobj);
	kobject_put(&(*directory_of(heap))->kobj);
}

struct shmgc_service shmgc_sysfs_service = {
	.heap_size = sizeof(struct heap_directory *),
	.init_heap = init_heap,
	.destroy_heap = destroy_heap,
};

static struct shmgc_kthread *kthread_of(struct kobject *kobj)
{
	return container_of(kobj, struct shmgc_kthread, kobj);
}

static ssize_t show_work(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return sysfs_emit(buffer, "%llu\n",
			  counter_in(shmgc_collector_stats(kthread_of(kobj)->collector), file));
}

static ssize_t rescues_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return sysfs_emit(buffer, "%llu\n", READ_ONCE(kthread_of(kobj)->rescues));
}

static struct kobj_attribute rescues_file = __ATTR_RO(rescues);

#define WORK(field) COUNTER(field, show_work, offsetof(struct shmgc_collector_stats, field))

static struct attribute *kthread_attrs[] = {
	WORK(marked_objects),
	WORK(moved_objects),
	WORK(moved_bytes),
	WORK(flushed_bytes),
	WORK(busy_ns),
	WORK(coordinating_ns),
	WORK(tracing_ns),
	WORK(ring_full),
	WORK(rescans),
	&rescues_file.attr,
	NULL,
};
ATTRIBUTE_GROUPS(kthread);

static void release_kthread(struct kobject *kobj)
{
	kfree(kthread_of(kobj));
}

static const struct kobj_type kthread_type = {
	.release = release_kthread,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = kthread_groups,
};

int shmgc_sysfs_add_kthread(struct shmgc_kthread *kthread)
{
	return kobject_init_and_add(&kthread->kobj, &kthread_type, collectors, "%u", kthread->cpu);
}

static ssize_t show_sent(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	struct shmgc_kthread *kthread;
	u64 sent = 0;

	shmgc_for_each_kthread(kthread)
		sent += counter_in(shmgc_collector_stats(kthread->collector)->sent, file);
	return sysfs_emit(buffer, "%llu\n", sent);
}

#define MESSAGE(file_name, id) \
	COUNTER(file_name, show_sent, (SHMGC_MSG_##id - SHMGC_MSG_FIRST) * sizeof(u64))

static struct attribute *message_attrs[SHMGC_MSG_KINDS + 1] = {
	MESSAGE(start, START),
	MESSAGE(marked, MARKED),
	MESSAGE(mark_done, MARK_DONE),
	MESSAGE(confirm, CONFIRM),
	MESSAGE(confirmed, CONFIRMED),
	MESSAGE(large_query, LARGE_QUERY),
	MESSAGE(large_info, LARGE_INFO),
	MESSAGE(compact, COMPACT),
	MESSAGE(move, MOVE),
	MESSAGE(compact_done, COMPACT_DONE),
	MESSAGE(flush, FLUSH),
	MESSAGE(map_query, MAP_QUERY),
	MESSAGE(map_info, MAP_INFO),
	MESSAGE(flush_done, FLUSH_DONE),
	MESSAGE(finish, FINISH),
};

static const struct attribute_group message_group = { .name = "messages", .attrs = message_attrs };

/* These read the collectors, so they come after them and go before them. */
int __init shmgc_sysfs_add_messages(void)
{
	return sysfs_create_group(top, &message_group);
}

void shmgc_sysfs_remove_messages(void)
{
	sysfs_remove_group(top, &message_group);
}

static ssize_t abi_version_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return sysfs_emit(buffer, "%d\n", SHMGC_ABI_VERSION);
}

static ssize_t heaps_in_use_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return sysfs_emit(buffer, "%lu\n", shmgc_registry_count());
}

static ssize_t charged_bytes_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return sysfs_emit(buffer, "%ld\n", shmgc_quota_total());
}

static ssize_t kmem_accounting_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return sysfs_emit(buffer, "%d\n", shmgc_kernel_charges_cgroups());
}

static struct kobj_attribute abi_version_file = __ATTR_RO(abi_version);
static struct kobj_attribute heaps_in_use_file = __ATTR_RO(heaps_in_use);
static struct kobj_attribute charged_bytes_file = __ATTR_RO(charged_bytes);
static struct kobj_attribute kmem_accounting_file = __ATTR_RO(kmem_accounting);

static struct attribute *top_attrs[] = {
	&abi_version_file.attr,
	&heaps_in_use_file.attr,
	&charged_bytes_file.attr,
	&kmem_accounting_file.attr,
	NULL,
};

static const struct attribute_group top_group = { .attrs = top_attrs };

void shmgc_sysfs_exit(void)
{
	kobject_put(collectors);
	kobject_put(heaps);
	kobject_put(top);
}

int __init shmgc_sysfs_init(void)
{
	int err = -ENOMEM;

	top = kobject_create_and_add(KBUILD_MODNAME, kernel_kobj);
	if (!top)
		return -ENOMEM;
	heaps = kobject_create_and_add("heaps", top);
	collectors = kobject_create_and_add("collectors", top);
	if (heaps && collectors)
		err = sysfs_create_group(top, &top_group);
	if (err)
		shmgc_sysfs_exit();
	return err;
}
