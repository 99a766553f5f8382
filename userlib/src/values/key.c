// SPDX-License-Identifier: MIT
/* Keys: checking, ordering and storing them. <shmgc/value.h> has the layout of a packed one. */
#include "base/error.h"
#include "values/format.h"
#include "values/key.h"

#define SIGN (1ULL << 63)

static bool read_header(const struct shmgc_key *key, struct shmgc_packed_header *header)
{
	if (key->size < sizeof(*header))
		return false;
	memcpy(header, key->data, sizeof(*header));
	if (header->mark != SHMGC_PACKED_MARK || header->reserved ||
	    header->identity_size > key->size - sizeof(*header))
		return false;
	if (header->kind == SHMGC_VALUE_INT)
		return header->identity_size == sizeof(int64_t);
	if (header->kind == SHMGC_VALUE_DOUBLE)
		return header->identity_size >= sizeof(double);
	return header->kind == SHMGC_VALUE_STRING || header->kind == SHMGC_VALUE_BYTES ||
	       header->kind == SHMGC_VALUE_KEY;
}

struct shmgc_key shmgc__packed_identity(const struct shmgc_key *key)
{
	struct shmgc_packed_header header;
	struct shmgc_key identity;

	if (!read_header(key, &header))
		return (struct shmgc_key){ SHMGC_VALUE_OBJECT, key->data, key->size, 0 };
	identity = (struct shmgc_key){ header.kind, (const char *)key->data + sizeof(header),
				       header.identity_size, 0 };
	if (identity.kind == SHMGC_VALUE_INT)
		memcpy(&identity.number, identity.data, sizeof(identity.number));
	return identity;
}

const char *shmgc__packed_text(const struct shmgc_key *key, size_t *size)
{
	struct shmgc_key identity = shmgc__packed_identity(key);
	const char *text = (const char *)identity.data + identity.size;

	*size = (const char *)key->data + key->size - text;
	return text;
}

/* An identity of the kind SHMGC_VALUE_DOUBLE never equals an integer of 64 bits. */
static bool is_below(int64_t integer, const struct shmgc_key *number)
{
	uint64_t bits;
	double real;

	memcpy(&bits, number->data, sizeof(bits));
	bits = be64toh(bits);
	bits = bits & SIGN ? bits ^ SIGN : ~bits;
	memcpy(&real, &bits, sizeof(real));
	if (!(real >= -0x1p63 && real < 0x1p63))
		return !(real < 0);
	return integer <= (int64_t)real - (real < (double)(int64_t)real);
}

int shmgc__key_compare(const struct shmgc_key *left, const struct shmgc_key *right)
{
	struct shmgc_key a = key_identity(left), b = key_identity(right);
	size_t common = a.size < b.size ? a.size : b.size;
	int order;

	if (a.kind == SHMGC_VALUE_INT && b.kind == SHMGC_VALUE_DOUBLE)
		return is_below(a.number, &b) ? -1 : 1;
	if (a.kind == SHMGC_VALUE_DOUBLE && b.kind == SHMGC_VALUE_INT)
		return is_below(b.number, &a) ? 1 : -1;
	if (a.kind != b.kind)
		return a.kind < b.kind ? -1 : 1;
	if (a.kind == SHMGC_VALUE_INT)
		return (a.number > b.number) - (a.number < b.number);
	order = common ? memcmp(a.data, b.data, common) : 0;
	return order ?: (a.size > b.size) - (a.size < b.size);
}

int shmgc__check_key(const struct shmgc_key *key)
{
	struct shmgc_packed_header header;

	switch (key->kind) {
	case SHMGC_VALUE_INT:
	case SHMGC_VALUE_BYTES:
		return 0;
	case SHMGC_VALUE_STRING:
		return shmgc__check_utf8(key->data, key->size);
	case SHMGC_VALUE_KEY:
		return read_header(key, &header) ? 0 :
						   shmgc__fail(EINVAL, "a packed key is malformed");
	default:
		return shmgc__fail(EINVAL, "a key must be a string, bytes, an integer or packed");
	}
}

/* A dictionary keeps bytes as a packed key, since their own form could be taken for a string. */
static shmgc_value pack_bytes(shmgc_thread *t, const struct shmgc_key *key)
{
	struct shmgc_packed_header *header;

	if (key->size > UINT32_MAX)
		return no_value(shmgc__fail(E2BIG, "a key has %zu bytes; the limit is %u",
					    key->size, UINT32_MAX));
	header = form_new(t, FORM_KEY, sizeof(*header) + key->size);
	if (!header)
		return NULL;
	*header = (struct shmgc_packed_header){ SHMGC_PACKED_MARK, SHMGC_VALUE_BYTES, 0,
						key->size };
	if (key->size)
		memcpy(header + 1, key->data, key->size);
	return value_of(header);
}

shmgc_value shmgc_key_value(shmgc_thread *t, struct shmgc_key key)
{
	void *packed;

	if (key.kind == SHMGC_VALUE_INT)
		return shmgc_int(t, key.number);
	if (key.kind == SHMGC_VALUE_STRING)
		return shmgc_string_n(t, key.data, key.size);
	if (key.kind == SHMGC_VALUE_BYTES)
		return pack_bytes(t, &key);
	packed = shmgc__check_key(&key) ? NULL : form_new(t, FORM_KEY, key.size);
	return packed ? memcpy(packed, key.data, key.size) : NULL;
}

struct shmgc_key shmgc__stored_packed_key(shmgc_value value)
{
	struct shmgc_key key = shmgc_key_packed(value, shmgc_length(value));
	struct shmgc_key identity = shmgc__packed_identity(&key);

	return identity.kind == SHMGC_VALUE_BYTES ? identity : key;
}

int shmgc_as_key(shmgc_thread *t, shmgc_value value, struct shmgc_text *text, struct shmgc_key *key)
{
	enum form form = form_of(t, value);

	if (form != FORM_INT && form != FORM_STRING && form != FORM_KEY)
		return shmgc__wrong_kind(form, "a dictionary's key");
	*key = key_of(value, text);
	return 0;
}
