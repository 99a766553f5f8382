// SPDX-License-Identifier: GPL-2.0
/*
 * Each thread keeps to its CPU by ordinary affinity, and is not parked with it.
 * When the CPU goes offline, or something of higher priority takes it, the thread
 * moves elsewhere and finishes its cycles. Handing its work to another thread
 * would not do: it may have been preempted in the middle of a step.
 *
 * Nothing tells a module when a CPU is set apart, or when the kernel changes a thread's
 * affinity, as newer ones do when any CPU comes online. So the watchdog looks for both.
 */
#include <linux/cpuhotplug.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched/isolation.h>
#include <linux/sched/task.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "host/kthread.h"

#define RING_SIZE_MAX 4096

/* A thread that is runnable and makes no round for this long is moved, and for how long. */
#define WATCHDOG_INTERVAL msecs_to_jiffies(20)
#define ROAM_TIME HZ

static void watchdog_look(struct work_struct *work);

struct shmgc_pool *shmgc_collectors;
struct shmgc_tunables shmgc_tunables = { .bytes_per_collector = SZ_8M };

static struct shmgc_kthread **kthreads; /* by CPU */
static int (*publish)(struct shmgc_kthread *kthread);

static DECLARE_DELAYED_WORK(watchdog, watchdog_look);
/* Guards each thread's affinity, online, roaming and roam_until. */
static DEFINE_MUTEX(affinity_lock);
static struct cpumask usable; /* scratch space, under affinity_lock */
static enum cpuhp_state hotplug_state;

static unsigned int ring_size = 128;
module_param(ring_size, uint, 0444);
MODULE_PARM_DESC(ring_size, "Messages in a collector's ring: a power of two up to 4096");

module_param_named(verify, shmgc_tunables.verify, bool, 0644);
MODULE_PARM_DESC(verify, "Verify heaps before and after every cycle");

module_param_named(trace_always, shmgc_tunables.trace_always, bool, 0644);
MODULE_PARM_DESC(trace_always, "For testing: keep a concurrent trace going in every busy heap");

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
module_param_cb(bytes_per_collector, &not_zero_ops, &shmgc_tunables.bytes_per_collector, 0644);
MODULE_PARM_DESC(bytes_per_collector, "Heap size that earns a full cycle another collector");

/* Its own, because work in the shared one may be waiting for the cycle that needs a rescue. */
static struct workqueue_struct *watchdog_queue;

static void arm_watchdog(void)
{
	if (!delayed_work_pending(&watchdog))
		queue_delayed_work(watchdog_queue, &watchdog, WATCHDOG_INTERVAL);
}

static void wake(void *thread)
{
	struct shmgc_kthread *kthread = thread;

	wake_up_process(kthread->task);
	arm_watchdog();
}

/* The thread after @kthread, or the first if that is NULL. */
struct shmgc_kthread *shmgc_kthread_next(struct shmgc_kthread *kthread)
{
	unsigned int cpu = kthread ? kthread->cpu + 1 : 0;

	for (kthread = NULL; !kthread && cpu < nr_cpu_ids; cpu++) {
		/* Pairs with the release in create(). */
		kthread = smp_load_acquire(&kthreads[cpu]);
	}
	return kthread;
}

/*
 * Finds the CPUs that isolcpus=, nohz_full= and cpuset partitions leave to kernel threads. Only
 * newer kernels have the partitions in a housekeeping mask, but all take them from kthreadd.
 */
static void find_usable(const struct shmgc_kthread *kthread)
{
	lockdep_assert_held(&affinity_lock);

	rcu_read_lock();
	cpumask_and(&usable, housekeeping_cpumask(HK_TYPE_DOMAIN),
		    housekeeping_cpumask(HK_TYPE_TICK));
	cpumask_and(&usable, &usable, &rcu_dereference(kthread->task->real_parent)->cpus_mask);
	rcu_read_unlock();
}

/* Whether the thread's own CPU is online, and not set apart. */
static bool has_home(const struct shmgc_kthread *kthread)
{
	find_usable(kthread);
	return kthread->online && cpumask_test_cpu(kthread->cpu, &usable);
}

/* Follows what has become of the thread's CPU and of its affinity. Needs affinity_lock. */
static void review(struct shmgc_kthread *kthread)
{
	const struct cpumask *allowed = &kthread->task->cpus_mask;
	bool available = has_home(kthread);

	shmgc_collector_set_available(kthread->collector, available);
	if (!available || !cpumask_equal(allowed, cpumask_of(kthread->cpu)))
		WRITE_ONCE(kthread->roaming, true);
	if (!kthread->online)
		cpumask_clear_cpu(kthread->cpu, &usable);
	if (!cpumask_subset(allowed, &usable))
		set_cpus_allowed_ptr(kthread->task, &usable);
}

