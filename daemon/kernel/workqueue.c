// SPDX-License-Identifier: GPL-2.0
/*
 * Delayed work. Work may wait for a cycle, so another worker starts whenever the last idle one
 * becomes busy. As in the kernel, a piece of work never runs beside itself, and may free itself.
 */
#include <pthread.h>

#include <linux/kthread.h>
#include <linux/workqueue.h>

#define WORKERS_MAX 256

/* Guards all of this, and the members of every struct work_struct. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(pending);
static struct work_struct *running[WORKERS_MAX];
static unsigned int workers, busy;

static bool is_running_locked(const struct work_struct *work)
{
	for (unsigned int i = 0; i < workers; i++) {
		if (running[i] == work)
			return true;
	}
	return false;
}

static bool withdraw_locked(struct work_struct *work)
{
	if (!work->due)
		return false;
	list_del(&work->link);
	work->due = 0;
	return true;
}

static struct work_struct *await_work_locked(void)
{
	for (;;) {
		struct work_struct *work, *first = NULL;
		struct timespec until;

		list_for_each_entry(work, &pending, link) {
			if ((!first || work->due < first->due) && !is_running_locked(work))
				first = work;
		}
		if (!first) {
			pthread_cond_wait(&changed, &lock);
			continue;
		}
		if (first->due <= ktime_get_ns())
			return first;
		until = (struct timespec){ first->due / NSEC_PER_SEC, first->due % NSEC_PER_SEC };
		pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &until);
	}
}

static void *run_worker(void *argument);

static void add_worker_locked(void)
{
	if (workers < WORKERS_MAX && !host_thread_start(run_worker, &running[workers]))
		workers++;
}

static void *run_worker(void *argument)
{
	struct work_struct **own = argument;

	pthread_setname_np(pthread_self(), "shmgc/work");
	pthread_mutex_lock(&lock);
	for (;;) {
		struct work_struct *work = await_work_locked();

		withdraw_locked(work);
		*own = work;
		if (++busy == workers)
			add_worker_locked();
		pthread_mutex_unlock(&lock);

		work->run(work);

		pthread_mutex_lock(&lock);
		*own = NULL;
		busy--;
		pthread_cond_broadcast(&changed);
	}
	return NULL;
}

struct workqueue_struct *alloc_workqueue(const char *name, unsigned int flags, int max_active)
{
	bool started;

	pthread_mutex_lock(&lock);
	add_worker_locked();
	started = workers;
	pthread_mutex_unlock(&lock);
	return started ? (struct workqueue_struct *)&pending : NULL;
}

bool delayed_work_pending(struct delayed_work *delayed)
{
	bool is_pending;

	pthread_mutex_lock(&lock);
	is_pending = delayed->work.due;
	pthread_mutex_unlock(&lock);
	return is_pending;
}

/* Returns whether the work was pending. If so, its time changes only if @reschedule. */
static bool schedule(struct work_struct *work, unsigned long jiffies, bool reschedule)
{
	bool was_pending;

	pthread_mutex_lock(&lock);
	was_pending = work->due;
	if (!was_pending || reschedule) {
		withdraw_locked(work);
		work->due = ktime_get_ns() + jiffies * (NSEC_PER_SEC / HZ);
		list_add_tail(&work->link, &pending);
		pthread_cond_broadcast(&changed);
	}
	pthread_mutex_unlock(&lock);
	return was_pending;
}

bool queue_delayed_work(struct workqueue_struct *queue, struct delayed_work *delayed,
			unsigned long jiffies)
{
	return !schedule(&delayed->work, jiffies, false);
}

bool mod_delayed_work(struct workqueue_struct *queue, struct delayed_work *delayed,
		      unsigned long jiffies)
{
	return schedule(&delayed->work, jiffies, true);
}

bool queue_work(struct workqueue_struct *queue, struct work_struct *work)
{
	return !schedule(work, 0, false);
}

/* The work may queue itself again while it runs. */
void cancel_work_sync(struct work_struct *work)
{
	pthread_mutex_lock(&lock);
	withdraw_locked(work);
	while (is_running_locked(work)) {
		pthread_cond_wait(&changed, &lock);
		withdraw_locked(work);
	}
	pthread_mutex_unlock(&lock);
}
