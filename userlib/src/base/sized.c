// SPDX-License-Identifier: MIT
/* Structs that a caller may know in an older or a newer form. */
#include <string.h>

#include "base/error.h"
#include "base/sized.h"

#define STRUCT_SIZE_MAX 4096

void shmgc__copy_out(void *to, size_t to_size, const void *from, size_t from_size)
{
	memset(to, 0, to_size);
	memcpy(to, from, to_size < from_size ? to_size : from_size);
}

int shmgc__copy_in(void *to, size_t size, size_t first_size, const void *from, const char *what)
{
	size_t given = *(const size_t *)from;

	if (given < first_size || given > STRUCT_SIZE_MAX)
		return shmgc__fail(EINVAL, "the struct_size of a %s must be its sizeof, not %zu",
				   what, given);
	for (size_t i = size; i < given; i++) {
		if (((const char *)from)[i])
			return shmgc__fail(E2BIG,
					   "a field of %s is newer than libshmgc %s; upgrade it",
					   what, shmgc_library_version());
	}
	shmgc__copy_out(to, size, from, given);
	return 0;
}
