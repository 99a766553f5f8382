// SPDX-License-Identifier: MIT
// The headers' macros and inline functions, from C++.
#include <cstdio>
#include <stdexcept>

#include <shmgc.h>

struct node {
	node *next;
	long value;
	node *more[];
};

static const shmgc_type_spec *const node_spec =
	SHMGC_ARRAY_TYPE(node, more, SHMGC_REF(next), SHMGC_I64(value), SHMGC_REF(more[0]));

static void report(bool passed, const char *name)
{
	static int cases;

	std::printf("%s %d %s\n", passed ? "ok" : "not ok", ++cases, name);
}

static void build_and_throw(shmgc_heap *heap, shmgc_type type, shmgc_root *root)
{
	SHMGC_SCOPE(t, heap);
	auto *first = static_cast<node *>(shmgc_new_array(t, type, 2));
	auto *second = static_cast<node *>(shmgc_new(t, type));

	second->value = 42;
	shmgc_store(t, &first->more[1], second);
	report(shmgc_cas(t, &first->next, nullptr, first), "a swap takes nullptr");
	shmgc_root_set(t, root, first);
	throw std::runtime_error("out of the section");
}

int main()
{
	shmgc_heap *heap = shmgc_open(nullptr, SHMGC_CREATE,
				      &SHMGC_OPTIONS(.max_size = 1 << 22, .mode = 0640));
	shmgc_root *root = shmgc_root_open(heap, "root", SHMGC_CREATE);
	shmgc_type type = shmgc_define(heap, node_spec);
	shmgc_heap_info info;

	std::puts("1..4");
	report(!shmgc_get_info(heap, &info) && info.config.max_size == 1 << 22 &&
		       info.config.mode == 0640,
	       "options arrive");
	try {
		build_and_throw(heap, type, root);
	} catch (const std::runtime_error &) {
		report(!shmgc_collect_with(heap, SHMGC_COLLECT_SHUFFLE, nullptr),
		       "an exception leaves the scope's section");
	}

	SHMGC_SCOPE(t, heap);
	auto *first = static_cast<node *>(shmgc_cast(shmgc_root_get(t, root), type));

	report(shmgc_load(&first->next) == first && first->more[1]->value == 42,
	       "the collector follows the type's references");
}
