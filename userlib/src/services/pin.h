/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_SERVICES_PIN_H
#define SHMGC_SERVICES_PIN_H

#include <shmgc.h>

/* The type of the objects that shmgc_pin_new() makes. */
#define SHMGC__PINNED_TYPE "shmgc.pinned"

#endif /* SHMGC_SERVICES_PIN_H */
