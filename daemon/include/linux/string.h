/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_STRING_H
#define HOST_LINUX_STRING_H

#include <string.h>

#include <linux/kernel.h>

void *memchr_inv(const void *start, int byte, size_t size);

/* The instruction that the kernel uses, except where a sanitizer has to see the stores. */
static inline void memset64(u64 *words, u64 value, size_t count)
{
#if defined(__x86_64__) && !defined(CONFIG_LOCKDEP)
	asm volatile("rep stosq" : "+D"(words), "+c"(count) : "a"(value) : "memory");
#else
	if (!value)
		memset(words, 0, count * sizeof(*words));
	while (value && count--)
		words[count] = value;
#endif
}

#define memzero_explicit explicit_bzero

static inline void strscpy(char *to, const char *from, size_t size)
{
	size_t length = strnlen(from, size - 1);

	memcpy(to, from, length);
	to[length] = 0;
}

static inline void strscpy_pad(char *to, const char *from, size_t size)
{
	memset(to, 0, size);
	strscpy(to, from, size);
}

#endif /* HOST_LINUX_STRING_H */
