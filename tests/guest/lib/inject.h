/* SPDX-License-Identifier: MIT */
/* Making the kernel's allocations and user copies fail. Only the debug kernel can. */
#ifndef INJECT_H
#define INJECT_H

#include "test.h"

/* Lifts the exemptions of some kinds of allocation, and silences the reports. */
void inject_allow_all(void);
/* Call this once in the thread that is to see failures. */
void inject_init(void);
/* Or this, if another thread is to see them. */
void inject_init_other(pid_t tid);
/* The thread's @nth chance of a failure from now on, counting from 1, is taken. */
void inject_arm(unsigned int nth);
/* Returns 0 if the failure has happened, or else how many chances it still had to go. */
unsigned int inject_disarm(void);

#endif /* INJECT_H */
