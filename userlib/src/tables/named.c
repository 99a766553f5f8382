// SPDX-License-Identifier: MIT
/* Finding the table in a root, or putting a new one there if no other process is quicker. */
#include "base/error.h"
#include "runtime/section.h"
#include "tables/named.h"
#include "values/format.h"

struct opening {
	shmgc_root *root;
	unsigned int flags;
	const struct table_request *request;
	shmgc_handle handle;
};

static int try_open(shmgc_thread *t, void *context)
{
	struct opening *opening = context;
	shmgc_value map;

	if (shmgc__need_reader(t, "open a map"))
		return -1;
	while (!(map = shmgc_root_get(t, opening->root))) {
		if (!(opening->flags & SHMGC_CREATE))
			return shmgc__fail(ENOENT, "the root is empty");
		map = opening->request->create(t, opening->request);
		if (!map || shmgc_root_cas(t, opening->root, NULL, map) < 0)
			return -1;
	}
	if (opening->request->check(form_of(t, map)))
		return -1;
	if (opening->request->configure && opening->request->configure(t, map, opening->request))
		return -1;
	opening->handle = shmgc_hold(t, map);
	return opening->handle ? 0 : -1;
}

shmgc_handle shmgc__table_open(shmgc_heap *heap, const char *root, unsigned int flags,
			       const struct table_request *request)
{
	struct opening opening = { shmgc_root_open(heap, root, flags), flags, request, 0 };

	if (opening.root)
		shmgc__retry(heap, try_open, &opening);
	shmgc_root_close(opening.root);
	return opening.handle;
}
