// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/sched/mm.h>

#include "base/compat.h"
#include "files/mapping.h"
#include "services/check.h"

/* A fault maps up to this many pages on each side, within the region. */
#define FAULT_AROUND 64

static vm_fault_t wait_for_cycle(struct shmgc_client *client, struct vm_fault *vmf)
{
	struct file *file = vmf->vma->vm_file;

	if (!(vmf->flags & FAULT_FLAG_ALLOW_RETRY)) {
		/* A dying task would come straight back after VM_FAULT_NOPAGE. */
		return wait_event_killable(client->view.wait, !READ_ONCE(client->view.revoked)) ?
			       VM_FAULT_SIGBUS :
			       VM_FAULT_NOPAGE;
	}
	if (vmf->flags & FAULT_FLAG_RETRY_NOWAIT)
		return VM_FAULT_RETRY;

	/* Without a map_pages operation, faults come under mmap_lock and not the VMA's own. */
	get_file(file);
	mmap_read_unlock(vmf->vma->vm_mm);
	wait_event_killable(client->view.wait, !READ_ONCE(client->view.revoked));
	fput(file);
	return VM_FAULT_RETRY;
}

/* Maps [@start, @end) of the region up to the first page that is present. */
static int insert_run(struct vm_area_struct *vma, const struct shmgc_extent *region, u64 start,
		      u64 end)
{
	unsigned long count = min_t(u64, (end - start) >> PAGE_SHIFT, FAULT_AROUND), left = count,
		      i;
	struct page *pages[FAULT_AROUND];
	int err;

	for (i = 0; i < count; i++)
		pages[i] = shmgc_backing_page(region, start + i * PAGE_SIZE);
	err = count ? vm_insert_pages(vma, start, pages, &left) : 0;
	return left < count ? 0 : err;
}

static int insert(struct shmgc_client *client, struct vm_area_struct *vma, u64 address)
{
	struct shmgc_heap *heap = client->heap;
	struct shmgc_extent region;
	struct page *page;
	int err;

	if (address >= heap->layout.control) {
		page = shmgc_pages_find(&client->pages, address);
	} else if (READ_ONCE(client->view.detached)) {
		page = NULL;
	} else if (address >= heap->cards) {
		page = shmgc_pages_find(&heap->pages, address);
	} else {
		if (!shmgc_gc_memory_at(heap->gc, address, &region))
			return -EFAULT;
		/* The page that is wanted comes first, or a present one could keep it out. */
		err = insert_run(vma, &region, address,
				 client->checking ? address + PAGE_SIZE :
						    region.address + region.size);
		if (!err && !client->checking)
			insert_run(vma, &region, region.address, address);
		shmgc_view_note_mapped(&client->view, address);
		return err;
	}
	return page ? vm_insert_page(vma, address, page) : -EFAULT;
}

/* For a client in the checking mode. Returns 0 if the fault may go on. */
static vm_fault_t check_fault(struct shmgc_client *client, struct vm_fault *vmf)
{
	int err;

	if (vmf->address >= client->heap->cards || READ_ONCE(client->view.detached))
		return 0;
	/* A debugger may look at any time. */
	if (vmf->flags & FAULT_FLAG_REMOTE)
		err = shmgc_check_unwatch(client);
	else
		err = shmgc_check_access(client, vmf->address & PAGE_MASK);
	if (!err)
		return 0;
	return err == -EACCES ? VM_FAULT_SIGSEGV : VM_FAULT_SIGBUS;
}

static vm_fault_t fault(struct vm_fault *vmf)
{
	struct shmgc_client *client = vmf->vma->vm_file->private_data;
	int err = -EAGAIN;

	/* MADV_DOFORK lets a mapping into another address space. */
	if (vmf->vma->vm_mm != client->mm)
		return VM_FAULT_SIGBUS;

	if (client->checking) {
		vm_fault_t refusal = check_fault(client, vmf);

		if (refusal)
			return refusal;
	}

	down_read(&client->view.fault_lock);
	/* Pairs with the release in shmgc_view_restore(). */
	if (!smp_load_acquire(&client->view.revoked))
		err = insert(client, vmf->vma, vmf->address & PAGE_MASK);
	up_read(&client->view.fault_lock);

	if (err == -EAGAIN)
		return wait_for_cycle(client, vmf);
	return !err || err == -EBUSY ? VM_FAULT_NOPAGE : vmf_error(err);
}

static int refuse_split(struct vm_area_struct *vma, unsigned long address)
{
	return -EINVAL;
}

static int refuse_mremap(struct vm_area_struct *vma)
{
	return -EINVAL;
}

/* A refused mremap, and a fork after MADV_DOFORK, open a second mapping. Hence the counts. */
static void control_open(struct vm_area_struct *vma)
{
	struct shmgc_client *client = vma->vm_file->private_data;

	if (vma->vm_mm == client->mm)
		atomic_inc(&client->control_maps);
}

