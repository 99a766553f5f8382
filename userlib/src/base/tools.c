// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/tools.h"

void __asan_poison_memory_region(const volatile void *address, size_t size)
	__attribute__((__weak__));
void __asan_get_shadow_mapping(size_t *scale, size_t *offset) __attribute__((__weak__));

static bool is_under_valgrind;
static long publications;

const char *shmgc__sanitizer(void)
{
	if (shmgc__under_tsan())
		return "ThreadSanitizer";
	if (__msan_unpoison)
		return "MemorySanitizer";
	return __asan_poison_memory_region ? "AddressSanitizer" : NULL;
}

/* Asking Valgrind itself would need its header, and a build without that would not ask. */
static __attribute__((__constructor__(101))) void look_for_valgrind(void)
{
	is_under_valgrind = strstr(secure_getenv("LD_PRELOAD") ?: "", "/vgpreload_core-");
}

bool shmgc__under_valgrind(void)
{
	return is_under_valgrind;
}

void shmgc__will_be_filled(void *memory, size_t size)
{
	if (memory && (is_under_valgrind || __msan_unpoison))
		memset(memory, 0, size);
}

void shmgc__replace_asan_shadow(void)
{
	/* That lies in the first thread's stack, at the top of the address space. */
	int address_bits = 64 - __builtin_clzl(getauxval(AT_EXECFN));
	size_t scale, offset, size;

	if (!__asan_get_shadow_mapping)
		return;
	__asan_get_shadow_mapping(&scale, &offset);
	size = 1UL << (address_bits - scale);
	if (mmap((void *)offset, size, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1,
		 0) == (void *)offset)
		madvise((void *)offset, size, MADV_DONTDUMP);
}

void shmgc__tsan_publish(void)
{
	__tsan_release(&publications);
}

void shmgc__tsan_observe(void)
{
	__tsan_acquire(&publications);
}
