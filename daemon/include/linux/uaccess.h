/* SPDX-License-Identifier: GPL-2.0 */
/* The caller's memory. Each function returns 0 if all went well. */
#ifndef HOST_LINUX_UACCESS_H
#define HOST_LINUX_UACCESS_H

#include <linux/string.h>

#define HOST_USER_CHUNK 256
#define u64_to_user_ptr(address) ((void __user *)(uintptr_t)(address))

/* The program supplies these two. */
unsigned long copy_from_user(void *to, const void __user *from, unsigned long size);
unsigned long copy_to_user(void __user *to, const void *from, unsigned long size);

static inline unsigned long clear_user(void __user *to, unsigned long size)
{
	static const char zeroes[HOST_USER_CHUNK];

	for (unsigned long done = 0; done < size; done += HOST_USER_CHUNK) {
		if (copy_to_user(to + done, zeroes, min(size - done, HOST_USER_CHUNK)))
			return size - done;
	}
	return 0;
}

static inline int copy_struct_from_user(void *to, size_t size, const void __user *from,
					size_t user_size)
{
	char rest[HOST_USER_CHUNK];

	for (size_t done = size; done < user_size; done += HOST_USER_CHUNK) {
		size_t part = min(user_size - done, HOST_USER_CHUNK);

		if (copy_from_user(rest, from + done, part))
			return -EFAULT;
		if (memchr_inv(rest, 0, part))
			return -E2BIG;
	}
	memset(to, 0, size);
	return copy_from_user(to, from, min(size, user_size)) ? -EFAULT : 0;
}

#endif /* HOST_LINUX_UACCESS_H */
