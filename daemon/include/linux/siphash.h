/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_SIPHASH_H
#define HOST_LINUX_SIPHASH_H

#include <linux/kernel.h>

typedef struct {
	u64 words[2];
} siphash_key_t;

u64 siphash(const void *data, size_t size, const siphash_key_t *key);

#endif /* HOST_LINUX_SIPHASH_H */
