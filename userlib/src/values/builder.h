/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_VALUES_BUILDER_H
#define SHMGC_VALUES_BUILDER_H

#include <shmgc.h>

#include "values/builder_stack.h"

/* Leaves the section that a lingering builder has open, if it has one. */
void shmgc__builder_pause(struct shmgc_builder *b);

#endif /* SHMGC_VALUES_BUILDER_H */
