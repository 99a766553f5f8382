/* SPDX-License-Identifier: MIT */
/* Shorthand for what the compiler offers. */
#ifndef SHMGC_BASE_COMPILER_H
#define SHMGC_BASE_COMPILER_H

#include <stddef.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define SHMGC__PRINTF(string, first) __attribute__((__cold__, __format__(printf, string, first)))

#define offsetofend(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

#endif /* SHMGC_BASE_COMPILER_H */
