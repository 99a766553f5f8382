// SPDX-License-Identifier: MIT
/* A rank has the class of its key in its top two bits, and then the key's first 62 bits. */
#include "values/key.h"
#include "values/rank.h"

enum key_class {
	CLASS_NUMBER,
	CLASS_STRING,
	CLASS_BYTES,
	CLASS_OTHER,
};

static uint64_t rank_of(enum key_class class, uint64_t bits)
{
	return (uint64_t) class << 62 | bits >> 2;
}

static uint64_t first_bits(const struct shmgc_key *identity)
{
	uint64_t bits = 0;

	if (identity->size >= sizeof(bits))
		memcpy(&bits, identity->data, sizeof(bits));
	else if (identity->size)
		memcpy(&bits, identity->data, identity->size);
	return be64toh(bits);
}

/* The greatest double that is not above @number, as the identity of a packed number has it. */
static uint64_t integer_bits(int64_t number)
{
	double real = number;
	uint64_t bits;

	memcpy(&bits, &real, sizeof(bits));
	bits = number < 0 ? ~bits : bits | 1ULL << 63;
	return bits - (real >= 0x1p63 || (int64_t)real > number);
}

uint64_t shmgc__key_rank(const struct shmgc_key *key)
{
	struct shmgc_key identity = key_identity(key);

	switch (identity.kind) {
	case SHMGC_VALUE_INT:
		return rank_of(CLASS_NUMBER, integer_bits(identity.number));
	case SHMGC_VALUE_DOUBLE:
		return rank_of(CLASS_NUMBER, first_bits(&identity));
	case SHMGC_VALUE_STRING:
		return rank_of(CLASS_STRING, first_bits(&identity));
	case SHMGC_VALUE_BYTES:
		return rank_of(CLASS_BYTES, first_bits(&identity));
	case SHMGC_VALUE_KEY:
		return rank_of(CLASS_OTHER, first_bits(&identity));
	default:
		return rank_of(CLASS_OTHER, 0);
	}
}
