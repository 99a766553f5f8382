// SPDX-License-Identifier: GPL-2.0
/*
 * A client's two mappings, and taking pages out of them.
 *
 * A fault looks pages up and inserts them itself, all under fault_lock. Whoever
 * wants them gone first makes the lookup fail, then passes through that lock for
 * writing, and only then unmaps: no fault can put back what it saw earlier.
 */
#include <linux/file.h>
#include <linux/sched/mm.h>

#include "client.h"
#include "compat.h"

/* A fault maps up to this many pages on each side, within the region. */
#define FAULT_AROUND 64

static void unmap(struct shmgc_client *client, u64 address, u64 size)
{
	unmap_mapping_range(client->mapping, address - client->heap->layout.data, size, 1);
}

/* The pages in this range can no longer be looked up. */
void shmgc_mapping_zap(struct shmgc_client *client, u64 address, u64 size)
{
	down_write(&client->fault_lock);
	up_write(&client->fault_lock);
	unmap(client, address, size);
}

/* Takes the heap away for good. The control pages stay, so that the client can be told. */
void shmgc_mapping_detach(struct shmgc_client *client)
{
	WRITE_ONCE(client->detached, true);
	shmgc_mapping_zap(client, client->heap->layout.data, client->heap->layout.data_size);
}

/* A fault may be in reclaim with the lock held, and a collector must not wait for that. */
bool shmgc_mapping_revoke(struct shmgc_mutator *mutator)
{
	struct shmgc_client *client = shmgc_client_of(mutator);
	const struct shmgc_client_layout *layout = &client->heap->layout;

	if (!down_write_trylock(&client->fault_lock))
		return false;
	WRITE_ONCE(client->revoked, true);
	up_write(&client->fault_lock);
	unmap(client, client->heap->cards,
	      layout->control + layout->control_size - client->heap->cards);
	return true;
}

void shmgc_mapping_unmap(struct shmgc_mutator *mutator, u64 address, u64 size)
{
	unmap(shmgc_client_of(mutator), address, size);
}

void shmgc_mapping_restore(struct shmgc_mutator *mutator)
{
	struct shmgc_client *client = shmgc_client_of(mutator);

	/* Pairs with the acquire in fault(), after which the client sees what the cycle did. */
	smp_store_release(&client->revoked, false);
	wake_up_all(&client->wait);
}

static vm_fault_t wait_for_cycle(struct shmgc_client *client, struct vm_fault *vmf)
{
	struct file *file = vmf->vma->vm_file;

	if (!(vmf->flags & FAULT_FLAG_ALLOW_RETRY)) {
		/* A dying task would come straight back after VM_FAULT_NOPAGE. */
		return wait_event_killable(client->wait, !READ_ONCE(client->revoked)) ?
			       VM_FAULT_SIGBUS :
			       VM_FAULT_NOPAGE;
	}
	if (vmf->flags & FAULT_FLAG_RETRY_NOWAIT)
		return VM_FAULT_RETRY;

	/* Without a map_pages operation, faults come under mmap_lock and not the VMA's own. */
	get_file(file);
	mmap_read_unlock(vmf->vma->vm_mm);
	wait_event_killable(client->wait, !READ_ONCE(client->revoked));
	fput(file);
	return VM_FAULT_RETRY;
}

/* Maps [@start, @end) of the region up to the first page that is present. */
static int insert_run(struct vm_area_struct *vma, const struct shmgc_region *region, u64 start,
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
	struct shmgc_region *region;
	struct page *page;
	int err;

	if (address >= heap->layout.control) {
		page = shmgc_pages_find(&client->pages, address);
	} else if (READ_ONCE(client->detached)) {
		page = NULL;
	} else if (address >= heap->cards) {
		page = shmgc_pages_find(&heap->pages, address);
	} else {
		region = shmgc_region_at(&heap->gc, address);
		if (!region)
			return -EFAULT;
		if (client->mutator.checking)
			return insert_run(vma, region, address, address + PAGE_SIZE);
		/* The page that is wanted comes first, or a present one could keep it out. */
		err = insert_run(vma, region, address,
				 region->address + shmgc_region_size(&heap->gc));
		if (!err)
			insert_run(vma, region, region->address, address);
		return err;
	}
	return page ? vm_insert_page(vma, address, page) : -EFAULT;
}

static vm_fault_t fault(struct vm_fault *vmf)
{
	struct shmgc_client *client = vmf->vma->vm_file->private_data;
	int err = -EAGAIN;

	/* MADV_DOFORK lets a mapping into another address space. */
	if (vmf->vma->vm_mm != client->mm)
		return VM_FAULT_SIGBUS;

	if (client->mutator.checking) {
		vm_fault_t refusal = shmgc_check_fault(client, vmf);

		if (refusal)
			return refusal;
	}

	down_read(&client->fault_lock);
	/* Pairs with the release in shmgc_mapping_restore(). */
	if (!smp_load_acquire(&client->revoked))
		err = insert(client, vmf->vma, vmf->address & PAGE_MASK);
	up_read(&client->fault_lock);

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
	if (client->mm)
		return -EBUSY;

	mmgrab(vma->vm_mm);
	WRITE_ONCE(client->pid, get_task_pid(current->group_leader, PIDTYPE_TGID));
	get_task_comm(client->comm, current->group_leader);
	WRITE_ONCE(client->mm, vma->vm_mm);
	vma->vm_ops = &control_ops;
	return 0;
}

static int map_data_locked(struct shmgc_client *client, struct vm_area_struct *vma)
{
	if (client->mm != vma->vm_mm)
		return -ENOTCONN;
	if (!(vma->vm_flags & VM_WRITE))
		vm_flags_clear(vma, VM_MAYWRITE);
	else if (client->mutator.read_only)
		return -EROFS;
	vma->vm_ops = &data_ops;
	return 0;
}

static bool is_at(const struct vm_area_struct *vma, u64 data, u64 address, u64 size)
{
	return vma->vm_start == address && vma->vm_end == address + size &&
	       vma->vm_pgoff == (address - data) >> PAGE_SHIFT;
}

int shmgc_mapping_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct shmgc_client *client = file->private_data;
	const struct shmgc_client_layout *layout = &client->heap->layout;
	int err = -EINVAL;

	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;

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