static void roam(struct shmgc_kthread *kthread)
{
	mutex_lock(&affinity_lock);
	find_usable(kthread);
	cpumask_clear_cpu(task_cpu(kthread->task), &usable);
	if (!set_cpus_allowed_ptr(kthread->task, &usable)) {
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
	due = time_after_eq(jiffies, kthread->roam_until) && has_home(kthread);
	if (due)
		WRITE_ONCE(kthread->roaming, false);
	mutex_unlock(&affinity_lock);
	if (!due)
		return;

	/* Not under the lock: the CPU may still be taken, and then the watchdog has to act. */
	arm_watchdog();
	if (set_cpus_allowed_ptr(current, cpumask_of(kthread->cpu)))
		WRITE_ONCE(kthread->roaming, true);
}

/* Runs only while some collector has work, so that an idle module uses no CPU. */
static void watchdog_look(struct work_struct *work)
{
	struct shmgc_kthread *kthread;

	shmgc_for_each_kthread(kthread) {
		unsigned long rounds = READ_ONCE(shmgc_collector_stats(kthread->collector)->rounds);
		bool runnable = task_is_running(kthread->task);

		mutex_lock(&affinity_lock);
		review(kthread);
		mutex_unlock(&affinity_lock);
		if (runnable && rounds == kthread->rounds_seen) {
			roam(kthread);
			WRITE_ONCE(kthread->rescues, kthread->rescues + 1);
		}
		if (runnable || shmgc_collector_has_jobs(kthread->collector))
			arm_watchdog();
		/* One that sleeps now is spared at the next look, as it may just have woken. */
		kthread->rounds_seen = runnable ? rounds : rounds - 1;
	}
}

static int run(void *data)
{
	struct shmgc_kthread *kthread = data;
	struct shmgc_collector *collector = kthread->collector;
	ktime_t deadline;
	u64 next;

	while (!kthread_should_stop()) {
		next = shmgc_collector_run(collector);
		if (READ_ONCE(kthread->roaming) && !shmgc_collector_has_jobs(collector))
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

static void destroy(struct shmgc_kthread *kthread)
{
	/* The files in its directory read the collector. */
	if (kthread->kobj.state_in_sysfs)
		kobject_del(&kthread->kobj);
	shmgc_collector_destroy(kthread->collector);
	kobject_put(&kthread->kobj);
}

static int create(unsigned int cpu)
{
	struct shmgc_kthread *kthread = kzalloc_node(sizeof(*kthread), GFP_KERNEL,
						     cpu_to_node(cpu));
	int err;

	if (!kthread)
		return -ENOMEM;
	kthread->cpu = cpu;
	kthread->roaming = true;
	kthread->roam_until = jiffies;
	kthread->collector = shmgc_collector_create(cpu, ring_size, kthread);
	if (IS_ERR(kthread->collector)) {
		err = PTR_ERR(kthread->collector);
		kfree(kthread);
		return err;
	}

	err = publish(kthread);
	if (!err) {
		kthread->task = kthread_create_on_node(run, kthread, cpu_to_node(cpu), "shmgc/%u",
						       cpu);
		err = PTR_ERR_OR_ZERO(kthread->task);
	}
	if (err) {
		destroy(kthread);
		return err;
	}
	shmgc_pool_add(shmgc_collectors, kthread->collector);
	/* Pairs with the acquire in shmgc_kthread_next(). */
	smp_store_release(&kthreads[cpu], kthread);
	return 0;
}

static int cpu_online_callback(unsigned int cpu)
{
	struct shmgc_kthread *kthread;
	int err;

	err = kthreads[cpu] ? 0 : create(cpu);
	if (err)
		return err;

	kthread = kthreads[cpu];
	mutex_lock(&affinity_lock);
	kthread->online = true;
	review(kthread);
	kthread->roam_until = jiffies;
	mutex_unlock(&affinity_lock);
	wake(kthread);
	return 0;
}

static int cpu_offline_callback(unsigned int cpu)
{
	struct shmgc_kthread *kthread = kthreads[cpu];

	if (!kthread)
		return 0;
	mutex_lock(&affinity_lock);
	kthread->online = false;
	review(kthread);
	mutex_unlock(&affinity_lock);
	return 0;
}

static void destroy_threads(void)
{
	struct shmgc_kthread *kthread, *next;

	/* The threads arm the watchdog, and the watchdog looks at the threads. */
	shmgc_for_each_kthread(kthread)
		kthread_stop(get_task_struct(kthread->task));
	cancel_delayed_work_sync(&watchdog);

	for (kthread = shmgc_kthread_next(NULL); kthread; kthread = next) {
		next = shmgc_kthread_next(kthread);
		put_task_struct(kthread->task);
		destroy(kthread);
	}
}

static void free_tables(void)
{
	shmgc_pool_destroy(shmgc_collectors);
	kfree(kthreads);
	destroy_workqueue(watchdog_queue);
}

/* @add_kobject initializes each new thread's kobject, even if it fails. */
int __init shmgc_kthread_init(int (*add_kobject)(struct shmgc_kthread *kthread))
{
	int state;

	if (!is_power_of_2(ring_size) || ring_size > RING_SIZE_MAX) {
		pr_err("ring_size must be a power of two up to %d\n", RING_SIZE_MAX);
		return -EINVAL;
	}
	watchdog_queue = alloc_workqueue("shmgc_watchdog", WQ_UNBOUND, 1);
	if (!watchdog_queue)
		return -ENOMEM;
	kthreads = kcalloc(nr_cpu_ids, sizeof(*kthreads), GFP_KERNEL);
	shmgc_collectors = shmgc_pool_create(nr_cpu_ids, wake);
	if (!kthreads || !shmgc_collectors) {
		free_tables();
		return -ENOMEM;
	}

	publish = add_kobject;
	state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "shmgc:online", cpu_online_callback,
				  cpu_offline_callback);
	if (state < 0) {
		destroy_threads();
		free_tables();
		return state;
	}
	hotplug_state = state;
	return 0;
}

void shmgc_kthread_exit(void)
{
	cpuhp_remove_state(hotplug_state);
	destroy_threads();
	free_tables();
}
