// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include <linux/kthread.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "files/mapping.h"
#include "server/binding.h"
#include "server/eviction.h"
#include "server/lease.h"

/**
 * struct binding - a control mapping; a thread waits for it to go, and then frees this
 * @link: in the list, until the client has been ended
 * @file: the client's, held for as long
 * @control: the thread's own descriptor of the memfd, since another may end the client first
 */
struct binding {
	struct list_head link;
	struct file *file;
	struct shmgc_memory control;
};

/* Guards the list. It is held while a client ends, so that a later call can wait for that. */
static DEFINE_MUTEX(bindings_lock);
static LIST_HEAD(bindings);
static atomic_t ended;

/* The module's file operations name this. The daemon has no mmap() to call it from. */
int shmgc_mapping_mmap(struct file *file, struct vm_area_struct *vma)
{
	return -ENODEV;
}

/* NULL if it is another kind of file. */
struct shmgc_client *client_of(struct file *file)
{
	return file->f_op->mmap == shmgc_mapping_mmap ? file->private_data : NULL;
}

/* The file of the heap's client that is bound to the caller, for fput(), or an ERR_PTR(). */
struct file *shmgc_mapping_find_file(struct shmgc_heap *heap)
{
	struct file *file = ERR_PTR(-ENOENT);
	struct binding *binding;

	mutex_lock(&bindings_lock);
	list_for_each_entry(binding, &bindings, link) {
		struct shmgc_client *client = client_of(binding->file);

		if (client->heap == heap && client->mm == current->mm && IS_ERR(file))
			file = get_file(binding->file);
	}
	mutex_unlock(&bindings_lock);
	return file;
}

/* An evicted client has left already. Its end may have to wait for the evictor, and can. */
static bool is_evicted(const struct binding *binding)
{
	return shmgc_view_is_detached(&client_of(binding->file)->view);
}

static void end(struct binding *binding)
{
	shmgc_client_end(client_of(binding->file));
	fput(binding->file);
	binding->file = NULL;
	atomic_add_return(1, &ended);
}

static void end_locked(struct binding *binding)
{
	list_del(&binding->link);
	end(binding);
}

/* Changes whenever a client has ended. */
int bindings_ended(void)
{
	return atomic_read_acquire(&ended);
}

/*
 * When this returns, each client that lost its mapping before the call has ended. That takes a
 * system call for each client, so a @count that is not NULL picks those for which it is not 0.
 */
void bindings_end_unmapped(u64 (*count)(struct shmgc_client *client))
{
	struct binding *binding, *next;

	mutex_lock(&bindings_lock);
	list_for_each_entry_safe(binding, next, &bindings, link) {
		struct shmgc_client *client = client_of(binding->file);

		if ((!count || count(client)) && !is_evicted(binding) &&
		    !lease_is_held(&client->pages.memory))
			end_locked(binding);
	}
	mutex_unlock(&bindings_lock);
}

static void *await_unmapping(void *argument)
{
	struct binding *binding = argument;

	pthread_setname_np(pthread_self(), "shmgc/lease");
	lease_await_end(&binding->control);
	mutex_lock(&bindings_lock);
	if (binding->file && is_evicted(binding))
		list_del(&binding->link);
	else if (binding->file)
		end_locked(binding);
	mutex_unlock(&bindings_lock);
	if (binding->file)
		end(binding);
	close(binding->control.fd);
	kfree(binding);
	return NULL;
}

/* The lease has been granted. */
static int watch(struct file *file)
{
	struct binding *binding = kzalloc(sizeof(*binding), GFP_KERNEL);
	int err;

	if (!binding)
		return -ENOMEM;
	binding->control.fd = fcntl(client_of(file)->pages.memory.fd, F_DUPFD_CLOEXEC, 0);
	mutex_lock(&bindings_lock);
	err = binding->control.fd < 0 ? -ENFILE : host_thread_start(await_unmapping, binding);
	if (!err) {
		binding->file = get_file(file);
		list_add(&binding->link, &bindings);
	}
	mutex_unlock(&bindings_lock);
	if (err) {
		close(binding->control.fd);
		kfree(binding);
	}
	return err;
}

static int map_control(struct file *file)
{
	struct shmgc_client *client = client_of(file);
	int err, fd;

	mutex_lock(&client->lock);
	fd = client->mm ? -EBUSY : lease_grant(&client->pages.memory);
	if (fd >= 0) {
		WARN_ON_ONCE(shmgc_client_bind_locked(client, current->mm));
		/* Pairs with the barrier in shmgc_view_detach(). */
		smp_store_mb(client->view.take_away, eviction_take_away);
	}
	mutex_unlock(&client->lock);
	if (fd < 0)
		return fd;

	err = watch(file);
	if (!err)
		return fd;
	close(fd);
	shmgc_client_end(client);
	return err;
}

static int map_data(struct shmgc_client *client, bool writable)
{
	/* The child of a fork would reach its inherited pins after its eviction. */
	if (READ_ONCE(client->mm) != current->mm || shmgc_view_is_detached(&client->view))
		return -ENOTCONN;
	if (writable && shmgc_mutator_is_read_only(client->mutator))
		return -EROFS;
	return lease_reopen(&client->heap->pages.memory, writable);
}

/* The descriptor that the caller should map, or a negative errno. */
int binding_map(struct file *file, u64 address, u64 size, bool writable)
{
	struct shmgc_client *client = client_of(file);
	const struct shmgc_client_layout *layout;

	if (!client)
		return -ENODEV;
	layout = &client->heap->layout;
	if (address == layout->control && size == layout->control_size)
		return map_control(file);
	if (address == layout->data && size == layout->data_size)
		return map_data(client, writable);
	return -EINVAL;
}
