/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_DEBUG_CRASH_H
#define SHMGC_DEBUG_CRASH_H

/* Before a heap is attached, and before the checking mode installs its own handler. */
void shmgc__watch_crashes(void);

#endif /* SHMGC_DEBUG_CRASH_H */
