// SPDX-License-Identifier: MIT
/* What a later library, whose structs have grown, does with those of older programs. */
#include <assert.h>
#include <errno.h>

#include "base/compiler.h"
#include "base/sized.h"

struct grown {
	size_t struct_size;
	uint64_t first, second, third;
};

static int copy_in(struct grown *to, size_t struct_size)
{
	struct grown from = { struct_size, 1, 2, 3 };

	memset(to, 0xff, sizeof(*to));
	return shmgc__copy_in(to, sizeof(*to), offsetofend(struct grown, first), &from,
			      "struct grown");
}

int main(void)
{
	struct grown to;

	assert(copy_in(&to, 15) == -1 && errno == EINVAL);
	assert(!copy_in(&to, 16) && to.first == 1 && !to.second && !to.third);
	assert(!copy_in(&to, 24) && to.second == 2 && !to.third);
	assert(!copy_in(&to, 32) && to.third == 3);
	return 0;
}
