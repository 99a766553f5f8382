/* SPDX-License-Identifier: GPL-2.0 */
/* Types, compiler attributes, arithmetic and error pointers. */
#ifndef HOST_LINUX_KERNEL_H
#define HOST_LINUX_KERNEL_H

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <linux/types.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

#define U8_MAX UINT8_MAX
#define U16_MAX UINT16_MAX
#define U32_MAX UINT32_MAX
#define U64_MAX ULLONG_MAX

#define BITS_PER_BYTE 8
#define BITS_PER_LONG (__SIZEOF_LONG__ * BITS_PER_BYTE)

/* A call that gives one of these was interrupted. The caller sees EINTR. */
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514

#define __init
#define __exit
#define __user
#define BUILD_BUG_ON(condition) static_assert(!(condition), #condition)
#define noinline __attribute__((__noinline__))
#define fallthrough __attribute__((__fallthrough__))
#define ____cacheline_aligned __attribute__((__aligned__(64)))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define struct_size(pointer, array, count) \
	(sizeof(*(pointer)) + (count) * sizeof(*(pointer)->array))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define host_entry_or_null(pointer, type, member)                 \
	({                                                        \
		char *found = (char *)(pointer);                  \
		found ? container_of(found, type, member) : NULL; \
	})

#define DIV_ROUND_UP(value, divisor) (((value) + (divisor)-1) / (divisor))
#define round_down(value, power) ((value) & ~((typeof(value))(power)-1))
#define round_up(value, power) round_down((value) + ((typeof(value))(power)-1), power)
#define ALIGN(value, power) round_up(value, power)
#define IS_ALIGNED(value, power) (!((value) & ((power)-1)))

/* Each use has variables of its own, so that uses can nest. */
#define host_choose_as(a, op, b, id)                          \
	({                                                    \
		__auto_type left##id = (a);                   \
		__auto_type right##id = (b);                  \
		left##id op right##id ? left##id : right##id; \
	})
#define host_choose(a, op, b, id) host_choose_as(a, op, b, id)
#define min(a, b) host_choose(a, <, b, __COUNTER__)
#define max(a, b) host_choose(a, >, b, __COUNTER__)
#define min3(a, b, c) min(min(a, b), c)
#define max3(a, b, c) max(max(a, b), c)
#define clamp(value, low, high) min(max(value, low), high)
#define min_t(type, a, b) min((type)(a), (type)(b))
#define max_t(type, a, b) max((type)(a), (type)(b))
#define clamp_t(type, value, low, high) clamp((type)(value), (type)(low), (type)(high))

#define swap(a, b)                       \
	do {                             \
		typeof(a) swapped = (a); \
		(a) = (b);               \
		(b) = swapped;           \
	} while (0)

#define ERR_PTR(error) ((void *)(long)(error))
#define ERR_CAST(pointer) ((void *)(pointer))
#define PTR_ERR(pointer) ((long)(pointer))
#define IS_ERR(pointer) ((unsigned long)(pointer) > -4096UL)
#define IS_ERR_OR_NULL(pointer) (!(pointer) || IS_ERR(pointer))
#define PTR_ERR_OR_ZERO(pointer) (IS_ERR(pointer) ? (int)PTR_ERR(pointer) : 0)

/* Writes to standard error, after the program's name. */
void pr_err(const char *format, ...) __attribute__((__format__(printf, 1, 2)));

/* What would be a warning in the kernel ends the program. */
_Noreturn void host_panic(const char *file, int line, const char *what);

#define WARN_ON_ONCE(condition)                                                                 \
	(unlikely(condition) ? (host_panic(__FILE__, __LINE__, "warning: " #condition), true) : \
			       false)

#endif /* HOST_LINUX_KERNEL_H */
