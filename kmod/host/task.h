/* SPDX-License-Identifier: GPL-2.0 */
/* What the scheduler can say of a client's threads. */
#ifndef _SHMGC_TASK_H
#define _SHMGC_TASK_H

#include <linux/sched.h>

#include "gc/gc.h"

bool shmgc_task_is_gone(struct task_struct *task, struct mm_struct *mm);
enum shmgc_task_state shmgc_task_observe(struct task_struct *task, struct mm_struct *mm,
					 u64 *switches);
void shmgc_task_identify(struct task_struct *task, struct shmgc_straggler *who);

#endif /* _SHMGC_TASK_H */
