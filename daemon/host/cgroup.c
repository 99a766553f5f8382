// SPDX-License-Identifier: GPL-2.0
/*
 * A process cannot ask for memory without risking the OOM killer, so the daemon looks before it
 * commits. That is a best effort: others may take the room meanwhile, only version 2 of cgroups is
 * read, and only the limits that exist at the start are watched.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <linux/sizes.h>

#include "host/cgroup.h"

#define TOP "/sys/fs/cgroup"
#define LIMITS_MAX 8
/* What is left for the page tables, stacks and sockets of those who use the memory. */
#define HEADROOM SZ_4M

/* The folders of the cgroups that have a limit. */
static int limited[LIMITS_MAX];
static unsigned int nr_limited;

/* The number after @key in a file, or @fallback. */
static u64 read_number(int folder, const char *file, const char *key, u64 fallback)
{
	int fd = openat(folder, file, O_RDONLY | O_CLOEXEC);
	char text[SZ_4K], *found;
	ssize_t length;
	u64 number;

	if (fd < 0)
		return fallback;
	length = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[max(length, 0)] = 0;
	found = strstr(text, key);
	return found && sscanf(found + strlen(key), "%llu", &number) == 1 ? number : fallback;
}

static void watch(const char *path)
{
	int folder = open(path, O_PATH | O_CLOEXEC);

	if (folder < 0)
		return;
	if (nr_limited < LIMITS_MAX && read_number(folder, "memory.max", "", U64_MAX) != U64_MAX)
		limited[nr_limited++] = folder;
	else
		close(folder);
}

void shmgc_cgroup_init(void)
{
	FILE *cgroups = fopen("/proc/self/cgroup", "re");
	char line[PATH_MAX], path[sizeof(TOP) + PATH_MAX] = "";

	if (!cgroups)
		return;
	while (fgets(line, sizeof(line), cgroups)) {
		line[strcspn(line, "\n")] = 0;
		if (!strncmp(line, "0::/", 4))
			snprintf(path, sizeof(path), TOP "%s", line[4] ? line + 3 : "");
	}
	fclose(cgroups);
	for (; strlen(path) >= strlen(TOP); *strrchr(path, '/') = 0)
		watch(path);
}

static bool has_room(int folder, u64 bytes)
{
	u64 limit = read_number(folder, "memory.max", "", U64_MAX);
	u64 wanted = read_number(folder, "memory.current", "", 0) + bytes + HEADROOM;

	/* The cache of files can be reclaimed. */
	return wanted <= limit ||
	       wanted - limit <= read_number(folder, "memory.stat", "\ninactive_file ", 0) +
					 read_number(folder, "memory.stat", "\nactive_file ", 0);
}

bool shmgc_cgroup_has_room(size_t bytes)
{
	for (unsigned int i = 0; i < nr_limited; i++) {
		if (!has_room(limited[i], bytes))
			return false;
	}
	return true;
}

bool shmgc_system_has_room(size_t bytes)
{
	return (bytes + HEADROOM) / SZ_1K <=
	       read_number(AT_FDCWD, "/proc/meminfo", "\nMemAvailable:", U64_MAX);
}
