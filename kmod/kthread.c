// SPDX-License-Identifier: GPL-2.0
/*
 * Each thread keeps to its CPU by ordinary affinity, and is not parked with it.
 * When the CPU goes offline, or something of higher priority takes it, the thread
 * moves elsewhere and finishes its cycles. Handing its work to another thread
 * would not do: it may have been preempted in the middle of a step.
 */
#include <linux/cpuhotplug.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched/isolation.h>

#include "heap.h"
#include "kthread.h"
#include "sysfs.h"

#define RING_SIZE_MAX 4096

/* A thread that is runnable and makes no round for this long is moved, and for how long. */
#define WATCHDOG_INTERVAL msecs_to_jiffies(20)
#define ROAM_TIME HZ

static void wake(struct shmgc_collector *collector);
static void watchdog_look(struct work_struct *work);

struct shmgc_crew shmgc_crew = { .bytes_per_collector = SZ_8M, .wake = wake };

static DECLARE_DELAYED_WORK(watchdog, watchdog_look);
static DEFINE_MUTEX(affinity_lock); /* guards each thread's affinity, roaming and roam_until */
static struct cpumask elsewhere; /* scratch space, under affinity_lock */
static enum cpuhp_state hotplug_state;

static unsigned int ring_size = 128;
module_param(ring_size, uint, 0444);
MODULE_PARM_DESC(ring_size, "Messages in a collector's ring: a power of two up to 4096");

module_param_named(verify, shmgc_crew.verify, bool, 0644);
MODULE_PARM_DESC(verify, "Verify heaps before and after every cycle");

static int set_not_zero(const char *text, const struct kernel_param *param)
{
	unsigned long value;
	int err = kstrtoul(text, 0, &value);

	if (err || !value)
		return err ?: -EINVAL;
	WRITE_ONCE(*(unsigned long *)param->arg, value);
	return 0;
}

static const struct kernel_param_ops not_zero_ops = { .set = set_not_zero, .get = param_get_ulong };
module_param_cb(bytes_per_collector, &not_zero_ops, &shmgc_crew.bytes_per_collector, 0644);
MODULE_PARM_DESC(bytes_per_collector, "Heap size that earns a full cycle another collector");

/* Its own, because work in the shared one may be waiting for the cycle that needs a rescue. */
static struct workqueue_struct *watchdog_queue;

static void arm_watchdog(void)
{
	if (!delayed_work_pending(&watchdog))
		queue_delayed_work(watchdog_queue, &watchdog, WATCHDOG_INTERVAL);
}

static void wake(struct shmgc_collector *collector)
{
	wake_up_process(shmgc_kthread_of(collector)->task);
	arm_watchdog();
}

static void roam(struct shmgc_kthread *kthread)
{
	mutex_lock(&affinity_lock);
	cpumask_andnot(&elsewhere, housekeeping_cpumask(HK_TYPE_DOMAIN),
		       cpumask_of(task_cpu(kthread->task)));
	if (!set_cpus_allowed_ptr(kthread->task, &elsewhere)) {
		WRITE_ONCE(kthread->roaming, true);
		kthread->roam_until = jiffies + ROAM_TIME;
	}
	mutex_unlock(&affinity_lock);
}

/* The thread does this itself, when it is idle. */
static void go_home(struct shmgc_kthread *kthread)
{
	bool due;

	mutex_lock(&affinity_lock);
	due = READ_ONCE(kthread->collector.available) &&
	      time_after_eq(jiffies, kthread->roam_until);
	if (due)
		WRITE_ONCE(kthread->roaming, false);
	mutex_unlock(&affinity_lock);
	if (!due)
		return;

	/* Not under the lock: the CPU may still be taken, and then the watchdog has to act. */
	arm_watchdog();
	if (set_cpus_allowed_ptr(current, cpumask_of(kthread->collector.cpu)))
		WRITE_ONCE(kthread->roaming, true);
}

/* Runs only while some collector has work, so that an idle module uses no CPU. */
static void watchdog_look(struct work_struct *work)
{
	struct shmgc_collector *collector;

	shmgc_for_each_collector(collector) {
		struct shmgc_kthread *kthread = shmgc_kthread_of(collector);
		unsigned long rounds = READ_ONCE(collector->rounds);
		bool runnable = task_is_running(kthread->task);

		if (runnable && rounds == kthread->rounds_seen) {
			roam(kthread);
			shmgc_count(kthread->rescues, 1);
		}
		if (runnable || !list_empty(&collector->jobs))
			arm_watchdog();
		/* One that was asleep has had no chance yet. */
		kthread->rounds_seen = runnable ? rounds : rounds - 1;
	}
}

