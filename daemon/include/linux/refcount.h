/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_REFCOUNT_H
#define HOST_LINUX_REFCOUNT_H

#include <linux/atomic.h>

typedef atomic_t refcount_t;

#define refcount_set atomic_set
#define refcount_inc atomic_inc
#define refcount_dec(refs) ((void)WARN_ON_ONCE(atomic_dec_and_test(refs)))
#define refcount_dec_and_test atomic_dec_and_test

static inline bool refcount_inc_not_zero(refcount_t *refs)
{
	int count;

	do
		count = atomic_read(refs);
	while (count && atomic_cmpxchg(refs, count, count + 1) != count);
	return count;
}

#endif /* HOST_LINUX_REFCOUNT_H */
