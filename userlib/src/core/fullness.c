// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "core/fullness.h"

struct share {
	uint64_t bytes;
	const char *name;
	const char *remedy;
};

static int by_size(const void *left, const void *right)
{
	const struct share *a = left, *b = right;

	return a->bytes > b->bytes ? -1 : a->bytes < b->bytes;
}

static uint64_t less(uint64_t whole, uint64_t part)
{
	return whole > part ? whole - part : 0;
}

static SHMGC__PRINTF(3, 4) void append(char *text, size_t size, const char *format, ...)
{
	size_t length = strlen(text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + length, size - length, format, arguments);
	va_end(arguments);
}

/* Without %f, whose decimal point depends on the locale. */
static void append_size(char *text, size_t size, uint64_t bytes)
{
	uint64_t tenths = (bytes * 10 + (1 << 19)) >> 20;

	if (bytes < 1 << 20)
		append(text, size, "%lu KiB", (bytes + 1023) >> 10);
	else
		append(text, size, "%lu.%lu MiB", tenths / 10, tenths % 10);
}

void shmgc__describe_fullness(const struct shmgc_heap_stats *stats, char *text, size_t size)
{
	uint64_t held = stats->pin_bytes + stats->ticket_bytes + stats->message_bytes;
	/* All that lies in a frozen region counts as live. */
	uint64_t frozen = stats->frozen_bytes < stats->used_bytes ? stats->frozen_bytes :
								    stats->used_bytes;
	uint64_t live = less(stats->live_bytes, held + frozen);
	struct share shares[] = {
		{ live, "live data", "drop references" },
		{ stats->pin_bytes + stats->pin_gap_bytes, "pins", "close pins" },
		{ stats->ticket_bytes, "tickets", "redeem or revoke tickets" },
		{ stats->message_bytes, "messages", "receive the queued messages" },
		{ frozen, "stopped sections", "let the stopped thread go on" },
		{ stats->reserved_bytes, "reservations", "reserve less" },
		{ less(stats->used_bytes, live + held + frozen + stats->pin_gap_bytes), "rounding",
		  "drop references" },
	};
	size_t count = sizeof(shares) / sizeof(*shares);

	qsort(shares, count, sizeof(*shares), by_size);
	snprintf(text, size, "the heap is full: its max_size is ");
	append_size(text, size, stats->max_size);
	for (size_t i = 0; i < count && shares[i].bytes; i++) {
		append(text, size, i ? ", " : ", with ");
		append_size(text, size, shares[i].bytes);
		append(text, size, " of %s", shares[i].name);
	}
	append(text, size, "; %s, or raise max_size",
	       shares[0].bytes ? shares[0].remedy : "allocate less in one section");
}
