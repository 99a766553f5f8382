/* SPDX-License-Identifier: MIT */
#ifndef SHMGC_TABLES_NAMED_H
#define SHMGC_TABLES_NAMED_H

#include <shmgc.h>

#include "values/format.h"

/**
 * struct table_request - the table that a caller wants in a root
 * @create: makes an empty one, for a root that is empty
 * @check: fails unless a value of this form will do
 * @configure: optional; gives the table that has been found the settings that were asked for
 */
struct table_request {
	void *(*create)(shmgc_thread *t, const struct table_request *request);
	int (*check)(enum form form);
	int (*configure)(shmgc_thread *t, shmgc_value table, const struct table_request *request);
};

/* A handle to the table in a root, or 0. @flags are those of shmgc_root_open(). */
shmgc_handle shmgc__table_open(shmgc_heap *heap, const char *root, unsigned int flags,
			       const struct table_request *request);

#endif /* SHMGC_TABLES_NAMED_H */
