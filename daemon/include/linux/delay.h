/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_LINUX_DELAY_H
#define HOST_LINUX_DELAY_H

#include <time.h>

static inline void usleep_range(unsigned long least, unsigned long most)
{
	nanosleep(&(struct timespec){ least / 1000000, least % 1000000 * 1000 }, NULL);
}

#endif /* HOST_LINUX_DELAY_H */
