/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's memory model on the compiler's atomics, which ThreadSanitizer follows. */
#ifndef HOST_LINUX_ATOMIC_H
#define HOST_LINUX_ATOMIC_H

#include <linux/kernel.h>

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	s64 counter;
} atomic64_t;

typedef struct {
	long counter;
} atomic_long_t;

/* Atomics constrain the optimiser more than the kernel's volatile accesses, so only where needed. */
#ifdef __SANITIZE_THREAD__
#define READ_ONCE(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define WRITE_ONCE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#else
#define READ_ONCE(place) (*(const volatile typeof(place) *)&(place))
#define WRITE_ONCE(place, value) ((void)(*(volatile typeof(place) *)&(place) = (value)))
#endif

#define barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)
/* ThreadSanitizer ignores a fence, so it sees only the orderings that the others give. */
#define smp_mb() __atomic_thread_fence(__ATOMIC_SEQ_CST)
/* Earlier loads stay before later ones. */
#define smp_rmb() __atomic_thread_fence(__ATOMIC_ACQUIRE)
/* Later accesses stay after it. */
#define smp_load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
/* Earlier accesses stay before it. */
#define smp_store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

/* C's strongest order lets plain accesses cross an update, but a locked instruction does not. */
#ifdef __x86_64__
#define fully_ordered(update) update
#else
#define fully_ordered(update)                   \
	({                                      \
		__auto_type ordered = (update); \
		smp_mb(); /* as Linux has it */ \
		ordered;                        \
	})
#endif

/* Nothing crosses it. */
#define smp_store_mb(place, value) ((void)xchg(&(place), value))
#define xchg(pointer, value) fully_ordered(__atomic_exchange_n(pointer, value, __ATOMIC_SEQ_CST))

#define host_cmpxchg(pointer, old, new, order)                                                    \
	({                                                                                        \
		typeof(*(pointer)) seen = (old);                                                  \
		__atomic_compare_exchange_n(pointer, &seen, new, false, order, __ATOMIC_RELAXED); \
		seen;                                                                             \
	})
#define cmpxchg(pointer, old, new) fully_ordered(host_cmpxchg(pointer, old, new, __ATOMIC_SEQ_CST))

#define atomic_read(atom) READ_ONCE((atom)->counter)
#define atomic_read_acquire(atom) __atomic_load_n(&(atom)->counter, __ATOMIC_ACQUIRE)
#define atomic_set(atom, value) WRITE_ONCE((atom)->counter, value)
#define atomic_set_release(atom, value) __atomic_store_n(&(atom)->counter, value, __ATOMIC_RELEASE)
#define atomic_add(value, atom) __atomic_fetch_add(&(atom)->counter, value, __ATOMIC_RELAXED)
#define atomic_inc(atom) atomic_add(1, atom)
#define atomic_dec_and_test(atom) (!atomic_add_return(-1, atom))
#define atomic_cmpxchg(atom, old, new) cmpxchg(&(atom)->counter, old, new)
#define atomic_cmpxchg_acquire(atom, old, new) \
	host_cmpxchg(&(atom)->counter, old, new, __ATOMIC_ACQUIRE)
#define atomic64_or(value, atom) __atomic_fetch_or(&(atom)->counter, value, __ATOMIC_RELAXED)

#define atomic_add_return(value, atom) \
	fully_ordered(__atomic_add_fetch(&(atom)->counter, value, __ATOMIC_SEQ_CST))
#define atomic_dec(atom) atomic_add(-1, atom)

#define atomic64_read atomic_read
#define atomic64_set atomic_set
#define atomic64_inc atomic_inc
#define atomic64_inc_return(atom) atomic_add_return(1, atom)

#define atomic_long_read atomic_read
#define atomic_long_set atomic_set
#define atomic_long_add atomic_add
#define atomic_long_add_return atomic_add_return
#define atomic_long_sub(value, atom) __atomic_fetch_sub(&(atom)->counter, value, __ATOMIC_RELAXED)

#endif /* HOST_LINUX_ATOMIC_H */
