// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/user_namespace.h>

#include "core/names.h"
#include "host/scope.h"
#include "services/registry.h"

/* A module is not told when a namespace ends, so it looks this often while it holds one. */
#define REAP_INTERVAL (2 * HZ)

/**
 * struct record - what the registry keeps about a heap
 * @heap: the heap
 * @user_ns: where capabilities over it count; fixed
 * @scope: where its name leads to it, or NULL. The name has a reference to the heap.
 * @named: in that scope's list
 * @awaits_link: it has been made with SHMGC_OPEN_UNLINKED, and has not been linked since
 * @uid: the owner
 * @gid: the group
 * @mode: permission bits
 */
struct record {
	struct shmgc_heap *heap;
	struct user_namespace *user_ns;
	struct shmgc_scope *scope;
	struct list_head named;
	bool awaits_link;
	kuid_t uid;
	kgid_t gid;
	umode_t mode;
};

static void reap(struct work_struct *work);

/* Guards heaps, the scopes and every struct record. */
static DEFINE_MUTEX(registry_lock);
static DEFINE_XARRAY(heaps);
static unsigned long nr_heaps;
static DECLARE_DELAYED_WORK(reaper, reap);

static struct record *record_of(struct shmgc_heap *heap)
{
	return shmgc_heap_state(heap, &shmgc_registry_service);
}

void shmgc_registry_exit(void)
{
	cancel_delayed_work_sync(&reaper);
	xa_destroy(&heaps);
}

unsigned long shmgc_registry_count(void)
{
	return READ_ONCE(nr_heaps);
}

/* The caller takes over the name's reference. */
static void unlink_locked(struct shmgc_heap *heap)
{
	struct record *record = record_of(heap);

	list_del_init(&record->named);
	shmgc_scope_close(record->scope);
	record->scope = NULL;
}

/* Unlinks one heap of a namespace that has ended. */
static struct shmgc_heap *unlink_one_abandoned(void)
{
	struct shmgc_heap *heap = NULL;
	struct shmgc_scope *scope;

	mutex_lock(&registry_lock);
	list_for_each_entry(scope, &shmgc_scopes, link) {
		if (scope->ns)
			queue_delayed_work(shmgc_workqueue, &reaper, REAP_INTERVAL);
		if (shmgc_scope_is_dead(scope)) {
			heap = list_first_entry(&scope->heaps, struct record, named)->heap;
			unlink_locked(heap);
			break;
		}
	}
	mutex_unlock(&registry_lock);
	return heap;
}

static void reap(struct work_struct *work)
{
	struct shmgc_heap *heap;

	while ((heap = unlink_one_abandoned()))
		shmgc_heap_put(heap);
}

static struct shmgc_heap *find_name_locked(const char *name)
{
	struct shmgc_scope *scope = shmgc_scope_find();
	struct record *record;

	if (!scope)
		return NULL;
	list_for_each_entry(record, &scope->heaps, named) {
		if (!strcmp(record->heap->name, name))
			return record->heap;
	}
	return NULL;
}

static bool is_in_view_locked(struct shmgc_heap *heap)
{
	return record_of(heap)->scope && shmgc_scope_is_current(record_of(heap)->scope);
}

/* An id opens what a name would, and for the host's administrator anything. */
static struct shmgc_heap *find_locked(u64 id, const char *name)
{
	struct shmgc_heap *heap = id ? xa_load(&heaps, id) : find_name_locked(name);

	return heap && (is_in_view_locked(heap) || capable(CAP_SYS_ADMIN)) ? heap : NULL;
}

static bool may_open_locked(struct shmgc_heap *heap, bool writable)
{
	struct record *record = record_of(heap);
	umode_t wanted = writable ? 06 : 04, granted = record->mode;

	if (uid_eq(current_euid(), record->uid))
		granted >>= 6;
	else if (in_egroup_p(record->gid))
		granted >>= 3;
	return !(wanted & ~granted) || ns_capable(record->user_ns, CAP_IPC_OWNER);
}

static bool is_owner_locked(struct shmgc_heap *heap)
{
	return uid_eq(current_euid(), record_of(heap)->uid) ||
	       ns_capable(record_of(heap)->user_ns, CAP_SYS_ADMIN);
}

