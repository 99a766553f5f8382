// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/error.h"
#include "values/format.h"
#include "values/memo.h"

#define MEMO_MIN 16
#define MEMO_MAX 4096

static void place(shmgc_thread *t, struct memo *memo, void **objects, uint32_t hash, void *object)
{
	uint32_t set = memo_set(memo, hash), way = 0;

	while (way < MEMO_WAYS && memo->hashes[set + way])
		way++;
	/* Round-robin replacement could fall in step with the input, and keep evicting one way. */
	if (way == MEMO_WAYS)
		way = (memo->added * 0x9e3779b9U >> 16) % MEMO_WAYS;
	memo->hashes[set + way] = hash;
	memo->added++;
	shmgc_store(t, &objects[set + way], object);
}

static int grow(shmgc_thread *t, struct memo *memo, void **home)
{
	struct memo larger = { .size = memo->size ? memo->size * 4 : MEMO_MIN };
	void **objects = form_new(t, FORM_SCRATCH, larger.size), **old = *home;

	if (!objects)
		return -1;
	larger.hashes = calloc(larger.size, sizeof(*larger.hashes));
	if (!larger.hashes)
		return shmgc__fail_no_memory();
	for (uint32_t i = 0; i < memo->size; i++)
		if (memo->hashes[i])
			place(t, &larger, objects, memo->hashes[i], old[i]);
	shmgc_store(t, home, objects);
	free(memo->hashes);
	*memo = larger;
	return 0;
}

int shmgc__memo_add(shmgc_thread *t, struct memo *memo, void **home, uint32_t hash, void *object)
{
	if (memo->size < MEMO_MAX && memo->added >= memo->size / 4 && grow(t, memo, home))
		return -1;
	place(t, memo, *home, hash, object);
	return 0;
}

void shmgc__memo_clear(struct memo *memo)
{
	free(memo->hashes);
	*memo = (struct memo){ 0 };
}
