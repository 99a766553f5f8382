/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_RUNTIME_DESCRIPTION_H
#define SHMGC_RUNTIME_DESCRIPTION_H

#include <shmgc.h>

/* The description for the kernel, for free(), or NULL with an error. */
char *shmgc__description_encode(const struct shmgc_type_spec *spec, uint32_t *size);
/*
 * Sets a spec's array_name and fields, the latter for free(). They point into
 * @description and are not checked yet. Returns 1, 0 if it is malformed, or -1.
 */
int shmgc__description_decode(struct shmgc_type_spec *spec, const char *description, uint32_t size);

#endif /* SHMGC_RUNTIME_DESCRIPTION_H */
