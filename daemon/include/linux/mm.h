/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_MM_H
#define HOST_LINUX_MM_H

#include <linux/bitmap.h>
#include <linux/kernel.h>

/* HOST_PAGE_SIZE is a multiple of the real one. */
#define PAGE_SHIFT __builtin_ctz(HOST_PAGE_SIZE)
#define PAGE_SIZE (1UL << PAGE_SHIFT)
#define PAGE_MASK (~(PAGE_SIZE - 1))
#define PAGE_ALIGN(size) ALIGN(size, PAGE_SIZE)

/* The end of user space. Stacks lie in its upper half. */
#define TASK_SIZE_MAX roundup_pow_of_two((unsigned long)__builtin_frame_address(0))

#endif /* HOST_LINUX_MM_H */
