/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_RANDOM_H
#define HOST_LINUX_RANDOM_H

#include <linux/kernel.h>

#define wait_for_random_bytes() 0

void get_random_bytes(void *bytes, size_t size);
/* Fills @bytes unless *@done is set, and sets it. */
void host_random_once(void *bytes, size_t size, bool *done);

#define get_random_once(bytes, size)                  \
	do {                                          \
		static bool done;                     \
		host_random_once(bytes, size, &done); \
	} while (0)

#endif /* HOST_LINUX_RANDOM_H */
