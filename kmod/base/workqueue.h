/* SPDX-License-Identifier: GPL-2.0 */
/* The module's own workqueue, for work that may wait for a cycle. */
#ifndef _SHMGC_WORKQUEUE_H
#define _SHMGC_WORKQUEUE_H

#include <linux/workqueue.h>

extern struct workqueue_struct *shmgc_workqueue;

int shmgc_workqueue_init(void);
void shmgc_workqueue_exit(void);

#endif /* _SHMGC_WORKQUEUE_H */
