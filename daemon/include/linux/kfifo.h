/* SPDX-License-Identifier: GPL-2.0 */
/* A queue of fixed capacity in memory that the caller gives, for one thread. */
#ifndef HOST_LINUX_KFIFO_H
#define HOST_LINUX_KFIFO_H

#include <linux/kernel.h>

#define DECLARE_KFIFO_PTR(name, type) \
	struct {                      \
		type *slots;          \
		unsigned int size;    \
		unsigned int in;      \
		unsigned int out;     \
	} name

/* @bytes holds a power of two of elements. */
#define kfifo_init(fifo, memory, bytes)                                             \
	((fifo)->slots = (memory), (fifo)->size = (bytes) / sizeof(*(fifo)->slots), \
	 (fifo)->in = (fifo)->out = 0)

#define host_kfifo_at(fifo, count) ((fifo)->slots[(count) & ((fifo)->size - 1)])
#define kfifo_is_empty(fifo) ((fifo)->in == (fifo)->out)
#define kfifo_skip(fifo) ((void)(fifo)->out++)
#define kfifo_peek(fifo, to) \
	(!kfifo_is_empty(fifo) && (*(to) = host_kfifo_at(fifo, (fifo)->out), true))
#define kfifo_put(fifo, value)                      \
	((fifo)->in - (fifo)->out < (fifo)->size && \
	 (host_kfifo_at(fifo, (fifo)->in++) = (value), true))

#endif /* HOST_LINUX_KFIFO_H */
