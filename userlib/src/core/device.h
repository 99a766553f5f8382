/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_CORE_DEVICE_H
#define SHMGC_CORE_DEVICE_H

#include <shmgc.h>

/* A new descriptor of the device, whose ABI version has been checked. */
int shmgc__open_device(void);

#endif /* SHMGC_CORE_DEVICE_H */
