/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_KTIME_H
#define HOST_LINUX_KTIME_H

#include <linux/kernel.h>

#define MSEC_PER_SEC 1000L
#define USEC_PER_MSEC 1000L
#define USEC_PER_SEC 1000000L
#define NSEC_PER_USEC 1000L
#define NSEC_PER_MSEC 1000000L
#define NSEC_PER_SEC 1000000000L

/* As in Debian's kernels. */
#define HZ 250

typedef s64 ktime_t;

#define KTIME_MAX LLONG_MAX

u64 ktime_get_ns(void);

#define ktime_get() ((ktime_t)ktime_get_ns())
#define ktime_to_ns(time) (time)
#define ktime_sub(later, earlier) ((ktime_t)((later) - (earlier)))
#define ktime_add_ms(time, ms) ((time) + (ktime_t)(ms)*NSEC_PER_MSEC)

static inline unsigned long nsecs_to_jiffies(u64 ns)
{
	return ns / (NSEC_PER_SEC / HZ);
}

#endif /* HOST_LINUX_KTIME_H */