bool shmgc_registry_is_owner(struct shmgc_heap *heap)
{
	bool owner;

	mutex_lock(&registry_lock);
	owner = is_owner_locked(heap);
	mutex_unlock(&registry_lock);
	return owner;
}

/* Any heap by its id, with a reference and no check of permissions, or NULL. */
struct shmgc_heap *shmgc_registry_get(u64 id)
{
	struct shmgc_heap *heap;

	mutex_lock(&registry_lock);
	heap = xa_load(&heaps, id);
	if (heap && !refcount_inc_not_zero(&heap->refs))
		heap = NULL;
	mutex_unlock(&registry_lock);
	return heap;
}

/* The same for the heap with the next higher id, which it stores. */
struct shmgc_heap *shmgc_registry_get_next(unsigned long *id)
{
	struct shmgc_heap *heap;

	mutex_lock(&registry_lock);
	do {
		heap = xa_find_after(&heaps, id, ULONG_MAX, XA_PRESENT);
	} while (heap && !refcount_inc_not_zero(&heap->refs));
	mutex_unlock(&registry_lock);
	return heap;
}

static int link_locked(struct shmgc_heap *heap)
{
	struct record *record = record_of(heap);

	record->scope = shmgc_scope_open();
	if (!record->scope)
		return -ENOMEM;
	record->awaits_link = false;
	list_add(&record->named, &record->scope->heaps);
	shmgc_heap_get(heap);
	if (record->scope->ns)
		queue_delayed_work(shmgc_workqueue, &reaper, REAP_INTERVAL);
	return 0;
}

static int publish_locked(struct shmgc_heap *heap, bool link)
{
	int err;

	if (heap->name[0] && find_name_locked(heap->name))
		return -EEXIST;
	err = xa_insert(&heaps, heap->id, heap, SHMGC_GFP);
	if (err)
		return err;
	WRITE_ONCE(nr_heaps, nr_heaps + 1);
	if (!heap->name[0])
		return 0;
	record_of(heap)->awaits_link = true;
	return link ? link_locked(heap) : 0;
}

/* Lets others find a new heap by its id and, if it has a name and @link is set, by that. */
int shmgc_registry_publish(struct shmgc_heap *heap, bool link)
{
	int err;

	mutex_lock(&registry_lock);
	err = publish_locked(heap, link);
	mutex_unlock(&registry_lock);
	return err;
}

int shmgc_ioctl_link(struct shmgc_heap *heap, void *data)
{
	struct record *record = record_of(heap);
	struct shmgc_ioc_flags *arg = data;
	int err;

	mutex_lock(&registry_lock);
	if (arg->flags || arg->reserved || !record->awaits_link)
		err = -EINVAL;
	else if (record->user_ns != shmgc_scope_user_ns())
		err = -EPERM;
	else
		err = find_name_locked(heap->name) ? -EEXIST : link_locked(heap);
	mutex_unlock(&registry_lock);
	return err;
}

/* A reference to an existing heap that the caller may open, or an ERR_PTR(). */
struct shmgc_heap *shmgc_registry_open(const struct shmgc_ioc_open *arg)
{
	struct shmgc_heap *heap;
	int err = 0;

	mutex_lock(&registry_lock);
	heap = find_locked(arg->id, arg->name);
	if (heap && (arg->flags & SHMGC_OPEN_EXCLUSIVE))
		err = -EEXIST;
	else if (heap && !may_open_locked(heap, !(arg->flags & SHMGC_OPEN_READ_ONLY)))
		err = -EACCES;
	else if (!heap || !refcount_inc_not_zero(&heap->refs))
		err = -ENOENT;
	mutex_unlock(&registry_lock);
	return err ? ERR_PTR(err) : heap;
}

int shmgc_registry_unlink(const struct shmgc_ioc_unlink *arg)
{
	int err = arg->id ? 0 : shmgc_name_check(arg->name);
	struct shmgc_heap *heap;

	if (err)
		return err;

	mutex_lock(&registry_lock);
	heap = find_locked(arg->id, arg->name);
	if (!heap || !record_of(heap)->scope)
		err = -ENOENT;
	else if (!is_owner_locked(heap))
		err = -EPERM;
	else
		unlink_locked(heap);
	mutex_unlock(&registry_lock);

	if (!err)
		shmgc_heap_put(heap);
	return err;
}

