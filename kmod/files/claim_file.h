/* SPDX-License-Identifier: GPL-2.0 */
/* The descriptor for polling a claim on a lock. Closing it does nothing to the claim. */
#ifndef _SHMGC_CLAIM_FILE_H
#define _SHMGC_CLAIM_FILE_H

#include "files/ioctl.h"

int shmgc_ioctl_claim_watch(struct shmgc_call *call);

#endif /* _SHMGC_CLAIM_FILE_H */
