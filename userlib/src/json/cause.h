/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_JSON_CAUSE_H
#define SHMGC_JSON_CAUSE_H

#include "json/parser.h"

/* Sets the error for a fault that has stopped the input, and returns -1. */
int shmgc__fail_with_cause(struct json_input *in, enum json_fault fault);

#endif /* SHMGC_JSON_CAUSE_H */
