// SPDX-License-Identifier: MIT
/*
 * The values that a builder's caller has marked, to add them again. They lie in pages under a
 * directory, so that no step copies much however many there are.
 */
#include "base/error.h"
#include "values/builder_marks.h"

#define PAGE_MARKS 64

int shmgc__builder_mark(shmgc_builder *b)
{
	void **directory = b->home[HOME_MARKS], **page;
	size_t pages = b->marks / PAGE_MARKS;
	const struct container *c = innermost(b);

	if (c ? !c->pending[0] || c->closing : !b->top)
		return shmgc__fail(EINVAL, "only a value that has just been added can be marked");
	if (!directory || pages == shmgc_length(directory)) {
		void **larger = form_new(b->t, FORM_SCRATCH, 2 * pages + 1);

		if (!larger)
			return -1;
		if (pages)
			shmgc_copy_refs(b->t, larger, directory, pages);
		shmgc_store(b->t, &b->home[HOME_MARKS], larger);
		directory = larger;
	}
	page = directory[pages] ?: form_new(b->t, FORM_SCRATCH, PAGE_MARKS);
	if (!page)
		return -1;
	shmgc_store(b->t, &directory[pages], page);
	shmgc_store(b->t, &page[b->marks++ % PAGE_MARKS], stack_of(b)[b->top - 1]);
	return 0;
}

shmgc_value shmgc__builder_marked(shmgc_builder *b, size_t mark)
{
	void ***directory = b->home[HOME_MARKS];

	if (mark >= b->marks)
		return no_value(shmgc__fail(EINVAL, "this value has no mark %zu", mark));
	return directory[mark / PAGE_MARKS][mark % PAGE_MARKS];
}