/* This is how exit and exec end a client, whoever else has its descriptor. */
static void control_close(struct vm_area_struct *vma)
{
	struct shmgc_client *client = vma->vm_file->private_data;

	if (vma->vm_mm == client->mm && atomic_dec_and_test(&client->control_maps))
		shmgc_client_end(client);
}

static void data_open(struct vm_area_struct *vma)
{
	struct shmgc_client *client = vma->vm_file->private_data;

	if (vma->vm_flags & VM_MAYWRITE)
		atomic_inc(&client->writable_maps);
}

static void data_close(struct vm_area_struct *vma)
{
	struct shmgc_client *client = vma->vm_file->private_data;

	if (vma->vm_flags & VM_MAYWRITE)
		atomic_dec(&client->writable_maps);
}

static const struct vm_operations_struct control_ops = {
	.open = control_open,
	.close = control_close,
	.may_split = refuse_split,
	.mremap = refuse_mremap,
	.fault = fault,
};

static const struct vm_operations_struct data_ops = {
	.open = data_open,
	.close = data_close,
	.may_split = refuse_split,
	.mremap = refuse_mremap,
	.fault = fault,
};

static int map_control_locked(struct shmgc_client *client, struct vm_area_struct *vma)
{
	int err = shmgc_client_bind_locked(client, vma->vm_mm);

	if (!err)
		vma->vm_ops = &control_ops;
	return err;
}

static int map_data_locked(struct shmgc_client *client, struct vm_area_struct *vma)
{
	if (client->mm != vma->vm_mm)
		return -ENOTCONN;
	if (!(vma->vm_flags & VM_WRITE))
		vm_flags_clear(vma, VM_MAYWRITE);
	else if (shmgc_mutator_is_read_only(client->mutator))
		return -EROFS;
	vma->vm_ops = &data_ops;
	return 0;
}

static bool is_at(const struct vm_area_struct *vma, u64 data, u64 address, u64 size)
{
	return vma->vm_start == address && vma->vm_end == address + size &&
	       vma->vm_pgoff == (address - data) >> PAGE_SHIFT;
}

/* Makes @vma the control mapping or the data mapping, if it lies exactly where one of them goes. */
static int establish(struct vm_area_struct *vma)
{
	struct shmgc_client *client = vma->vm_file->private_data;
	const struct shmgc_client_layout *layout = &client->heap->layout;
	int err = -EINVAL;

	mutex_lock(&client->lock);
	if (is_at(vma, layout->data, layout->control, layout->control_size))
		err = map_control_locked(client, vma);
	else if (is_at(vma, layout->data, layout->data, layout->data_size))
		err = map_data_locked(client, vma);
	if (!err) {
		/* Not VM_IO, which would keep out debuggers and direct I/O. */
		vm_flags_set(vma, VM_MIXEDMAP | VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
		vm_flags_clear(vma, VM_MAYEXEC);
		vma->vm_ops->open(vma);
	}
	mutex_unlock(&client->lock);
	return err;
}

static int placeholder_mremap(struct vm_area_struct *vma)
{
	/* The file has counted whether the mapping may write, so that can no longer change. */
	if ((vma->vm_flags & (VM_WRITE | VM_MAYWRITE)) == VM_MAYWRITE)
		return -EINVAL;
	return establish(vma);
}

/* Without a fault operation, every access raises SIGBUS. */
static const struct vm_operations_struct placeholder_ops = {
	.mremap = placeholder_mremap,
};

int shmgc_mapping_mmap(struct file *file, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (vma_pages(vma) != 1)
		return establish(vma);

	/* VM_MIXEDMAP keeps it from being locked, so it can grow beyond RLIMIT_MEMLOCK. */
	vm_flags_set(vma, VM_MIXEDMAP | VM_DONTCOPY | VM_DONTDUMP);
	vm_flags_clear(vma, VM_MAYEXEC | (vma->vm_flags & VM_WRITE ? 0 : VM_MAYWRITE));
	vma->vm_ops = &placeholder_ops;
	return 0;
}

/* The file of the heap's client that is bound to the caller, for fput(), or an ERR_PTR(). */
struct file *shmgc_mapping_find_file(struct shmgc_heap *heap)
{
	struct file *file = ERR_PTR(-ENOENT);
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;

	if (mmap_read_lock_killable(mm))
		return ERR_PTR(-EINTR);
	vma = vma_lookup(mm, heap->layout.control);
	if (vma && vma->vm_ops == &control_ops) {
		struct shmgc_client *client = vma->vm_file->private_data;

		if (client->heap == heap && client->mm == mm)
			file = get_file(vma->vm_file);
	}
	mmap_read_unlock(mm);
	return file;
}
