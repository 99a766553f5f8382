// SPDX-License-Identifier: MIT
/* A 32-bit program with no C library. It exits with the errno of an ioctl on descriptor 0. */
#include <asm/unistd.h>

#include <linux/shmgc.h>

static long call(long number, long first, long second, void *third)
{
#ifdef __arm__
	register long result asm("r0") = first;
	register long r1 asm("r1") = second;
	register void *r2 asm("r2") = third;
	register long r7 asm("r7") = number;

	asm volatile("svc #0" : "+r"(result) : "r"(r1), "r"(r2), "r"(r7) : "memory");
#else
	long result;

	asm volatile("int $0x80"
		     : "=a"(result)
		     : "a"(number), "b"(first), "c"(second), "d"(third)
		     : "memory");
#endif
	return result;
}

void _start(void)
{
	static struct shmgc_ioc_version version;

	call(__NR_exit, -call(__NR_ioctl, 0, SHMGC_IOC_VERSION, &version), 0, 0);
}
