/* SPDX-License-Identifier: MIT */
#ifndef HOST_LINUX_SCHED_H
#define HOST_LINUX_SCHED_H

#include <linux/atomic.h>

#define MAX_SCHEDULE_TIMEOUT LONG_MAX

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
