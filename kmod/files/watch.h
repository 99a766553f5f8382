/* SPDX-License-Identifier: GPL-2.0 */
/* A descriptor that becomes readable when a root changes. */
#ifndef _SHMGC_WATCH_H
#define _SHMGC_WATCH_H

#include "files/ioctl.h"

int shmgc_ioctl_root_watch(struct shmgc_call *call);

#endif /* _SHMGC_WATCH_H */
