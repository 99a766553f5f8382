// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/user_namespace.h>

#include "registry.h"
#include "scope.h"

/* A module is not told when a namespace ends, so it looks this often while it holds one. */
#define REAP_INTERVAL (2 * HZ)

static void reap(struct work_struct *work);

/* Guards heaps, the scopes, and each heap's name link, owner and mode. */
static DEFINE_MUTEX(registry_lock);
static DEFINE_XARRAY(heaps);
static unsigned long nr_heaps;
static DECLARE_DELAYED_WORK(reaper, reap);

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
	list_del_init(&heap->named);
	shmgc_scope_close(heap->scope);
	heap->scope = NULL;
}

/* Unlinks one heap of a namespace that has ended. */
static struct shmgc_heap *take_orphan(void)
{
	struct shmgc_heap *heap = NULL;
	struct shmgc_scope *scope;

	mutex_lock(&registry_lock);
	list_for_each_entry(scope, &shmgc_scopes, link) {
		if (scope->ns)
			queue_delayed_work(shmgc_workqueue, &reaper, REAP_INTERVAL);
		if (shmgc_scope_is_dead(scope)) {
			heap = list_first_entry(&scope->heaps, struct shmgc_heap, named);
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

	while ((heap = take_orphan()))
		shmgc_heap_put(heap);
}

static struct shmgc_heap *find_name_locked(const char *name)
{
	struct shmgc_scope *scope = shmgc_scope_find();
	struct shmgc_heap *heap;

	if (!scope)
		return NULL;
	list_for_each_entry(heap, &scope->heaps, named) {
		if (!strcmp(heap->name, name))
			return heap;
	}
	return NULL;
}

static bool is_in_view_locked(const struct shmgc_heap *heap)
{
	return heap->scope && shmgc_scope_is_current(heap->scope);
}

/* An id opens what a name would, and for the host's administrator anything. */
static struct shmgc_heap *find_locked(u64 id, const char *name)
{
	struct shmgc_heap *heap = id ? xa_load(&heaps, id) : find_name_locked(name);

	return heap && (is_in_view_locked(heap) || capable(CAP_SYS_ADMIN)) ? heap : NULL;
}

static bool may_open_locked(const struct shmgc_heap *heap, bool writable)
{
	umode_t wanted = writable ? 06 : 04, granted = heap->mode;

	if (uid_eq(current_euid(), heap->uid))
		granted >>= 6;
	else if (in_egroup_p(heap->gid))
		granted >>= 3;
	return !(wanted & ~granted) || ns_capable(heap->user_ns, CAP_IPC_OWNER);
}

static bool is_owner_locked(const struct shmgc_heap *heap)
{
	return uid_eq(current_euid(), heap->uid) || ns_capable(heap->user_ns, CAP_SYS_ADMIN);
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

void shmgc_registry_forget(struct shmgc_heap *heap)
{
	mutex_lock(&registry_lock);
	if (xa_erase(&heaps, heap->gc.id))
		WRITE_ONCE(nr_heaps, nr_heaps - 1);
	mutex_unlock(&registry_lock);
}

static int publish_locked(struct shmgc_heap *heap)
{
	int err;

	if (heap->name[0] && find_name_locked(heap->name))
		return -EEXIST;
	err = xa_insert(&heaps, heap->gc.id, heap, SHMGC_GFP);
	if (err)
		return err;
	WRITE_ONCE(nr_heaps, nr_heaps + 1);
	if (!heap->name[0])
		return 0;

	heap->scope = shmgc_scope_open();
	if (!heap->scope)
		return -ENOMEM;
	list_add(&heap->named, &heap->scope->heaps);
	shmgc_heap_get(heap);
	if (heap->scope->ns)
		queue_delayed_work(shmgc_workqueue, &reaper, REAP_INTERVAL);
	return 0;
}

static struct file *create(struct shmgc_ioc_open *arg, bool writable)
{
	struct user_namespace *user_ns = arg->name[0] ? shmgc_scope_user_ns() : current_user_ns();
	struct shmgc_heap *heap = shmgc_heap_create(arg->name, &arg->config, user_ns);
	struct file *file;
	int err;

	if (IS_ERR(heap))
		return ERR_CAST(heap);

	/* The name comes last, so that a failure leaves none behind. */
	file = shmgc_heap_file(heap, writable);
	if (!IS_ERR(file)) {
		mutex_lock(&registry_lock);
		err = publish_locked(heap);
		mutex_unlock(&registry_lock);
		if (err) {
			fput(file);
			file = ERR_PTR(err);
		}
	}
	shmgc_heap_put(heap);
	return file;
}

static struct file *open_existing(const struct shmgc_ioc_open *arg, bool writable)
{
	struct shmgc_heap *heap;
	struct file *file;
	int err = 0;

	mutex_lock(&registry_lock);
	heap = find_locked(arg->id, arg->name);
	if (heap && (arg->flags & SHMGC_OPEN_EXCLUSIVE))
		err = -EEXIST;
	else if (heap && !may_open_locked(heap, writable))
		err = -EACCES;
	else if (!heap || !refcount_inc_not_zero(&heap->refs))
		err = -ENOENT;
	mutex_unlock(&registry_lock);
	if (err)
		return ERR_PTR(err);

	file = shmgc_heap_file(heap, writable);
	shmgc_heap_put(heap);
	return file;
}

int shmgc_ioctl_open(struct shmgc_call *call)
{
	struct shmgc_ioc_open *arg = call->arg;
	bool writable = !(arg->flags & SHMGC_OPEN_READ_ONLY);
	bool creating = arg->flags & SHMGC_OPEN_CREATE;
	bool exclusive = arg->flags & SHMGC_OPEN_EXCLUSIVE;
	struct file *file;
	int err;

	if ((arg->flags & ~(SHMGC_OPEN_CREATE | SHMGC_OPEN_EXCLUSIVE | SHMGC_OPEN_READ_ONLY)) ||
	    arg->reserved || (exclusive && !creating) || (arg->id && creating))
		return -EINVAL;
	if (creating && !arg->name[0])
		return shmgc_call_return(call, create(arg, writable));
	err = arg->id ? 0 : shmgc_check_name(arg->name);
	if (err)
		return err;

	file = open_existing(arg, writable);
	if (file == ERR_PTR(-ENOENT) && creating) {
		file = create(arg, writable);
		/* Someone else was quicker. If that heap is gone again too, so be it. */
		if (file == ERR_PTR(-EEXIST) && !exclusive)
			file = open_existing(arg, writable);
	}
	return shmgc_call_return(call, file);
}

int shmgc_ioctl_unlink(struct shmgc_call *call)
{
	struct shmgc_ioc_unlink *arg = call->arg;
	int err = arg->id ? 0 : shmgc_check_name(arg->name);
	struct shmgc_heap *heap;

	if (err)
		return err;

	mutex_lock(&registry_lock);
	heap = find_locked(arg->id, arg->name);
	if (!heap || !heap->scope)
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
	umode_t mode;
	kuid_t uid;
	kgid_t gid;
	int err = 0;

	mutex_lock(&registry_lock);
	mode = mask & SHMGC_SET_MODE ? config->mode : heap->mode;
	uid = mask & SHMGC_SET_UID ? make_kuid(current_user_ns(), config->uid) : heap->uid;
	gid = mask & SHMGC_SET_GID ? make_kgid(current_user_ns(), config->gid) : heap->gid;

	if (((mask & SHMGC_SET_MODE) && (config->mode & ~0666)) || !uid_valid(uid) ||
	    !gid_valid(gid))
		err = -EINVAL;
	else if ((!uid_eq(uid, heap->uid) || (!gid_eq(gid, heap->gid) && !in_egroup_p(gid))) &&
		 !ns_capable(heap->user_ns, CAP_CHOWN))
		err = -EPERM;
	if (!err && apply) {
		heap->mode = mode;
		heap->uid = uid;
		heap->gid = gid;
	}
	mutex_unlock(&registry_lock);
	return err;
}

void shmgc_registry_describe(struct shmgc_heap *heap, struct shmgc_heap_info *info)
{
	struct shmgc_gc *gc = &heap->gc;

	memset(info, 0, sizeof(*info));
	info->id = gc->id;
	info->region_size = shmgc_region_size(gc);
	info->base = gc->base;
	info->span = gc->span;
	info->size_ceiling = shmgc_gc_ceiling(gc);
	strscpy(info->name, heap->name, sizeof(info->name));

	mutex_lock(&gc->lock);
	info->committed_bytes = shmgc_regions_to_bytes(gc, gc->space.committed);
	info->config = gc->config;
	mutex_unlock(&gc->lock);

	mutex_lock(&registry_lock);
	if (heap->scope)
		info->flags = SHMGC_HEAP_LINKED |
			      (is_in_view_locked(heap) ? 0 : SHMGC_HEAP_FOREIGN);
	info->config.mode = heap->mode;
	info->config.uid = from_kuid_munged(current_user_ns(), heap->uid);
	info->config.gid = from_kgid_munged(current_user_ns(), heap->gid);
	mutex_unlock(&registry_lock);
}

int shmgc_ioctl_heap_next(struct shmgc_call *call)
{
	struct shmgc_heap_info *info = call->arg;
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
