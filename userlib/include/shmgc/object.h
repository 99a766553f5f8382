/* SPDX-License-Identifier: MIT */
/*
 * Making, reading and changing objects. All of it needs a section.
 *
 * A reference is NULL, the address of an object in the same heap, or any value
 * with bit 0 set. Every write of one into an object, even a fresh object, must
 * go through this header. Other fields are ordinary memory, aligned to 8 bytes.
 */
#ifndef SHMGC_OBJECT_H
#define SHMGC_OBJECT_H

#include <shmgc/type.h>

SHMGC_BEGIN_DECLS_

typedef __u64 __attribute__((__may_alias__)) shmgc_word_;

SHMGC_COLD_ void *shmgc_new_slow(shmgc_thread *t, shmgc_type type, size_t length);
SHMGC_COLD_ void shmgc_barrier_slow(shmgc_thread *t, const void *slot, uintptr_t value);

SHMGC_INLINE_ void *shmgc_bump_(shmgc_thread *t, __u64 cur, __u64 header, __u64 bytes)
{
	/* In this order, so that the buffer can be walked wherever the thread stops. */
	*(volatile shmgc_word_ *)cur = header;
	*(volatile __u64 *)&t->cur = cur + bytes;
	/* As a sum on a pointer, which tells the compiler that it is not NULL. */
	return (char *)cur + SHMGC_HEADER_SIZE;
}

/*
 * Makes a zeroed object. Never waits for a cycle.
 *
 * @type must be one of this heap's. Only the slow path checks that, with EINVAL:
 * while the thread's buffer has room, another heap's type damages this heap.
 *
 * EAGAIN   a cycle has to run first: leave the outermost section and start again
 * ENOMEM   there is no room; the message says why
 * EROFS    the heap was opened read-only
 * EUCLEAN  the heap is damaged
 */
SHMGC_INLINE_ void *shmgc_new(shmgc_thread *t, shmgc_type type)
{
	__u64 cur = t->cur;

	if (SHMGC_UNLIKELY_(!type || type->bytes > t->end - cur))
		return shmgc_new_slow(t, type, 0);
	return shmgc_bump_(t, cur, type->header, type->bytes);
}

/*
 * The same, with @length elements in the trailing array.
 *
 * EINVAL  @length is not 0, and the type has no trailing array
 */
SHMGC_INLINE_ void *shmgc_new_array(shmgc_thread *t, shmgc_type type, size_t length)
{
	__u64 cur = t->cur, bytes;

	if (SHMGC_UNLIKELY_(!type || !type->element_size || length > SHMGC_LENGTH_MAX))
		return shmgc_new_slow(t, type, length);
	bytes = (SHMGC_HEADER_SIZE + type->size + length * type->element_size + 7) & ~7ULL;
	if (!length)
		bytes = type->bytes;
	if (SHMGC_UNLIKELY_(bytes > t->end - cur))
		return shmgc_new_slow(t, type, length);
	return shmgc_bump_(t, cur, SHMGC_HEADER(type->header, length), bytes);
}

/* Makes a shallow copy of an object. Fails as shmgc_new(). */
void *shmgc_clone(shmgc_thread *t, const void *object);

SHMGC_INLINE_ __u64 shmgc_header_(const void *object)
{
	return *(const shmgc_word_ *)((uintptr_t)object - SHMGC_HEADER_SIZE);
}

/* Whether a reference is an object, and neither NULL nor a value with bit 0 set. */
SHMGC_INLINE_ bool shmgc_is_object(const void *ref)
{
	return ref && !((uintptr_t)ref & 1);
}

/* The number of elements in an object's trailing array. */
SHMGC_INLINE_ size_t shmgc_length(const void *object)
{
	return shmgc_header_(object) >> SHMGC_LENGTH_SHIFT;
}

/* The id of an object's type, for shmgc_type_by_id(). */
SHMGC_INLINE_ uint32_t shmgc_type_id_of(const void *object)
{
	return (uint32_t)(shmgc_header_(object) & SHMGC_TYPE_MASK);
}

/* Whether a reference is an object of exactly this type and version. */
SHMGC_INLINE_ bool shmgc_is(const void *ref, shmgc_type type)
{
	return type && shmgc_is_object(ref) && shmgc_type_id_of(ref) == shmgc_type_id(type);
}

/* The reference if it is of this type, or else NULL. Does not set errno. */
SHMGC_INLINE_ void *shmgc_cast(const void *ref, shmgc_type type)
{
	return shmgc_is(ref, type) ? (void *)(uintptr_t)ref : NULL;
}

SHMGC_INLINE_ void shmgc_barrier_(shmgc_thread *t, const void *slot, uintptr_t value)
{
	unsigned char *card, *group;

	if (SHMGC_UNLIKELY_(t->hook))
		shmgc_barrier_slow(t, slot, value);
	card = (unsigned char *)(t->cards + ((uintptr_t)slot >> SHMGC_CARD_SHIFT));
	group = (unsigned char *)(t->summary + ((uintptr_t)slot >> SHMGC_GROUP_SHIFT));
	if (SHMGC_UNLIKELY_(!__atomic_load_n(card, __ATOMIC_RELAXED)))
		__atomic_store_n(card, 1, __ATOMIC_RELAXED);
	if (SHMGC_UNLIKELY_(!__atomic_load_n(group, __ATOMIC_RELAXED)))
		__atomic_store_n(group, 1, __ATOMIC_RELAXED);
}

SHMGC_INLINE_ void shmgc_store_(shmgc_thread *t, void *slot, uintptr_t value)
{
	shmgc_barrier_(t, slot, value);
	__atomic_store_n((shmgc_word_ *)slot, value, __ATOMIC_RELEASE);
}

SHMGC_INLINE_ bool shmgc_cas_(shmgc_thread *t, void *slot, __u64 expected, uintptr_t value)
{
	shmgc_barrier_(t, slot, value);
	return __atomic_compare_exchange_n((shmgc_word_ *)slot, &expected, value, false,
					   __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

/* Gives @value as a word, once the compiler has agreed that it could be assigned to *@slot. */
#define SHMGC_WORD_FOR_(slot, value)                                              \
	((void)sizeof(char[sizeof(__typeof__(*(slot) = (value))) == 8 ? 1 : -1]), \
	 (uintptr_t)(value))

/*
 * Stores a reference in the field that @slot points to, with release order. In
 * a read-only client this faults, like any other write.
 */
#define shmgc_store(t, slot, value) shmgc_store_(t, slot, SHMGC_WORD_FOR_(slot, value))

/* Stores @value if the field holds @expected, and says whether it did. Sequentially consistent. */
#define shmgc_cas(t, slot, expected, value) \
	shmgc_cas_(t, slot, SHMGC_WORD_FOR_(slot, expected), SHMGC_WORD_FOR_(slot, value))

/* Loads a reference that others may be changing, with acquire order. Otherwise just read it. */
#define shmgc_load(slot) __atomic_load_n(slot, __ATOMIC_ACQUIRE)

/* Copies @count references into an object, a whole word at a time. The ranges may overlap. */
void shmgc_copy_refs(shmgc_thread *t, void *to, const void *from, size_t count);

SHMGC_END_DECLS_

#endif /* SHMGC_OBJECT_H */
