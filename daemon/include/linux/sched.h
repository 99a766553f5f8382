/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_SCHED_H
#define HOST_LINUX_SCHED_H

#include <sys/types.h>

#include <linux/list.h>
#include <linux/refcount.h>

#define MAX_SCHEDULE_TIMEOUT LONG_MAX

#define TASK_COMM_LEN 16

/**
 * struct task_struct - a thread of a client
 * @refs: its holders
 * @calls: how many of its calls are being served, or -1 once it is known to have exited
 * @link: in its process's list
 * @serial: the number that the thread calls itself by
 * @tid: its id in the daemon's PID namespace, or 0 if that is not known
 * @mm: its process
 * @group_leader: stands for that process's first thread
 */
struct task_struct {
	refcount_t refs;
	atomic_t calls;
	struct list_head link;
	u64 serial;
	pid_t tid;
	struct mm_struct *mm;
	struct task_struct *group_leader;
};

/* Whose call this thread serves. It is all zero in any other thread. */
extern __thread struct host_caller {
	struct task_struct *task;
	uid_t euid;
	gid_t egid;
} host_caller;

#define current (host_caller.task)

/* The program supplies these four. */
bool signal_pending(struct task_struct *task);
bool fatal_signal_pending(struct task_struct *task);
int cond_resched(void);
unsigned int raw_smp_processor_id(void);

static inline void cpu_relax(void)
{
#ifdef __x86_64__
	__builtin_ia32_pause();
#endif
	barrier();
}

#endif /* HOST_LINUX_SCHED_H */
