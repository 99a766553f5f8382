/* SPDX-License-Identifier: MIT */
/* Users, cgroups, CPUs and the module's totals. */
#ifndef SYSTEM_H
#define SYSTEM_H

#include "test.h"

#define ALICE 61001
#define BOB 61002

/* Drops all privileges. The group has the same number as the user. */
void become(uid_t user);
void run_on_cpu(pid_t pid, int cpu);
/* The kernel thread or process with this name, which must exist. */
pid_t find_thread(const char *name);
/* Waits until a thread is asleep in system call @number. */
void await_syscall(pid_t tid, long number);

/* Moves @pid, or with 0 the caller, into a cgroup below the root, which is made if need be. */
void cgroup_join(const char *group, pid_t pid);
void cgroup_write(const char *group, const char *file, const char *text);
/* The number after @key in a file such as memory.events, or with "" the file's first. */
uint64_t cgroup_read(const char *group, const char *file, const char *key);
void cgroup_remove(const char *group);

/* A line of /proc/meminfo, such as "MemTotal". */
uint64_t meminfo_bytes(const char *name);

/* Waits until no heap exists, and checks that nothing is left charged. */
void await_no_heaps(void);

#endif /* SYSTEM_H */
