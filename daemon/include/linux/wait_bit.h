/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_WAIT_BIT_H
#define HOST_LINUX_WAIT_BIT_H

#include <linux/wait.h>

extern wait_queue_head_t host_var_queue;

#define wait_var_event(variable, condition) \
	((void)(variable), wait_event(host_var_queue, condition))
#define wake_up_var(variable) ((void)(variable), wake_up_all(&host_var_queue))

#endif /* HOST_LINUX_WAIT_BIT_H */
