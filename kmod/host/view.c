// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/fs_context.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/pseudo_fs.h>

#include "gc/gc.h"
#include "host/view.h"

#define SHMGC_FS_MAGIC 0x73686763

static struct vfsmount *mount;
static int mount_users;

static int init_fs_context(struct fs_context *context)
{
	context->s_iflags |= SB_I_NOEXEC;
	return init_pseudo(context, SHMGC_FS_MAGIC) ? 0 : -ENOMEM;
}

/* It is mounted while there are clients. An O_PATH descriptor can keep it for longer. */
static struct file_system_type fs_type = {
	.owner = THIS_MODULE,
	.name = "shmgc",
	.init_fs_context = init_fs_context,
	.kill_sb = kill_anon_super,
};

/* shmgc_view_file() sets view->mapping afterwards. */
void shmgc_view_init(struct shmgc_view *view, const struct shmgc_client_layout *layout, u64 tables)
{
	u64 chunk = DIV_ROUND_UP(tables - layout->data, SHMGC_VIEW_CHUNKS);

	view->layout = layout;
	view->tables = tables;
	view->chunk_shift = order_base_2(max_t(u64, chunk, BIT(SHMGC_REGION_SHIFT_MAX)));
	init_rwsem(&view->fault_lock);
	init_waitqueue_head(&view->wait);
}

/* The file through which the view is mapped, or an ERR_PTR(). Each has an inode of its own. */
struct file *shmgc_view_file(struct shmgc_view *view, const struct file_operations *fops,
			     void *private_data)
{
	int err = simple_pin_fs(&fs_type, &mount, &mount_users);
	struct inode *inode;
	struct file *file;

	if (err)
		return ERR_PTR(err);
	inode = alloc_anon_inode(mount->mnt_sb);
	err = PTR_ERR_OR_ZERO(inode);
	if (err)
		goto release;
	file = alloc_file_pseudo(inode, mount, "shmgc", O_RDWR, fops);
	err = PTR_ERR_OR_ZERO(file);
	if (!err) {
		__module_get(THIS_MODULE); /* the file's release puts it */
		file->private_data = private_data;
		view->mapping = file->f_mapping;
		ihold(inode); /* cycles use the mapping until the client has left */
		return file;
	}

	iput(inode);
release:
	simple_release_fs(&mount, &mount_users);
	return ERR_PTR(err);
}

/* The file has been released, and the client has left. */
void shmgc_view_file_released(struct shmgc_view *view)
{
	iput(view->mapping->host);
	simple_release_fs(&mount, &mount_users);
}

static void unmap(struct shmgc_view *view, u64 address, u64 size)
{
	unmap_mapping_range(view->mapping, address - view->layout->data, size, 1);
}

static unsigned int chunk_of(const struct shmgc_view *view, u64 address)
{
	return (address - view->layout->data) >> view->chunk_shift;
}

/* A fault has mapped pages of the region at @address, and still has the lock. */
void shmgc_view_note_mapped(struct shmgc_view *view, u64 address)
{
	/* Pairs with test_and_clear_bit() below: the pages are unmapped, or the bit stays. */
	smp_mb__before_atomic();
	set_bit(chunk_of(view, address), view->mapped);
}

/* An upper bound, in bytes of objects. */
u64 shmgc_view_mapped(const struct shmgc_view *view)
{
	return (u64)bitmap_weight(view->mapped, SHMGC_VIEW_CHUNKS) << view->chunk_shift;
}

/* Unmaps at least this range of the objects. Only in a revoked view do they stay unmapped. */
void shmgc_view_unmap(struct shmgc_view *view, u64 address, u64 size)
{
	unsigned int chunk = chunk_of(view, address);
	u64 start;

	for_each_set_bit_from(chunk, view->mapped, chunk_of(view, address + size - 1) + 1) {
		start = view->layout->data + ((u64)chunk << view->chunk_shift);
		if (test_and_clear_bit(chunk, view->mapped))
			unmap(view, start, min(BIT_ULL(view->chunk_shift), view->tables - start));
	}
}

/* Unmaps pages that a new fault can no longer look up. */
void shmgc_view_zap(struct shmgc_view *view, u64 address, u64 size)
{
	down_write(&view->fault_lock);
	up_write(&view->fault_lock);
	unmap(view, address, size);
}

/* Takes the heap away for good. The control pages stay, so that the client can be told. */
void shmgc_view_detach(struct shmgc_view *view)
{
	WRITE_ONCE(view->detached, true);
	shmgc_view_zap(view, view->layout->data, view->layout->data_size);
}

/*
 * Holds back faults, and unmaps all but the objects. Returns false if a fault has the
 * lock: it may be in reclaim, and a collector must not wait for that.
 */
bool shmgc_view_revoke(struct shmgc_view *view)
{
	u64 end = view->layout->control + view->layout->control_size;

	if (!down_write_trylock(&view->fault_lock))
		return false;
	WRITE_ONCE(view->revoked, true);
	up_write(&view->fault_lock);
	unmap(view, view->tables, end - view->tables);
	return true;
}

void shmgc_view_restore(struct shmgc_view *view)
{
	/* Pairs with the acquire in fault(), after which the client sees what the cycle did. */
	smp_store_release(&view->revoked, false);
	wake_up_all(&view->wait);
}
