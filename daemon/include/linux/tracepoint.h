/* SPDX-License-Identifier: GPL-2.0 */
/* A tracepoint is a function that the program supplies. */
#ifndef HOST_LINUX_TRACEPOINT_H
#define HOST_LINUX_TRACEPOINT_H

#include <linux/kernel.h>

#define TP_PROTO(...) __VA_ARGS__
#define TRACE_EVENT(name, prototype, ...) void trace_##name(prototype)

#endif /* HOST_LINUX_TRACEPOINT_H */
