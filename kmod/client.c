// SPDX-License-Identifier: GPL-2.0
/*
 * A client's life. It joins its heap at once, is bound by its control mapping,
 * and leaves when that mapping goes, when it is evicted or, if it was never
 * bound, when its file is released. Its memory lasts until that release.
 */
#include <linux/file.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/pseudo_fs.h>
#include <linux/sched/mm.h>

#include "channel.h"
#include "pin.h"
#include "root.h"
#include "ticket.h"

#define SHMGC_FS_MAGIC 0x73686763

static atomic64_t last_id;
static struct vfsmount *mount;
static int mount_users;

static int init_fs_context(struct fs_context *context)
{
	return init_pseudo(context, SHMGC_FS_MAGIC) ? 0 : -ENOMEM;
}

/* It is mounted while there are clients. An O_PATH descriptor can keep it for longer. */
static struct file_system_type fs_type = {
	.owner = THIS_MODULE,
	.name = "shmgc",
	.init_fs_context = init_fs_context,
	.kill_sb = kill_anon_super,
};

void shmgc_client_free(struct shmgc_client *client)
{
	shmgc_thread_free_all(client);
	shmgc_handle_free_all(client);
	shmgc_check_free_all(client);
	shmgc_pages_destroy(&client->pages);
	shmgc_account_close(&client->account);
	shmgc_payer_put(client->payer);
	if (client->mm)
		mmdrop(client->mm);
	put_pid(client->pid);
	if (client->mapping)
		simple_release_fs(&mount, &mount_users);
	shmgc_heap_put(client->heap);
	kfree(client);
}

/* An inode for each client gives each an address_space. */
static struct file *create_file(struct shmgc_client *client)
{
	int err = simple_pin_fs(&fs_type, &mount, &mount_users);
	struct inode *inode;
	struct file *file;

	if (err)
		return ERR_PTR(err);
	inode = alloc_anon_inode(mount->mnt_sb);
	if (IS_ERR(inode)) {
		file = ERR_CAST(inode);
		goto release;
	}
	file = alloc_file_pseudo(inode, mount, "shmgc", O_RDWR, &shmgc_client_fops);
	if (IS_ERR(file)) {
		iput(inode);
		goto release;
	}
	__module_get(THIS_MODULE); /* the file's release puts it */
	file->private_data = client;
	client->mapping = file->f_mapping;
	return file;

release:
	simple_release_fs(&mount, &mount_users);
	return file;
}

/* The file of a client that has not joined its heap yet. */
static struct file *create(struct shmgc_heap *heap, bool read_only, bool checking)
{
	struct shmgc_client *client = kzalloc(sizeof(*client), SHMGC_GFP);
	struct file *file;

	if (!client || shmgc_account_open(&client->account)) {
		kfree(client);
		return ERR_PTR(-ENOMEM);
	}
	client->account.sum = &heap->client_bytes;
	shmgc_mutator_init(&client->mutator);
	client->mutator.read_only = read_only;
	client->mutator.checking = checking;
	client->heap = shmgc_heap_get(heap);
	INIT_LIST_HEAD(&client->link);
	shmgc_pages_init(&client->pages, &client->account);
	client->uid = current_euid();
	mutex_init(&client->lock);
	xa_init_flags(&client->threads, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	xa_init_flags(&client->pins, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&client->tickets);
	INIT_LIST_HEAD(&client->copies);
	init_rwsem(&client->fault_lock);
	init_waitqueue_head(&client->wait);

	client->payer = shmgc_payer_open();
	file = client->payer ? create_file(client) : ERR_PTR(-ENOMEM);
	if (IS_ERR(file))
		shmgc_client_free(client);
	return file;
}

/* Needs clients_lock, which also keeps the list in order of ids. */
static int join_locked(struct shmgc_client *client)
{
	struct shmgc_heap *heap = client->heap;
	int err = shmgc_gate_enter(&heap->gc);

	if (err)
		return err;
	if (heap->gc.stats.clients < SHMGC_CLIENTS_MAX) {
		client->id = atomic64_inc_return(&last_id);
		list_add_tail(&client->link, &heap->clients);
		heap->writers_joined += !client->mutator.read_only;
		shmgc_mutator_add(&heap->gc, &client->mutator);
	} else {
		err = -ENOSPC;
	}
	shmgc_gate_leave(&heap->gc);
	return err;
}

static struct file *finish(struct file *file, int err)
{
	if (!err)
		return file;
	fput(file);
	return ERR_PTR(err);
}

struct file *shmgc_client_attach(struct shmgc_heap *heap, u32 flags)
{
	struct file *file = create(heap, flags & SHMGC_ATTACH_READ_ONLY,
				   flags & SHMGC_ATTACH_CHECK);
	int err;

