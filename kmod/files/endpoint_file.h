/* SPDX-License-Identifier: GPL-2.0 */
/* The descriptor of an open channel, and the ioctls that make or take one. */
#ifndef _SHMGC_ENDPOINT_FILE_H
#define _SHMGC_ENDPOINT_FILE_H

#include "files/ioctl.h"

int shmgc_ioctl_channel_open(struct shmgc_call *call);
int shmgc_ioctl_endpoint(struct shmgc_call *call);
int shmgc_ioctl_send(struct shmgc_call *call);
int shmgc_ioctl_requeue(struct shmgc_call *call);
int shmgc_ioctl_receive(struct shmgc_call *call);
int shmgc_ioctl_unreceive(struct shmgc_call *call);
int shmgc_ioctl_take(struct shmgc_call *call);
int shmgc_ioctl_settle(struct shmgc_call *call);
int shmgc_ioctl_length(struct shmgc_call *call);

#endif /* _SHMGC_ENDPOINT_FILE_H */
