/* SPDX-License-Identifier: GPL-2.0 */
/* Open files, and the descriptors that stand for them. */
#ifndef HOST_LINUX_FS_H
#define HOST_LINUX_FS_H

#include <fcntl.h>
#include <sys/epoll.h>

#include <linux/refcount.h>
#include <linux/uaccess.h>
#include <linux/wait.h>

#define FMODE_WRITE 2

struct file;
struct inode;
struct vm_area_struct;

/* poll_wait() tells @listen of each queue that announces changes to the file. */
typedef struct poll_table_struct {
	void (*listen)(struct poll_table_struct *table, wait_queue_head_t *queue);
	void *context;
} poll_table;

struct file_operations {
	void *owner;
	long (*unlocked_ioctl)(struct file *file, unsigned int number, unsigned long arg);
	long (*compat_ioctl)(struct file *file, unsigned int number, unsigned long arg);
	ssize_t (*read)(struct file *file, char __user *buffer, size_t size, loff_t *position);
	__poll_t (*poll)(struct file *file, poll_table *table);
	int (*mmap)(struct file *file, struct vm_area_struct *vma);
	int (*release)(struct inode *inode, struct file *file);
};

struct file {
	refcount_t refs;
	const char *name;
	const struct file_operations *f_op;
	unsigned int f_mode;
	void *private_data;
};

struct miscdevice {
	int minor;
	const char *name;
	const struct file_operations *fops;
};

#define MISC_DYNAMIC_MINOR 0

int misc_register(struct miscdevice *device);
#define misc_deregister(device) ((void)(device))
/* Opens the device that has been registered. Returns its file or an ERR_PTR(). */
struct file *host_open_device(void);

struct file *anon_inode_getfile(const char *name, const struct file_operations *fops,
				void *private_data, int flags);
struct file *get_file(struct file *file);
void fput(struct file *file);
void poll_wait(struct file *file, wait_queue_head_t *queue, poll_table *table);

/* The program supplies these three. */
struct file *fget(unsigned int fd);
int get_unused_fd_flags(unsigned int flags);
void fd_install(unsigned int fd, struct file *file);

#endif /* HOST_LINUX_FS_H */
