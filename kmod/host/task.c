// SPDX-License-Identifier: GPL-2.0
#include "host/task.h"

/*
 * After exit or exec, the task has another address space or none. One that dumps core
 * may run for long, but never returns to user space, and the dump leaves the heap out.
 */
bool shmgc_task_is_gone(struct task_struct *task, struct mm_struct *mm)
{
	return READ_ONCE(task->mm) != mm || (READ_ONCE(task->flags) & PF_DUMPCORE);
}

static u64 switches_of(struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

/*
 * The scheduler counts a switch before it clears on_cpu. So a task that is off
 * its CPU between two readings of one count has done nothing that the count
 * does not show, and it cannot run and stop again without raising it.
 */
enum shmgc_task_state shmgc_task_observe(struct task_struct *task, struct mm_struct *mm,
					 u64 *switches)
{
	bool running = task == current;
	unsigned int state;

	/* Orders this after a revocation; pairs with the barrier in __schedule(). */
	smp_mb();
	if (shmgc_task_is_gone(task, mm))
		return SHMGC_TASK_GONE;

	*switches = switches_of(task);
#ifdef CONFIG_SMP
	smp_rmb(); /* The count comes first. */
	/* Pairs with the release in finish_task(), so that the task's stores are seen. */
	running = smp_load_acquire(&task->on_cpu);
#endif
	if (running || *switches != switches_of(task))
		return SHMGC_TASK_RUNNING;

	state = READ_ONCE(task->__state);
	if (state == TASK_RUNNING || state == TASK_WAKING)
		return SHMGC_TASK_READY;
	return state & TASK_UNINTERRUPTIBLE ? SHMGC_TASK_BLOCKED : SHMGC_TASK_ASLEEP;
}

/* The ids are in the caller's PID namespace. */
void shmgc_task_identify(struct task_struct *task, struct shmgc_straggler *who)
{
	char comm[TASK_COMM_LEN];

	who->pid = task_tgid_vnr(task);
	who->tid = task_pid_vnr(task);
	strscpy(who->comm, get_task_comm(comm, task), sizeof(who->comm));
}
