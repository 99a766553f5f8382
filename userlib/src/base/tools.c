// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "base/tools.h"

void __asan_poison_memory_region(const volatile void *address, size_t size)
	__attribute__((__weak__));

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

void shmgc__tsan_publish(void)
{
	__tsan_release(&publications);
}

void shmgc__tsan_observe(void)
{
	__tsan_acquire(&publications);
}
