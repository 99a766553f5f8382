// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/uaccess.h>

#include "files/ioctl.h"

/* No struct of the ABI is larger. */
#define ARG_SIZE 512

static_assert(sizeof(struct shmgc_heap_info) <= ARG_SIZE);
static_assert(sizeof(struct shmgc_heap_stats) <= ARG_SIZE);
static_assert(sizeof(struct shmgc_slot) == 128);
static_assert(sizeof(struct shmgc_root_entry) == 32);

/* Structs may grow, so the size in the number is no part of the command's identity. */
static const struct shmgc_command *find(const struct shmgc_commands *commands, unsigned int number)
{
	unsigned int i;

	for (i = 0; i < commands->count; i++) {
		if (!((commands->table[i].number ^ number) & ~IOCSIZE_MASK))
			return &commands->table[i];
	}
	return NULL;
}

static int copy_out(void __user *to, size_t to_size, const void *from, size_t size)
{
	if (copy_to_user(to, from, min(size, to_size)))
		return -EFAULT;
	return to_size > size && clear_user(to + size, to_size - size) ? -EFAULT : 0;
}

static int run(const struct shmgc_command *command, struct shmgc_call *call)
{
	if (command->on_client)
		return command->on_client(call->file->private_data, call->arg);
	if (command->on_heap)
		return command->on_heap(call->file->private_data, call->arg);
	return command->on_file(call);
}

long shmgc_ioctl(const struct shmgc_commands *commands, struct file *file, unsigned int number,
		 unsigned long arg)
{
	const struct shmgc_command *command = find(commands, number);
	void __user *user = (void __user *)arg;
	u64 buffer[ARG_SIZE / sizeof(u64)];
	struct shmgc_call call = { .file = file, .arg = buffer };
	size_t size;
	int ret = 0;

	if (!command)
		return -ENOTTY;
	size = _IOC_SIZE(command->number);
	if (WARN_ON_ONCE(size > sizeof(buffer)))
		return -EINVAL;

	if (number & IOC_IN)
		ret = copy_struct_from_user(buffer, size, user, _IOC_SIZE(number));
	else
		memset(buffer, 0, size);
	if (!ret && commands->admit)
		ret = commands->admit(file, command->needs);
	if (ret)
		return ret;

	ret = run(command, &call);
	if ((number & IOC_OUT) && copy_out(user, _IOC_SIZE(number), buffer, size))
		ret = -EFAULT;
	if (!call.result)
		return ret;

	ret = ret ?: get_unused_fd_flags(O_CLOEXEC);
	if (ret < 0)
		fput(call.result);
	else
		fd_install(ret, call.result);
	return ret;
}

/* A 32-bit process cannot reach the arena. */
long shmgc_ioctl_compat(struct file *file, unsigned int number, unsigned long arg)
{
	return -EOPNOTSUPP;
}
