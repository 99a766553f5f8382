// SPDX-License-Identifier: MIT
#include "page.h"

int main(void)
{
#include "containers-values-json-maps-and-caches-1.inc"
#include "containers-conventions-1.inc"

	assert(!err && !strcmp(page, "hello"));
	assert(shmgc_map_read(heap, pages, shmgc_key_int(404), page, sizeof(page)) == 12);
	assert(!memcmp(page, "no such page", 12));
	return shmgc_unlink("web");
}
