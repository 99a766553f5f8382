/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_KTHREAD_H
#define HOST_LINUX_KTHREAD_H

/* Starts a detached thread that takes no signals. Returns 0 or a negative errno. */
int host_thread_start(void *(*run)(void *argument), void *argument);

#endif /* HOST_LINUX_KTHREAD_H */
