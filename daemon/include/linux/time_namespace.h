/* SPDX-License-Identifier: GPL-2.0 */
/* The clock is the daemon's own, whatever the caller's time namespace. */
#ifndef HOST_LINUX_TIME_NAMESPACE_H
#define HOST_LINUX_TIME_NAMESPACE_H

#include <linux/ktime.h>

struct timespec64 {
	ktime_t ns;
};

#define ktime_get_ts64(time) ((time)->ns = ktime_get())
#define timens_add_monotonic(time) ((void)(time))
#define timespec64_to_ktime(time) ((time).ns)

#endif /* HOST_LINUX_TIME_NAMESPACE_H */
