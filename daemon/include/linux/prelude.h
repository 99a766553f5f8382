/* SPDX-License-Identifier: GPL-2.0 */
/* Comes before every file, since the kernel's headers bring these in without being asked. */
#ifndef HOST_LINUX_PRELUDE_H
#define HOST_LINUX_PRELUDE_H

#include <linux/kernel.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sched/task.h>
#include <linux/string.h>

#endif /* HOST_LINUX_PRELUDE_H */
