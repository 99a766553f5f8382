// SPDX-License-Identifier: MIT
/* The library's version. */
#include <shmgc.h>

#define TEXT_OF(token) #token
#define TEXT(macro) TEXT_OF(macro)

const char *shmgc_library_version(void)
{
	return TEXT(SHMGC_VERSION_MAJOR) "." TEXT(SHMGC_VERSION_MINOR) "." TEXT(
		SHMGC_VERSION_PATCH);
}
