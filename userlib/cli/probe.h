/* SPDX-License-Identifier: MIT */
/* Finding out what a root of a running heap leads to, which may be nothing. */
#ifndef SHMGC_CLI_PROBE_H
#define SHMGC_CLI_PROBE_H

#include <shmgc.h>

/* In a section: the type of the object at @ref, or NULL if there is none. */
shmgc_type probe_type(shmgc_heap *heap, const void *ref);

#endif /* SHMGC_CLI_PROBE_H */
