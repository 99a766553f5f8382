/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM shmgc

#if !defined(_SHMGC_GC_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _SHMGC_GC_TRACE_H

#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT(shmgc_phase,
	    TP_PROTO(u64 heap, u64 cycle, const char *phase),
	    TP_ARGS(heap, cycle, phase),
	    TP_STRUCT__entry(__field(u64, heap)
			     __field(u64, cycle)
			     __array(char, phase, 16)),
	    TP_fast_assign(__entry->heap = heap;
			   __entry->cycle = cycle;
			   strscpy(__entry->phase, phase, sizeof(__entry->phase));),
	    TP_printk("heap=%llu cycle=%llu phase=%s", __entry->heap, __entry->cycle,
		      __entry->phase)
);

TRACE_EVENT(shmgc_pause,
	    TP_PROTO(u64 heap, unsigned int kind, u64 ns),
	    TP_ARGS(heap, kind, ns),
	    TP_STRUCT__entry(__field(u64, heap)
			     __field(unsigned int, kind)
			     __field(u64, ns)),
	    TP_fast_assign(__entry->heap = heap;
			   __entry->kind = kind;
			   __entry->ns = ns;),
	    TP_printk("heap=%llu kind=%s ns=%llu", __entry->heap,
		      __print_symbolic(__entry->kind, { SHMGC_PAUSE_YOUNG, "young" },
				       { SHMGC_PAUSE_FULL, "full" },
				       { SHMGC_PAUSE_ABANDONED, "abandoned" }),
		      __entry->ns)
);

TRACE_EVENT(shmgc_trace,
	    TP_PROTO(u64 heap, const char *state),
	    TP_ARGS(heap, state),
	    TP_STRUCT__entry(__field(u64, heap)
			     __array(char, state, 16)),
	    TP_fast_assign(__entry->heap = heap;
			   strscpy(__entry->state, state, sizeof(__entry->state));),
	    TP_printk("heap=%llu state=%s", __entry->heap, __entry->state)
);

TRACE_EVENT(shmgc_delay,
	    TP_PROTO(u64 heap, u64 ns),
	    TP_ARGS(heap, ns),
	    TP_STRUCT__entry(__field(u64, heap)
			     __field(u64, ns)),
	    TP_fast_assign(__entry->heap = heap;
			   __entry->ns = ns;),
	    TP_printk("heap=%llu ns=%llu", __entry->heap, __entry->ns)
);
/* clang-format on */

#endif /* _SHMGC_GC_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
