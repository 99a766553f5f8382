/* SPDX-License-Identifier: MIT */
#ifndef HOST_LINUX_MM_H
#define HOST_LINUX_MM_H

#define PAGE_SHIFT 12
#define PAGE_SIZE (1UL << PAGE_SHIFT)

#endif /* HOST_LINUX_MM_H */
