/* SPDX-License-Identifier: GPL-2.0 */
/* Copying an ioctl's struct in and out, so that a handler only validates and acts. */
#ifndef _SHMGC_IOCTL_H
#define _SHMGC_IOCTL_H

#include <linux/fs.h>

#include "uapi/shmgc.h"

struct shmgc_client;
struct shmgc_heap;

/**
 * struct shmgc_call - one ioctl
 * @file: the descriptor that it was made on
 * @arg: the kernel's copy of the struct, written back afterwards if it has results
 * @result: a file for the caller, if the handler makes one
 */
struct shmgc_call {
	struct file *file;
	void *arg;
	struct file *result;
};

/**
 * struct shmgc_command - an entry of a descriptor's table
 * @number: the SHMGC_IOC_* constant
 * @needs: what the descriptor's admit function should check
 * @on_file: a handler that deals with descriptors
 * @on_heap: or a service's, for a heap descriptor, which gets the struct as @data
 * @on_client: or the same for a client descriptor
 *
 * Each returns 0 or an error.
 */
struct shmgc_command {
	unsigned int number;
	unsigned int needs;
	int (*on_file)(struct shmgc_call *call);
	int (*on_heap)(struct shmgc_heap *heap, void *data);
	int (*on_client)(struct shmgc_client *client, void *data);
};

struct shmgc_commands {
	const struct shmgc_command *table;
	unsigned int count;
	int (*admit)(struct file *file, unsigned int needs);
};

long shmgc_ioctl(const struct shmgc_commands *commands, struct file *file, unsigned int number,
		 unsigned long arg);
long shmgc_ioctl_compat(struct file *file, unsigned int number, unsigned long arg);

/* Hands @file, which may be an ERR_PTR(), to the caller. */
static inline int shmgc_call_return(struct shmgc_call *call, struct file *file)
{
	if (IS_ERR(file))
		return PTR_ERR(file);
	call->result = file;
	return 0;
}

static inline int shmgc_check_flags(const struct shmgc_ioc_flags *arg, u32 known)
{
	return (arg->flags & ~known) || arg->reserved ? -EINVAL : 0;
}

#endif /* _SHMGC_IOCTL_H */