/* Checks a change of owner, group or mode by the rules for files, and if @apply makes it. */
int shmgc_registry_set_access(struct shmgc_heap *heap, u32 mask, const struct shmgc_config *config,
			      bool apply)
{
	struct record *record = record_of(heap);
	umode_t mode;
	kuid_t uid;
	kgid_t gid;
	int err = 0;

	mutex_lock(&registry_lock);
	mode = mask & SHMGC_SET_MODE ? config->mode : record->mode;
	uid = mask & SHMGC_SET_UID ? make_kuid(current_user_ns(), config->uid) : record->uid;
	gid = mask & SHMGC_SET_GID ? make_kgid(current_user_ns(), config->gid) : record->gid;

	if (((mask & SHMGC_SET_MODE) && (config->mode & ~0666)) || !uid_valid(uid) ||
	    !gid_valid(gid))
		err = -EINVAL;
	else if ((!uid_eq(uid, record->uid) || (!gid_eq(gid, record->gid) && !in_egroup_p(gid))) &&
		 !ns_capable(record->user_ns, CAP_CHOWN))
		err = -EPERM;
	if (!err && apply) {
		record->mode = mode;
		record->uid = uid;
		record->gid = gid;
	}
	mutex_unlock(&registry_lock);
	return err;
}

void shmgc_registry_describe(struct shmgc_heap *heap, struct shmgc_heap_info *info)
{
	struct record *record = record_of(heap);

	memset(info, 0, sizeof(*info));
	shmgc_gc_describe(heap->gc, info);
	strscpy(info->name, heap->name, sizeof(info->name));

	mutex_lock(&registry_lock);
	if (record->scope)
		info->flags = SHMGC_HEAP_LINKED |
			      (is_in_view_locked(heap) ? 0 : SHMGC_HEAP_FOREIGN);
	info->config.mode = record->mode;
	info->config.uid = from_kuid_munged(current_user_ns(), record->uid);
	info->config.gid = from_kgid_munged(current_user_ns(), record->gid);
	mutex_unlock(&registry_lock);
}

/* SHMGC_IOC_HEAP_NEXT */
int shmgc_registry_describe_next(struct shmgc_heap_info *info)
{
	bool all = info->flags & SHMGC_LIST_ALL;
	unsigned long id = info->id;
	struct shmgc_heap *heap;

	if (info->flags & ~SHMGC_LIST_ALL)
		return -EINVAL;
	if (all && !capable(CAP_SYS_ADMIN))
		return -EPERM;

	mutex_lock(&registry_lock);
	do {
		heap = xa_find_after(&heaps, &id, ULONG_MAX, XA_PRESENT);
	} while (heap && !((all || is_in_view_locked(heap)) && refcount_inc_not_zero(&heap->refs)));
	mutex_unlock(&registry_lock);
	if (!heap)
		return -ENOENT;

	shmgc_registry_describe(heap, info);
	shmgc_heap_put(heap);
	return 0;
}

static int init_heap(struct shmgc_heap *heap)
{
	struct record *record = record_of(heap);
	struct shmgc_heap_info info;

	shmgc_gc_describe(heap->gc, &info);
	record->heap = heap;
	record->user_ns = get_user_ns(heap->name[0] ? shmgc_scope_user_ns() : current_user_ns());
	INIT_LIST_HEAD(&record->named);
	record->uid = current_euid();
	record->gid = current_egid();
	record->mode = info.config.mode ?: 0600;
	return 0;
}

static void destroy_heap(struct shmgc_heap *heap)
{
	mutex_lock(&registry_lock);
	if (xa_erase(&heaps, heap->id))
		WRITE_ONCE(nr_heaps, nr_heaps - 1);
	mutex_unlock(&registry_lock);
	put_user_ns(record_of(heap)->user_ns);
}

struct shmgc_service shmgc_registry_service = {
	.heap_size = sizeof(struct record),
	.init_heap = init_heap,
	.destroy_heap = destroy_heap,
};
