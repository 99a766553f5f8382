// SPDX-License-Identifier: MIT
#include "page.h"

int main(void)
{
	shmgc_heap *heap = new_heap();
#include "c-api-types-1.inc"

	assert(table && table == shmgc_type_find(heap, "struct table", 0));
	assert(shmgc_type_field(table, "weights")->count == 4);
	assert(shmgc_type_field(table, "rows[0].key")->kind == SHMGC_KIND_REF);
	return 0;
}
