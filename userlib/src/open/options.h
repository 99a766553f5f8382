/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_OPEN_OPTIONS_H
#define SHMGC_OPEN_OPTIONS_H

#include <shmgc.h>

#define SHMGC__OPTION_RULES \
	"max_size must be at least 1 MiB and min_size, and mode and policy may have only known bits"

int shmgc__config_from(struct shmgc_config *config, __u64 *size_ceiling,
		       const struct shmgc_options *options);
/* Makes the limit of the heap behind the new descriptor @fd at least @max_size. */
int shmgc__raise_max_size(int fd, uint64_t max_size);

#endif /* SHMGC_OPEN_OPTIONS_H */
