/* SPDX-License-Identifier: GPL-2.0 */
/* The clients' processes and threads. */
#ifndef HOST_LINUX_SCHED_TASK_H
#define HOST_LINUX_SCHED_TASK_H

#include <linux/hashtable.h>
#include <linux/sched.h>

/**
 * struct mm_struct - an address space of a client, from a fork or an exec to the next
 * @refs: its tasks and other holders
 * @link: in the table of all
 * @token: the number that it calls itself by
 * @pid: its process
 * @pidfd: becomes readable when that has died, or is -1 if the daemon could not get one
 * @tasks: its threads that somebody holds
 * @leader: see struct task_struct
 */
struct mm_struct {
	refcount_t refs;
	struct hlist_node link;
	u64 token;
	pid_t pid;
	int pidfd;
	struct list_head tasks;
	struct task_struct leader;
};

/* A reference to the task with these numbers, which is made if need be, or NULL. */
struct task_struct *host_task_get(pid_t pid, u64 token, pid_t tid, u64 serial);
bool host_task_has_exited(struct task_struct *task);
bool host_task_begin_call(struct task_struct *task);
void host_task_end_call(struct task_struct *task);

static inline struct task_struct *get_task_struct(struct task_struct *task)
{
	refcount_inc(&task->refs);
	return task;
}

void put_task_struct(struct task_struct *task);
char *get_task_comm(char comm[TASK_COMM_LEN], const struct task_struct *task);

#define mmgrab(mm) refcount_inc(&(mm)->refs)
void mmdrop(struct mm_struct *mm);

/* A pointer to a struct pid is the number itself. */
#define get_task_pid(task, type) ((struct pid *)(long)(task)->mm->pid)
#define put_pid(pid) ((void)(pid))
#define pid_vnr(pid) ((pid_t)(long)(pid))

#endif /* HOST_LINUX_SCHED_TASK_H */
