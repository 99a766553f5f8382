/* SPDX-License-Identifier: MIT */
/* Shorthand for what the compiler offers. */
#ifndef SHMGC_BASE_COMPILER_H
#define SHMGC_BASE_COMPILER_H

#include <features.h>
#include <stddef.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define SHMGC__PRINTF(string, first) __attribute__((__cold__, __format__(printf, string, first)))

/*
 * Thread-local storage that a signal handler can use. glibc allocates other kinds at their first
 * use. musl never does, and its dlopen() refuses this kind.
 */
#ifdef __GLIBC__
#define SHMGC__TLS_MODEL __attribute__((__tls_model__("initial-exec")))
#else
#define SHMGC__TLS_MODEL
#endif

#define offsetofend(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

#endif /* SHMGC_BASE_COMPILER_H */
