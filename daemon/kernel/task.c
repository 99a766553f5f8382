// SPDX-License-Identifier: GPL-2.0
/*
 * The clients' processes and threads. A process id stays the same across exec, and thread ids are
 * reused, so the library names each address space and each thread by numbers of its own as well.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

__thread struct host_caller host_caller;

/* Guards the table of address spaces and their lists of tasks. */
static DEFINE_MUTEX(lock);
static DEFINE_HASHTABLE(address_spaces, 8);

static struct mm_struct *get_mm_locked(pid_t pid, u64 token)
{
	struct mm_struct *mm;

	hash_for_each_possible(address_spaces, mm, link, (unsigned int)pid) {
		if (mm->pid == pid && mm->token == token && refcount_inc_not_zero(&mm->refs))
			return mm;
	}
	mm = malloc(sizeof(*mm));
	if (!mm)
		return NULL;
	*mm = (struct mm_struct){ .refs = { 1 }, .pid = pid, .token = token };
	mm->pidfd = syscall(SYS_pidfd_open, pid, 0);
	/* It has died since it sent its request, which must have no effect. */
	if (mm->pidfd < 0 && errno == ESRCH) {
		free(mm);
		return NULL;
	}
	mm->leader = (struct task_struct){ .tid = pid, .mm = mm, .group_leader = &mm->leader };
	INIT_LIST_HEAD(&mm->tasks);
	hash_add(address_spaces, &mm->link, (unsigned int)pid);
	return mm;
}

void mmdrop(struct mm_struct *mm)
{
	if (!refcount_dec_and_test(&mm->refs))
		return;
	mutex_lock(&lock);
	hash_del(&mm->link);
	mutex_unlock(&lock);
	if (mm->pidfd >= 0)
		close(mm->pidfd);
	free(mm);
}

static bool is_missing(const struct task_struct *task)
{
	return task->tid && tgkill(task->mm->pid, task->tid, 0) && errno == ESRCH;
}

static struct task_struct *get_task_locked(struct mm_struct *mm, pid_t tid, u64 serial)
{
	struct task_struct *task;

	list_for_each_entry(task, &mm->tasks, link) {
		if (task->serial == serial && refcount_inc_not_zero(&task->refs))
			return task;
	}
	task = malloc(sizeof(*task));
	if (!task)
		return NULL;
	*task = (struct task_struct){
		.refs = { 1 },
		.serial = serial,
		.tid = tid,
		.mm = mm,
		.group_leader = &mm->leader,
	};
	if (is_missing(task))
		task->tid = 0;
	mmgrab(mm);
	list_add(&task->link, &mm->tasks);
	return task;
}

struct task_struct *host_task_get(pid_t pid, u64 token, pid_t tid, u64 serial)
{
	struct task_struct *task = NULL;
	struct mm_struct *mm;

	mutex_lock(&lock);
	mm = get_mm_locked(pid, token);
	if (mm)
		task = get_task_locked(mm, max(tid, 0), serial);
	mutex_unlock(&lock);
	if (mm)
		mmdrop(mm);
	return task;
}

void put_task_struct(struct task_struct *task)
{
	if (!refcount_dec_and_test(&task->refs))
		return;
	mutex_lock(&lock);
	list_del(&task->link);
	mutex_unlock(&lock);
	mmdrop(task->mm);
	free(task);
}

/*
 * As in the kernel, a task does not exit in the middle of a call, and makes none afterwards. It
 * errs only towards "no": if the id is not known, or has been given to another thread.
 */
bool host_task_has_exited(struct task_struct *task)
{
	return is_missing(task) && atomic_cmpxchg(&task->calls, 0, -1) <= 0;
}

/* Returns false if the task has exited. Otherwise host_task_end_call() must follow. */
bool host_task_begin_call(struct task_struct *task)
{
	int calls;

	do {
		calls = atomic_read(&task->calls);
	} while (calls >= 0 && atomic_cmpxchg(&task->calls, calls, calls + 1) != calls);
	return calls >= 0;
}

void host_task_end_call(struct task_struct *task)
{
	atomic_add_return(-1, &task->calls);
}

char *get_task_comm(char comm[TASK_COMM_LEN], const struct task_struct *task)
{
	ssize_t length = 0;
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", task->mm->pid,
		 task->tid ?: task->mm->pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		length = read(fd, comm, TASK_COMM_LEN);
		close(fd);
	}
	/* The name ends with a newline. */
	comm[max(length - 1, 0)] = 0;
	return comm;
}
