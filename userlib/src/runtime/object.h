/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_RUNTIME_OBJECT_H
#define SHMGC_RUNTIME_OBJECT_H

#include <shmgc.h>

/* Between these, inside one section, allocation may use the reserve that a full heap keeps. */
void shmgc__reserve_begin(shmgc_thread *t);
void shmgc__reserve_end(shmgc_thread *t);

#endif /* SHMGC_RUNTIME_OBJECT_H */
