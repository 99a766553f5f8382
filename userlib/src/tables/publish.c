// SPDX-License-Identifier: MIT
/*
 * Lock-free updates of a table whose versions are immutable. The only write that others can see
 * is one compare-and-swap, so a writer that is killed or stopped leaves the table whole and blocks
 * nobody. Nothing here depends on what a version holds.
 */
#include "base/error.h"
#include "runtime/object.h"
#include "tables/publish.h"

static inline int swap_in(shmgc_thread *t, void **current, shmgc__version_maker *make,
			  void *context)
{
	do {
		void *base = shmgc_load(current), *next = base;

		if (make(base, &next, context))
			return -1;
		if (next == base || shmgc_cas(t, current, base, next))
			return 0;
	} while (!shmgc_should_leave(t));
	return shmgc__fail(EAGAIN, "a cycle is waiting: leave the section and try again");
}

int shmgc__publish(shmgc_thread *t, void **current, bool only_removes, shmgc__version_maker *make,
		   void *context)
{
	int err = swap_in(t, current, make, context);

	if (err && errno == ENOMEM && only_removes) {
		shmgc__reserve_begin(t);
		err = swap_in(t, current, make, context);
		shmgc__reserve_end(t);
	}
	return err;
}
