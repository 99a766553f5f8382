// SPDX-License-Identifier: MIT
#include "parcel.h"

static unsigned char byte_at(size_t offset, uint64_t seed)
{
	return mix64(seed + 1) >> offset % 56 ^ offset / 56;
}

void fill_bytes(void *bytes, size_t size, uint64_t seed)
{
	for (size_t i = 0; i < size; i++)
		((unsigned char *)bytes)[i] = byte_at(i, seed);
}

void check_bytes(const void *bytes, size_t size, uint64_t seed)
{
	for (size_t i = 0; i < size; i++)
		CHECK_EQ(((const unsigned char *)bytes)[i], byte_at(i, seed));
}

shmgc_handle new_parcel(shmgc_heap *heap, size_t size, uint64_t seed)
{
	shmgc_type type = bytes_type(heap);

	SHMGC_SCOPE(t, heap);
	void *object;

	CHECK(t && new_retrying(t, type, 200));
	object = MUST(new_retrying(t, type, size));
	fill_bytes(object, size, seed);
	return MUST(shmgc_hold(t, object));
}

void *check_parcel(shmgc_heap *heap, shmgc_handle handle, size_t size, uint64_t seed)
{
	SHMGC_SCOPE(t, heap);
	void *object = MUST(shmgc_handle_get(MUST(t), handle));

	CHECK_EQ(shmgc_length(object), size);
	check_bytes(object, size, seed);
	return object;
}

void churn(shmgc_heap *heap)
{
	collect_verified(heap, SHMGC_COLLECT_YOUNG | SHMGC_COLLECT_SHUFFLE);
	make_garbage(heap, 256 * KIB, KIB);
	collect_verified(heap, SHMGC_COLLECT_SHUFFLE);
	make_garbage(heap, 256 * KIB, KIB);
}

__u64 *raw_attach_handles(struct raw_client *client, int heap_fd, uint32_t flags)
{
	raw_attach(client, heap_fd, flags);
	CHECK(!CALL(client->fd, HANDLES, shmgc_ioc_handles, .count = 1));
	return (__u64 *)client->layout.handles;
}
