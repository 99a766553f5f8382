// SPDX-License-Identifier: MIT
#include <glob.h>
#include <grp.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "system.h"

void become(uid_t user)
{
	CHECK(!setgroups(0, NULL) && !setgid(user) && !setuid(user));
	/* Or its files in /proc would stay root's. */
	CHECK(!prctl(PR_SET_DUMPABLE, 1));
}

void run_on_cpu(pid_t pid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	CHECK(!sched_setaffinity(pid, sizeof(set), &set));
}

pid_t find_thread(const char *name)
{
	glob_t found;
	pid_t pid = 0;

	CHECK(!glob("/proc/[0-9]*/comm", 0, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc && !pid; i++) {
		FILE *file = fopen(found.gl_pathv[i], "re");
		char comm[32];

		if (file && fscanf(file, "%31s", comm) == 1 && !strcmp(comm, name))
			pid = atoi(found.gl_pathv[i] + strlen("/proc/"));
		if (file)
			fclose(file);
	}
	globfree(&found);
	return MUST(pid);
}

void await_syscall(pid_t tid, long number)
{
	if (number == SYS_ioctl && on_daemon()) {
		WAIT_UNTIL(sysfs_read("asleep/%d", tid));
		return;
	}
	for (;; sleep_ms(2)) {
		char *text = read_text("/proc/%d/syscall", tid);
		long found = -1;
		int fields = sscanf(text, "%ld", &found);

		free(text);
		if (fields == 1 && found == number)
			return;
	}
}

static const char *cgroup_path(const char *group, const char *file)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/fs/cgroup/%s/%s", group, file);
	return path;
}

void cgroup_join(const char *group, pid_t pid)
{
	char text[16];

	CHECK(!mkdir(cgroup_path(group, ""), 0755) || errno == EEXIST);
	snprintf(text, sizeof(text), "%d", pid);
	cgroup_write(group, "cgroup.procs", text);
}

void cgroup_write(const char *group, const char *file, const char *text)
{
	write_text(cgroup_path(group, file), text);
}

uint64_t cgroup_read(const char *group, const char *file, const char *key)
{
	char *text = read_text("%s", cgroup_path(group, file));
	uint64_t value = strtoull(MUST(strstr(text, key)) + strlen(key), NULL, 10);

	free(text);
	return value;
}

void cgroup_remove(const char *group)
{
	WAIT_UNTIL(!cgroup_read(group, "cgroup.events", "populated "));
	CHECK(!rmdir(cgroup_path(group, "")));
}

uint64_t meminfo_bytes(const char *name)
{
	char *text = read_text("/proc/meminfo");
	uint64_t value = strtoull(MUST(strstr(text, name)) + strlen(name) + 1, NULL, 10);

	free(text);
	return value * KIB;
}

void await_no_heaps(void)
{
	WAIT_UNTIL(!sysfs_read("heaps_in_use"));
	WAIT_UNTIL(!sysfs_read("charged_bytes"));
}
