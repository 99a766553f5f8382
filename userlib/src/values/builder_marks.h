/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_VALUES_BUILDER_MARKS_H
#define SHMGC_VALUES_BUILDER_MARKS_H

#include "values/builder_stack.h"

/* The step that gives the value on top of the stack the next mark. */
int shmgc__builder_mark(struct shmgc_builder *b);
shmgc_value shmgc__builder_marked(struct shmgc_builder *b, size_t mark);

#endif /* SHMGC_VALUES_BUILDER_MARKS_H */
