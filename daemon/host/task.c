// SPDX-License-Identifier: GPL-2.0
/* What a process can say of another's threads. */
#include <linux/sched/task.h>

#include "host/task.h"

/* An exec is not seen here. It ends the whole client, through its binding. */
bool shmgc_task_is_gone(struct task_struct *task, struct mm_struct *mm)
{
	return host_task_has_exited(task);
}

/* Nothing outside the kernel can prove that a thread has not run, so every thread is waited for. */
enum shmgc_task_state shmgc_task_observe(struct task_struct *task, struct mm_struct *mm,
					 u64 *switches)
{
	smp_mb(); /* The collector counts on this call being a full barrier. */
	*switches = 0;
	return shmgc_task_is_gone(task, mm) ? SHMGC_TASK_GONE : SHMGC_TASK_RUNNING;
}

/* The ids are in the daemon's PID namespace. */
void shmgc_task_identify(struct task_struct *task, struct shmgc_straggler *who)
{
	static_assert(sizeof(who->comm) == TASK_COMM_LEN);

	who->pid = task->mm->pid;
	who->tid = task->tid;
	get_task_comm(who->comm, task);
}
