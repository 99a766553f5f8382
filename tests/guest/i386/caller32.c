// SPDX-License-Identifier: MIT
/* A 32-bit program with no C library. It exits with the errno of an ioctl on descriptor 0. */
#include <asm/unistd_32.h>

#include <linux/shmgc.h>

static long call(long number, long first, long second, void *third)
{
	long result;

	asm volatile("int $0x80"
		     : "=a"(result)
		     : "a"(number), "b"(first), "c"(second), "d"(third)
		     : "memory");
	return result;
}

void _start(void)
{
	static struct shmgc_ioc_version version;

	call(__NR_exit, -call(__NR_ioctl, 0, SHMGC_IOC_VERSION, &version), 0, 0);
}
