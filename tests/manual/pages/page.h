/* SPDX-License-Identifier: MIT */
/* For the programs that include the manual's fragments. They print nothing unless they fail. */
#ifndef MANUAL_PAGE_H
#define MANUAL_PAGE_H

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <shmgc.h>

static inline shmgc_heap *new_heap(void)
{
	shmgc_heap *heap = shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = 16 << 20));

	assert(heap);
	return heap;
}

static inline shmgc_handle from_json(shmgc_heap *heap, const char *text)
{
	return shmgc_json_parse(heap, text, strlen(text), NULL);
}

static inline bool is_json(shmgc_heap *heap, shmgc_handle handle, const char *expected)
{
	char *text = shmgc_json_format(heap, handle, 0);
	bool same = text && !strcmp(text, expected);

	free(text);
	return same;
}

#endif /* MANUAL_PAGE_H */
