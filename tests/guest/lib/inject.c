// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "inject.h"

static int fail_nth;

/* These only widen what can be made to fail, so there is nothing to undo. */
void inject_allow_all(void)
{
	write_text("/sys/kernel/debug/failslab/ignore-gfp-wait", "N");
	write_text("/sys/kernel/debug/failslab/verbose", "0");
	write_text("/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "N");
	write_text("/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem", "N");
	write_text("/sys/kernel/debug/fail_page_alloc/min-order", "0");
	write_text("/sys/kernel/debug/fail_page_alloc/verbose", "0");
	write_text("/sys/kernel/debug/fail_usercopy/verbose", "0");
}

static void open_counter(const char *path)
{
	fail_nth = open(path, O_RDWR | O_CLOEXEC);
	CHECK(fail_nth >= 0);
}

void inject_init(void)
{
	open_counter("/proc/thread-self/fail-nth");
}

void inject_init_other(pid_t tid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fail-nth", tid);
	open_counter(path);
}

void inject_arm(unsigned int nth)
{
	char text[16];
	int length = snprintf(text, sizeof(text), "%u", nth);

	CHECK_EQ(write(fail_nth, text, length), length);
}

/* Reading and writing the file copy to and from user memory, and so are chances too. */
unsigned int inject_disarm(void)
{
	int saved = errno;
	char text[16] = "";
	unsigned int left = pread(fail_nth, text, sizeof(text) - 1, 0) < 0 ? 1 : atoi(text);

	while (write(fail_nth, "0", 1) < 0)
		CHECK_EQ(errno, EFAULT);
	errno = saved;
	return left;
}
