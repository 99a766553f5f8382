/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/shmgc, through which heaps are made, found and removed. */
#ifndef _SHMGC_DEVICE_H
#define _SHMGC_DEVICE_H

#include <linux/miscdevice.h>

extern struct miscdevice shmgc_device;

#endif /* _SHMGC_DEVICE_H */
