// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "core/client.h"
#include "host/task.h"

static atomic64_t last_id;

static void *alloc_charged(void *context, size_t size)
{
	struct shmgc_client *client = context;

	return shmgc_account_alloc(&client->account, size);
}

static void free_charged(void *context, void *memory, size_t size)
{
	struct shmgc_client *client = context;

	shmgc_account_free(&client->account, memory, size);
}

static enum shmgc_task_state observe(void *context, void *task, u64 *switches)
{
	struct shmgc_client *client = context;

	return shmgc_task_observe(task, client->mm, switches);
}

static void identify(void *task, struct shmgc_straggler *who)
{
	shmgc_task_identify(task, who);
}

static bool revoke(void *context)
{
	struct shmgc_client *client = context;

	return shmgc_view_revoke(&client->view);
}

static u64 mapped(void *context)
{
	struct shmgc_client *client = context;

	return shmgc_view_mapped(&client->view);
}

static void unmap(void *context, u64 address, u64 size)
{
	struct shmgc_client *client = context;

	shmgc_view_unmap(&client->view, address, size);
}

static void restore(void *context)
{
	struct shmgc_client *client = context;

	shmgc_view_restore(&client->view);
}

static const struct shmgc_mutator_ops mutator_ops = {
	.alloc = alloc_charged,
	.free = free_charged,
	.observe = observe,
	.identify = identify,
	.revoke = revoke,
	.mapped = mapped,
	.unmap = unmap,
	.restore = restore,
};

/* A client that has not joined its heap yet, or an ERR_PTR(). */
struct shmgc_client *shmgc_client_create(struct shmgc_heap *heap)
{
	struct shmgc_client *client;
	int err;

	client = kzalloc(sizeof(*client) + shmgc_services_client_size(), SHMGC_GFP);
	err = client ? shmgc_account_open(&client->account) : -ENOMEM;
	if (err)
		goto free;
	client->account.quota.sum = &heap->client_bytes;
	client->heap = heap;
	INIT_LIST_HEAD(&client->link);
	shmgc_view_init(&client->view, &heap->layout, heap->cards);
	client->uid = current_euid();
	mutex_init(&client->lock);

	err = shmgc_pages_init(&client->pages, &client->account, heap->layout.control,
			       heap->layout.control_size);
	if (err)
		goto close_account;
	client->mutator = shmgc_mutator_create(heap->gc, &mutator_ops, client);
	err = PTR_ERR_OR_ZERO(client->mutator);
	if (err)
		goto destroy_pages;
	err = shmgc_services_init_client(client);
	if (!err) {
		shmgc_heap_get(heap);
		return client;
	}

	shmgc_mutator_destroy(client->mutator);
destroy_pages:
	shmgc_pages_destroy(&client->pages);
close_account:
	shmgc_account_close(&client->account);
free:
	kfree(client);
	return ERR_PTR(err);
}

/* The client has left, or has never joined. */
void shmgc_client_free(struct shmgc_client *client)
{
	shmgc_services_destroy_client(client);
	shmgc_mutator_destroy(client->mutator);
	shmgc_pages_destroy(&client->pages);
	shmgc_account_close(&client->account);
	if (client->mm)
		mmdrop(client->mm);
	put_pid(client->pid);
	shmgc_heap_put(client->heap);
	kfree(client);
}

/* Needs clients_lock, which also keeps the list in order of ids. */
static int join_locked(struct shmgc_client *client, u32 flags)
{
	struct shmgc_heap *heap = client->heap;
	int err;

	client->id = atomic64_inc_return(&last_id);
	client->checking = flags & SHMGC_ATTACH_CHECK;
	client->polling = flags & SHMGC_ATTACH_POLL;
	err = shmgc_mutator_attach(client->mutator, client->id, flags);
	if (err)
		return err;
	list_add_tail(&client->link, &heap->clients);
	shmgc_backing_add_view(&heap->backing, &client->view);
	shmgc_account_join(&heap->account, &client->account);
	return 0;
}

