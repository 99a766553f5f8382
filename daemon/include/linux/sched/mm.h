/* SPDX-License-Identifier: GPL-2.0 */
#include <linux/sched/task.h>
