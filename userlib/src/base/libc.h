/* SPDX-License-Identifier: MIT */
/* The macros that glibc has and musl lacks. */
#ifndef SHMGC_BASE_LIBC_H
#define SHMGC_BASE_LIBC_H

#include <alloca.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                                   \
	({                                                         \
		long result_;                                      \
		while ((result_ = (call)) == -1 && errno == EINTR) \
			;                                          \
		result_;                                           \
	})
#endif

#ifndef strndupa
#define strndupa(text, most)                                \
	({                                                  \
		size_t length_ = strnlen(text, most);       \
		char *copy_ = alloca(length_ + 1);          \
		*(char *)mempcpy(copy_, text, length_) = 0; \
		copy_;                                      \
	})
#endif

#endif /* SHMGC_BASE_LIBC_H */