/* Makes a new client join its heap. Takes SHMGC_ATTACH_*, and whether the caller owns it. */
int shmgc_client_attach(struct shmgc_client *client, u32 flags, bool owner)
{
	struct shmgc_heap *heap = client->heap;
	int err;

	client->account.may_inherit = owner && !(flags & SHMGC_ATTACH_READ_ONLY);
	if (mutex_lock_killable(&heap->admin_lock))
		return -EINTR;
	mutex_lock(&heap->clients_lock);
	err = join_locked(client, flags);
	mutex_unlock(&heap->clients_lock);
	mutex_unlock(&heap->admin_lock);
	return err;
}

/* Makes a new client join its heap as a copy of @parent. After an error it has to be ended. */
int shmgc_client_clone(struct shmgc_client *clone, struct shmgc_client *parent)
{
	u32 flags = (parent->checking ? SHMGC_ATTACH_CHECK : 0) |
		    (parent->polling ? SHMGC_ATTACH_POLL : 0);
	struct shmgc_heap *heap = parent->heap;
	int err;

	clone->account.may_inherit = READ_ONCE(parent->account.may_inherit);

	/* A reset evicts the parent under this lock, and must not miss the clone. */
	mutex_lock(&heap->clients_lock);
	if (shmgc_mutator_is_read_only(parent->mutator))
		flags |= SHMGC_ATTACH_READ_ONLY;
	err = shmgc_mutator_is_gone(parent->mutator) ? -ENOTCONN : join_locked(clone, flags);
	mutex_unlock(&heap->clients_lock);

	err = err ?: shmgc_services_clone(clone, parent);
	/* A parent that has left meanwhile may have had little left to copy. */
	return err ?: shmgc_mutator_is_gone(parent->mutator) ? -ENOTCONN : 0;
}

/* Ties the client to the calling process, whose address space is @mm. */
int shmgc_client_bind_locked(struct shmgc_client *client, struct mm_struct *mm)
{
	lockdep_assert_held(&client->lock);

	if (client->mm)
		return -EBUSY;
	mmgrab(mm);
	WRITE_ONCE(client->pid, get_task_pid(current->group_leader, PIDTYPE_TGID));
	get_task_comm(client->comm, current->group_leader);
	WRITE_ONCE(client->mm, mm);
	return 0;
}

int shmgc_client_restrict(struct shmgc_client *client)
{
	int err = -ETXTBSY;

	mutex_lock(&client->lock);
	if (!atomic_read(&client->writable_maps))
		err = shmgc_mutator_restrict(client->mutator);
	mutex_unlock(&client->lock);
	if (!err)
		shmgc_account_disinherit(&client->heap->account, &client->account);
	return err;
}

/* The mappings go first: once the collector has let go, it reuses what the client pointed to. */
static void leave_locked(struct shmgc_client *client, bool evicted)
{
	shmgc_view_detach(&client->view);
	shmgc_backing_remove_view(&client->heap->backing, &client->view);
	list_del_init(&client->link);
	shmgc_account_leave(&client->heap->account, &client->account);
	shmgc_mutator_detach(client->mutator, evicted);
	shmgc_services_leave(client, evicted);
}

static void leave(struct shmgc_chore *chore)
{
	struct shmgc_client *client = container_of(chore, struct shmgc_client, ending);

	mutex_lock(&client->heap->clients_lock);
	if (!list_empty(&client->link))
		leave_locked(client, false);
	mutex_unlock(&client->heap->clients_lock);
}

/* Is called when the last control mapping goes, and after that when the file is released. */
void shmgc_client_end(struct shmgc_client *client)
{
	if (client->ended)
		return;
	client->ended = true;
	shmgc_mutator_count_death(client->mutator);
	shmgc_heap_clean_up(client->heap, &client->ending, leave);
}

int shmgc_client_evict(struct shmgc_heap *heap, u64 id)
{
	struct shmgc_client *client;
	int err = -ENOENT;

	mutex_lock(&heap->clients_lock);
	list_for_each_entry(client, &heap->clients, link) {
		if (client->id == id) {
			leave_locked(client, true);
			err = 0;
			break;
		}
	}
	mutex_unlock(&heap->clients_lock);
	return err;
}

void shmgc_client_evict_all(struct shmgc_heap *heap)
{
	struct shmgc_client *client, *next;

	mutex_lock(&heap->clients_lock);
	list_for_each_entry_safe(client, next, &heap->clients, link)
		leave_locked(client, true);
	mutex_unlock(&heap->clients_lock);
}
