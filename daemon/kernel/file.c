// SPDX-License-Identifier: GPL-2.0
/* Open files, and the device. */
#include <linux/fs.h>
#include <linux/slab.h>

static const struct miscdevice *device;

int misc_register(struct miscdevice *registered)
{
	device = registered;
	return 0;
}

struct file *host_open_device(void)
{
	return anon_inode_getfile(device->name, device->fops, NULL, O_RDWR);
}

struct file *anon_inode_getfile(const char *name, const struct file_operations *fops,
				void *private_data, int flags)
{
	struct file *file = malloc(sizeof(*file));

	if (!file)
		return ERR_PTR(-ENOMEM);
	*file = (struct file){
		.refs = { 1 },
		.name = name,
		.f_op = fops,
		.f_mode = (flags & O_ACCMODE) == O_RDONLY ? 0 : FMODE_WRITE,
		.private_data = private_data,
	};
	return file;
}

struct file *get_file(struct file *file)
{
	refcount_inc(&file->refs);
	return file;
}

/* Unlike in the kernel, the release happens at once. So the last holder must hold no lock. */
void fput(struct file *file)
{
	if (!refcount_dec_and_test(&file->refs))
		return;
	if (file->f_op->release)
		file->f_op->release(NULL, file);
	free(file);
}

void poll_wait(struct file *file, wait_queue_head_t *queue, poll_table *table)
{
	if (table)
		table->listen(table, queue);
}