static int run(void *data)
{
	struct shmgc_kthread *kthread = data;
	struct shmgc_collector *collector = &kthread->collector;
	ktime_t deadline;
	u64 next;

	while (!kthread_should_stop()) {
		next = shmgc_collector_run(collector);
		if (READ_ONCE(kthread->roaming) && list_empty(&collector->jobs))
			go_home(kthread);

		deadline = ns_to_ktime(next);
		set_current_state(TASK_IDLE);
		if (shmgc_collector_may_sleep(collector) && !kthread_should_stop())
			schedule_hrtimeout(next == SHMGC_FOREVER ? NULL : &deadline,
					   HRTIMER_MODE_ABS);
		__set_current_state(TASK_RUNNING);
	}
	return 0;
}

static int create(unsigned int cpu)
{
	struct shmgc_kthread *kthread = kzalloc_node(sizeof(*kthread), GFP_KERNEL,
						     cpu_to_node(cpu));
	int err;

	if (!kthread)
		return -ENOMEM;
	kthread->roaming = true;
	kthread->roam_until = jiffies;

	err = shmgc_sysfs_add_kthread(kthread, cpu);
	if (err)
		goto put;
	kthread->task = kthread_create_on_node(run, kthread, cpu_to_node(cpu), "shmgc/%u", cpu);
	err = PTR_ERR_OR_ZERO(kthread->task);
	if (err)
		goto put;
	err = shmgc_collector_init(&kthread->collector, &shmgc_crew, cpu, ring_size);
	if (!err)
		return 0;

	kthread_stop(kthread->task);
put:
	kobject_put(&kthread->kobj);
	return err;
}

static int cpu_online_callback(unsigned int cpu)
{
	struct shmgc_collector *collector;
	int err;

	if (!housekeeping_test_cpu(cpu, HK_TYPE_DOMAIN))
		return 0;
	err = shmgc_crew.collectors[cpu] ? 0 : create(cpu);
	if (err)
		return err;

	collector = shmgc_crew.collectors[cpu];
	mutex_lock(&affinity_lock);
	WRITE_ONCE(collector->available, true);
	shmgc_kthread_of(collector)->roam_until = jiffies;
	mutex_unlock(&affinity_lock);
	wake(collector);
	return 0;
}

static int cpu_offline_callback(unsigned int cpu)
{
	struct shmgc_collector *collector = shmgc_crew.collectors[cpu];

	if (!collector)
		return 0;
	mutex_lock(&affinity_lock);
	WRITE_ONCE(collector->available, false);
	WRITE_ONCE(shmgc_kthread_of(collector)->roaming, true);
	set_cpus_allowed_ptr(shmgc_kthread_of(collector)->task,
			     housekeeping_cpumask(HK_TYPE_DOMAIN));
	mutex_unlock(&affinity_lock);
	return 0;
}

static void destroy_all(void)
{
	struct shmgc_collector *collector, *next;

	/* The threads arm the watchdog, and the watchdog looks at the threads. */
	shmgc_for_each_collector(collector)
		kthread_stop(get_task_struct(shmgc_kthread_of(collector)->task));
	cancel_delayed_work_sync(&watchdog);

	for (collector = shmgc_next_collector(NULL); collector; collector = next) {
		next = shmgc_next_collector(collector);
		put_task_struct(shmgc_kthread_of(collector)->task);
		shmgc_collector_destroy(collector);
		kobject_put(&shmgc_kthread_of(collector)->kobj);
	}
	kfree(shmgc_crew.collectors);
	destroy_workqueue(watchdog_queue);
}

int __init shmgc_kthread_init(void)
{
	int state;

	if (!is_power_of_2(ring_size) || ring_size > RING_SIZE_MAX) {
		pr_err("ring_size must be a power of two up to %d\n", RING_SIZE_MAX);
		return -EINVAL;
	}
	watchdog_queue = alloc_workqueue("shmgc_watchdog", WQ_UNBOUND, 1);
	if (!watchdog_queue)
		return -ENOMEM;
	shmgc_crew.collectors = kcalloc(nr_cpu_ids, sizeof(*shmgc_crew.collectors), GFP_KERNEL);
	if (!shmgc_crew.collectors) {
		destroy_workqueue(watchdog_queue);
		return -ENOMEM;
	}
	shmgc_crew.size = nr_cpu_ids;

	state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "shmgc:online", cpu_online_callback,
				  cpu_offline_callback);
	if (state < 0) {
		destroy_all();
		return state;
	}
	hotplug_state = state;
	return 0;
}

void shmgc_kthread_exit(void)
{
	cpuhp_remove_state(hotplug_state);
	destroy_all();
}
