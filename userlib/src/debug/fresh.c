// SPDX-License-Identifier: MIT
#include <errno.h>

#include "base/pages.h"
#include "debug/fresh.h"
#include "debug/misuse.h"
#include "runtime/thread.h"

/* When this many have been noted, they are checked and forgotten. */
#define HEADERS_MAX 65536
/* How much of the buffer is checked at the end of a section. The kernel's copies show the rest. */
#define TAIL_BYTES 64

struct shmgc__fresh_header {
	uint64_t address;
	uint64_t value;
};

static uint64_t word_at(uint64_t address)
{
	return __atomic_load_n((const shmgc_word_ *)address, __ATOMIC_RELAXED);
}

static void hide(struct shmgc__fresh *fresh, shmgc_thread *t)
{
	fresh->cur = t->cur;
	fresh->end = t->end;
	t->end = t->cur;
}

/* Also checks the first @bytes. The kernel may have taken the buffer back meanwhile. */
static void reveal(struct shmgc__fresh *fresh, shmgc_thread *t, uint64_t bytes)
{
	if (t->cur != fresh->cur)
		return;
	t->end = fresh->end;
	for (uint64_t at = fresh->cur; at < fresh->end && at - fresh->cur < bytes; at += 8) {
		if (word_at(at))
			shmgc__misuse_overrun(shmgc__heap_of(t), at, "");
	}
}

void shmgc__fresh_check(const struct shmgc__fresh *fresh, shmgc_thread *t)
{
	if (t->status & SHMGC_SLOT_EVICTED)
		return;
	for (size_t i = 0; i < fresh->count; i++) {
		if (word_at(fresh->headers[i].address) != fresh->headers[i].value)
			shmgc__misuse_header(shmgc__heap_of(t), fresh->headers[i].address, "");
	}
}

void shmgc__fresh_begin(struct shmgc__fresh *fresh, shmgc_thread *t)
{
	fresh->count = 0;
	hide(fresh, t);
}

void shmgc__fresh_end(struct shmgc__fresh *fresh, shmgc_thread *t)
{
	shmgc__fresh_check(fresh, t);
	reveal(fresh, t, TAIL_BYTES);
}

void shmgc__fresh_allocating(struct shmgc__fresh *fresh, shmgc_thread *t, uint64_t bytes)
{
	reveal(fresh, t, bytes);
}

/* Without memory for the notes, the headers just go unchecked. */
void shmgc__fresh_allocated(struct shmgc__fresh *fresh, shmgc_thread *t, const void *object)
{
	uint64_t address = (uintptr_t)object - SHMGC_HEADER_SIZE;
	int saved = errno;

	hide(fresh, t);
	if (!fresh->headers)
		fresh->headers = shmgc__pages_alloc(HEADERS_MAX * sizeof(*fresh->headers));
	errno = saved;
	if (!object || !fresh->headers)
		return;
	if (fresh->count == HEADERS_MAX) {
		shmgc__fresh_check(fresh, t);
		fresh->count = 0;
	}
	fresh->headers[fresh->count++] = (struct shmgc__fresh_header){ address, word_at(address) };
}

void shmgc__fresh_free(struct shmgc__fresh *fresh)
{
	shmgc__pages_free(fresh->headers, HEADERS_MAX * sizeof(*fresh->headers));
}
