// SPDX-License-Identifier: MIT
#include "page.h"

/* Each example in type.h ends with an expression, which is only compiled. */
static void types(void)
{
	__typeof__(({
#include "type.h-1.inc"
		;
	})) node = NULL;
	__typeof__(({
#include "type.h-2.inc"
		;
	})) table = NULL;

	static_assert(sizeof(*node) == sizeof(struct shmgc_type_spec), "not a type");
	static_assert(sizeof(*table) == sizeof(struct shmgc_type_spec), "not a type");
}

int main(void)
{
	shmgc_heap *heap = new_heap();
	shmgc_builder *b = shmgc_builder_new(heap);
	shmgc_handle handle;

	types();
#include "builder.h-1.inc"
	assert(is_json(heap, handle, "{\"ids\":[7]}"));
	return 0;
}