	if (IS_ERR(file))
		return file;
	if (mutex_lock_killable(&heap->admin_lock))
		return finish(file, -EINTR);

	mutex_lock(&heap->clients_lock);
	err = join_locked(file->private_data);
	mutex_unlock(&heap->clients_lock);
	mutex_unlock(&heap->admin_lock);
	return finish(file, err);
}

/* Nobody else knows the clone, so the parent's lock serves for both. */
static int clone_locked(struct shmgc_client *clone, struct shmgc_client *parent)
{
	int err;

	if (parent->mutator.gone)
		return -ENOTCONN;
	clone->mutator.read_only = parent->mutator.read_only;
	err = shmgc_thread_clone_inert(clone, parent) ?: join_locked(clone);
	if (!err)
		shmgc_root_clone_all(clone, parent);
	return err;
}

struct file *shmgc_client_clone(struct shmgc_client *parent)
{
	struct shmgc_heap *heap = parent->heap;
	struct file *file = create(heap, true, parent->mutator.checking);
	struct shmgc_client *clone;
	int err;

	if (IS_ERR(file))
		return file;
	clone = file->private_data;

	mutex_lock(&heap->clients_lock);
	mutex_lock(&parent->lock);
	err = clone_locked(clone, parent);
	mutex_unlock(&parent->lock);
	mutex_unlock(&heap->clients_lock);

	err = err ?: shmgc_handle_clone_all(clone, parent);
	return finish(file, err ?: shmgc_pin_clone_all(clone, parent));
}

/* The mappings go first: once the collector has let go, it reuses what the client pointed to. */
static void leave_locked(struct shmgc_client *client, bool evicted)
{
	struct shmgc_gc *gc = &client->heap->gc;

	shmgc_mapping_detach(client);
	list_del_init(&client->link);

	shmgc_gate_enter_nofail(gc);
	gc->stats.evictions += evicted;
	shmgc_mutator_remove(gc, &client->mutator);
	shmgc_gate_leave(gc);

	shmgc_thread_finish_all(client);
	shmgc_root_close_all(client);
	shmgc_pin_orphan_all(client);
	shmgc_ticket_linger_all(client, evicted);
	shmgc_channel_wake_all(client->heap);
}

static void count_death(struct shmgc_client *client)
{
	struct shmgc_gc *gc = &client->heap->gc;
	struct shmgc_mutator_thread *thread;
	bool in_section = false;

	mutex_lock(&gc->lock);
	if (!list_empty(&client->mutator.link)) {
		list_for_each_entry(thread, &client->mutator.threads, link)
			in_section |= !!(READ_ONCE(thread->slot->state) & SHMGC_DEPTH_MASK);
		gc->stats.deaths_in_section += in_section;
		gc->stats.deaths_in_pause += gc->stop.started > gc->stats.cycles;
	}
	mutex_unlock(&gc->lock);
}

/* Does nothing if the client has left already. */
void shmgc_client_end(struct shmgc_client *client)
{
	count_death(client);
	mutex_lock(&client->heap->clients_lock);
	if (!list_empty(&client->link))
		leave_locked(client, false);
	mutex_unlock(&client->heap->clients_lock);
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
