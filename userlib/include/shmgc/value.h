/* SPDX-License-Identifier: MIT */
/*
 * Values: immutable data that every client of a heap reads the same way.
 *
 * A value is a reference, so it can be kept in a root, a handle or a reference field, and like any
 * reference it is good until the section ends. Any object is a value, of kind SHMGC_VALUE_OBJECT
 * if it is no other. NULL is not a value: it reports an error, and a call that is given NULL for a
 * value fails and leaves errno and the message alone, so calls can be nested and checked once.
 *
 * The calls on plain references take NULL literally, as "empty": shmgc_root_set(),
 * shmgc_root_cas(), shmgc_hold(), shmgc_handle_set(), shmgc_store() and shmgc_cas(). Check a value
 * before giving it to one of those. Likewise shmgc_root_get() and shmgc_handle_get() return NULL
 * for "empty" with no error. For values, use shmgc_root_publish(), shmgc_root_value() and
 * shmgc_handle_value().
 *
 * A call that fails returns NULL or -1 and sets errno:
 *
 *   EINVAL   a value of the wrong kind, or another bad argument
 *   ENOENT   no such key, index or path
 *   EILSEQ   a string is not UTF-8
 *   ELOOP    nesting is deeper than SHMGC_DEPTH_MAX
 *   EPROTO   the value is in a format version that this library cannot read
 *
 * Calls that make a value also fail as shmgc_new() does, with EAGAIN for one: leave the section
 * and start again. Calls that only read never allocate, and work in a read-only client.
 * To make a value of any size without minding sections, see <shmgc/builder.h>.
 */
#ifndef SHMGC_VALUE_H
#define SHMGC_VALUE_H

#include <string.h>
#include <sys/types.h>

#include <shmgc/handle.h>
#include <shmgc/heap.h>
#include <shmgc/root.h>
#include <shmgc/type.h>

SHMGC_BEGIN_DECLS_

#define SHMGC_DEPTH_MAX 1024 /* lists and dictionaries inside each other */
#define SHMGC_DICT_MAX (1UL << 30) /* keys in one dictionary */
#define SHMGC_RANK_MAX 64 /* dimensions of an array */

/* To use a program's own object as a value, cast it. */
typedef struct shmgc_value_ *shmgc_value;

/* These need no section and compare with ==. */
#define SHMGC_NULL ((shmgc_value)0x45)
#define SHMGC_FALSE ((shmgc_value)0x4d)
#define SHMGC_TRUE ((shmgc_value)0x55)

/* Heaps store and hash these numbers. */
enum shmgc_value_kind {
	SHMGC_VALUE_ERROR = 0, /* see errno */
	SHMGC_VALUE_NULL = 1,
	SHMGC_VALUE_BOOL = 2,
	SHMGC_VALUE_INT = 3,
	SHMGC_VALUE_DOUBLE = 4,
	SHMGC_VALUE_STRING = 5,
	SHMGC_VALUE_BYTES = 6,
	SHMGC_VALUE_LIST = 7,
	SHMGC_VALUE_DICT = 8,
	SHMGC_VALUE_ARRAY = 9,
	SHMGC_VALUE_MAP = 10,
	SHMGC_VALUE_CACHE = 11,
	SHMGC_VALUE_SNAPSHOT = 12, /* of any kind of map, or of a cache */
	SHMGC_VALUE_OBJECT = 13, /* of a program's own type, or from shmgc_pin_new() */
	SHMGC_VALUE_SORTED_MAP = 14,
	SHMGC_VALUE_WEAK_MAP = 15,
	SHMGC_VALUE_TAGGED = 16,
	SHMGC_VALUE_KEY = 17, /* a dictionary's key that is neither a string nor an integer */
};

enum shmgc_value_kind shmgc_value_kind_of(shmgc_thread *t, shmgc_value value);

/* "null", "boolean", "integer" and so on. */
const char *shmgc_value_kind_name(enum shmgc_value_kind kind);

/*
 * Returns 1 if the values are equal and 0 if not. Integers and doubles compare by their exact
 * value, a NaN equals a NaN, and the order of a dictionary's keys does not count. Arrays need the
 * same type, shape and bytes, and tagged values the same tag. Maps, caches, snapshots and objects
 * equal only themselves.
 */
int shmgc_equal(shmgc_thread *t, shmgc_value a, shmgc_value b);

/* The bytes of a string or bytes, the items of a list or dictionary, or an array's elements. */
ssize_t shmgc_value_length(shmgc_thread *t, shmgc_value value);

/* Roots and handles */

/*
 * These fail as shmgc_root_get() and shmgc_handle_get() do, and also with ENOENT if the root or the
 * handle is empty. Handle 0 is EINVAL.
 */
shmgc_value shmgc_root_value(shmgc_thread *t, const shmgc_root *root);
shmgc_value shmgc_handle_value(shmgc_thread *t, shmgc_handle handle);

/* As shmgc_root_set(), but NULL fails, keeps errno and leaves the root as it is. */
int shmgc_root_publish(shmgc_thread *t, shmgc_root *root, shmgc_value value);

/* Scalars */

static inline shmgc_value shmgc_bool(bool truth)
{
	return truth ? SHMGC_TRUE : SHMGC_FALSE;
}

shmgc_value shmgc_int(shmgc_thread *t, int64_t number);
shmgc_value shmgc_double(shmgc_thread *t, double number);
shmgc_value shmgc_string(shmgc_thread *t, const char *text);
/* The text may contain NULs. */
shmgc_value shmgc_string_n(shmgc_thread *t, const char *text, size_t size);
shmgc_value shmgc_bytes(shmgc_thread *t, const void *data, size_t size);

int shmgc_as_bool(shmgc_thread *t, shmgc_value value, bool *truth);
int shmgc_as_int(shmgc_thread *t, shmgc_value value, int64_t *number);
/* Takes an integer too, and rounds it. */
int shmgc_as_double(shmgc_thread *t, shmgc_value value, double *number);

/* A short string lives in the reference itself, and is unpacked into @local. Fixed layout. */
struct shmgc_text {
	size_t size;
	char local[8];
};

/*
 * Returns the string, with a NUL after it, and sets @text->size. The result is good while the
 * section and @text last.
 */
const char *shmgc_as_string(shmgc_thread *t, shmgc_value value, struct shmgc_text *text);

/* The result is 8-byte aligned, and lies in @value, an object that can be pinned. */
const void *shmgc_as_bytes(shmgc_thread *t, shmgc_value value, size_t *size);

/* Keys */

/*
 * A key for a lookup, which needs no room in the heap. A string, bytes and an integer are never
 * the same key. The layout is fixed.
 */
struct shmgc_key {
	enum shmgc_value_kind kind; /* SHMGC_VALUE_STRING, _BYTES, _INT, or _KEY for a packed one */
	const void *data; /* of any but an integer; need not end with a NUL */
	size_t size;
	int64_t number;
};

static inline struct shmgc_key shmgc_key_string_n(const char *text, size_t size)
{
	struct shmgc_key key = { SHMGC_VALUE_STRING, text, size, 0 };

	return key;
}

static inline struct shmgc_key shmgc_key_string(const char *text)
{
	return shmgc_key_string_n(text, strlen(text));
}

static inline struct shmgc_key shmgc_key_bytes(const void *data, size_t size)
{
	struct shmgc_key key = { SHMGC_VALUE_BYTES, data, size, 0 };

	return key;
}

static inline struct shmgc_key shmgc_key_int(int64_t number)
{
	struct shmgc_key key = { SHMGC_VALUE_INT, NULL, 0, number };

	return key;
}

/*
 * A packed key stands for any other key, such as Python's None, floats, tuples and dates. It is
 * this header, then the bytes of its identity, and then its text. It need not be aligned.
 *
 * Keys are hashed, compared and sorted by their identities, whose @kind is one of these:
 *
 *   SHMGC_VALUE_INT     an int64_t: the key equals that integer, as 1.0 and true equal 1
 *   SHMGC_VALUE_STRING  the key equals this string, and may have surrogates in it
 *   SHMGC_VALUE_BYTES   the key is these bytes, and has no text
 *   SHMGC_VALUE_DOUBLE  any other number: the greatest double that is not above it, big-endian,
 *                       with the sign bit inverted or, if that was set, all bits; then, if the
 *                       double is not exact, bytes that sort as the number does
 *   SHMGC_VALUE_KEY     any bytes, which sort as memcmp() has it
 *
 * The text is JSON, and says what the key was made from.
 */
struct shmgc_packed_header {
	uint8_t mark; /* SHMGC_PACKED_MARK */
	uint8_t kind;
	uint16_t reserved; /* 0 */
	uint32_t identity_size;
};

#define SHMGC_PACKED_MARK 0xff

static inline struct shmgc_key shmgc_key_packed(const void *data, size_t size)
{
	struct shmgc_key key = { SHMGC_VALUE_KEY, data, size, 0 };

	return key;
}

/* The value that a dictionary has for a key: a string, an integer, or else a SHMGC_VALUE_KEY. */
shmgc_value shmgc_key_value(shmgc_thread *t, struct shmgc_key key);

/* The reverse. @key is good while the section and @text last. */
int shmgc_as_key(shmgc_thread *t, shmgc_value value, struct shmgc_text *text,
		 struct shmgc_key *key);

/* Tagged values */

/*
 * A tagged value is content, of any kind, with a string that says what it stands for. The tag's
 * first word names a type, and any others are that type's parameters. The calls that read a list,
 * a dictionary or an array, shmgc_value_length() and paths all look through one tag.
 */
shmgc_value shmgc_tagged(shmgc_thread *t, shmgc_value tag, shmgc_value content);

/* Returns the content, and sets @tag unless that is NULL. */
shmgc_value shmgc_as_tagged(shmgc_thread *t, shmgc_value value, shmgc_value *tag);

/* An integer beyond 64 signed bits: a string of decimal digits, after any minus sign. */
#define SHMGC_TAG_INT "int"
/* A list. */
#define SHMGC_TAG_TUPLE "tuple"
/* A dictionary whose keys are the members, and whose values are null. */
#define SHMGC_TAG_SET "set"

/* Lists */

shmgc_value shmgc_list(shmgc_thread *t, const shmgc_value *items, size_t count);
shmgc_value shmgc_list_get(shmgc_thread *t, shmgc_value list, size_t index);

/* A copy with one item replaced, in logarithmic time. */
shmgc_value shmgc_list_with(shmgc_thread *t, shmgc_value list, size_t index, shmgc_value item);

/*
 * A copy with @removed items from @index on replaced by @count others. Apart from the new items,
 * it takes logarithmic time at the end of the list or if the length stays, and otherwise time in
 * proportion to the items that follow.
 */
shmgc_value shmgc_list_splice(shmgc_thread *t, shmgc_value list, size_t index, size_t removed,
			      const shmgc_value *items, size_t count);

/* Dictionaries, which keep their keys in order */

/* @keys are as from shmgc_key_value(). A repeated key keeps its first place and its last value. */
shmgc_value shmgc_dict(shmgc_thread *t, const shmgc_value *keys, const shmgc_value *values,
		       size_t count);

/* A dictionary that shares the keys of @model. @count must be the number of those. */
shmgc_value shmgc_dict_like(shmgc_thread *t, shmgc_value model, const shmgc_value *values,
			    size_t count);

shmgc_value shmgc_dict_get(shmgc_thread *t, shmgc_value dict, struct shmgc_key key);

/* Returns the value at position @index, and sets @key unless that is NULL. */
shmgc_value shmgc_dict_at(shmgc_thread *t, shmgc_value dict, size_t index, shmgc_value *key);

/*
 * Changed copies. Replacing a value takes logarithmic time and shares the keys. Adding a key,
 * which goes last, or removing one takes linear time: keep keys that come and go in a map.
 */
shmgc_value shmgc_dict_with(shmgc_thread *t, shmgc_value dict, struct shmgc_key key,
			    shmgc_value value);
shmgc_value shmgc_dict_without(shmgc_thread *t, shmgc_value dict, struct shmgc_key key);

/* Typed arrays: row-major, in the machine's byte order */

/* Heaps store these numbers. */
enum shmgc_dtype {
	SHMGC_DTYPE_BOOL = 1, /* one byte */
	SHMGC_DTYPE_INT8 = 2,
	SHMGC_DTYPE_INT16 = 3,
	SHMGC_DTYPE_INT32 = 4,
	SHMGC_DTYPE_INT64 = 5,
	SHMGC_DTYPE_UINT8 = 6,
	SHMGC_DTYPE_UINT16 = 7,
	SHMGC_DTYPE_UINT32 = 8,
	SHMGC_DTYPE_UINT64 = 9,
	SHMGC_DTYPE_FLOAT16 = 10,
	SHMGC_DTYPE_FLOAT32 = 11,
	SHMGC_DTYPE_FLOAT64 = 12,
	SHMGC_DTYPE_COMPLEX64 = 13,
	SHMGC_DTYPE_COMPLEX128 = 14,
};

/* An element's size and numpy's name for it, such as "float32"; 0 and NULL for no such type. */
size_t shmgc_dtype_size(enum shmgc_dtype dtype);
const char *shmgc_dtype_name(enum shmgc_dtype dtype);

/* From this size on an array has regions of its own in any heap, and so keeps its alignment. */
#define SHMGC_ARRAY_ALIGNED_MIN (128 << 10)

/* The layout is fixed. */
struct shmgc_array_info {
	enum shmgc_dtype dtype;
	unsigned int rank; /* 0 for a single element */
	const uint64_t *shape;
	const void *data; /* aligned to 8 bytes, and to 64 if it has SHMGC_ARRAY_ALIGNED_MIN */
	size_t size; /* of the data, in bytes */
};

/* Copies @data. EOVERFLOW if the shape is too large for any object. */
shmgc_value shmgc_array(shmgc_thread *t, enum shmgc_dtype dtype, unsigned int rank,
			const uint64_t *shape, const void *data);

/* The shape and the data lie in @value, an object that can be pinned. */
int shmgc_as_array(shmgc_thread *t, shmgc_value value, struct shmgc_array_info *info);

/* Reading any kind in one call */

/* Only the members for @kind are set. A copy's @data may point into the original. Fixed layout. */
struct shmgc_unpacked {
	shmgc_value value;
	enum shmgc_value_kind kind;
	uint32_t reserved;
	int64_t integer;
	double real;
	size_t length; /* of a list or a dictionary */
	const char *data; /* of a string or bytes, with their size in @text */
	struct shmgc_text text;
};

int shmgc_unpack(shmgc_thread *t, shmgc_value value, struct shmgc_unpacked *out);

/*
 * Unpacks @count items of a list or a dictionary, from position @first on. Either array may be
 * NULL, and for a list @keys must be.
 */
int shmgc_unpack_items(shmgc_thread *t, shmgc_value value, size_t first, size_t count,
		       struct shmgc_unpacked *keys, struct shmgc_unpacked *values);

/* Paths */

/*
 * Follows @count keys from @value through lists (integer keys from 0), dictionaries, maps, caches
 * and snapshots, and through a program's own objects by the names and indexes of their fields. A
 * step into anything else is ENOENT, and the message names the step. A NULL reference gives null. A
 * field that is an array, bytes or a rare number becomes a new value, which a read-only client
 * cannot make: see shmgc_pointer_find().
 */
shmgc_value shmgc_path_get(shmgc_thread *t, shmgc_value value, const struct shmgc_key *path,
			   size_t count);

/*
 * A copy of @value with @item at the end of the path, which shares all that is off the path. The
 * path leads through lists and dictionaries only. Its last step may be a new key, or a list's
 * length to append.
 */
shmgc_value shmgc_path_with(shmgc_thread *t, shmgc_value value, const struct shmgc_key *path,
			    size_t count, shmgc_value item);
shmgc_value shmgc_path_without(shmgc_thread *t, shmgc_value value, const struct shmgc_key *path,
			       size_t count);

/*
 * The same with an RFC 6901 JSON pointer, such as "/images/0/file_name"; "" is @value itself, and
 * "-" is the end of a list. A step that matches no string key is tried as a decimal integer, and
 * in a map as bytes. A malformed pointer is EINVAL.
 */
shmgc_value shmgc_pointer_get(shmgc_thread *t, shmgc_value value, const char *pointer);
shmgc_value shmgc_pointer_with(shmgc_thread *t, shmgc_value value, const char *pointer,
			       shmgc_value item);
shmgc_value shmgc_pointer_without(shmgc_thread *t, shmgc_value value, const char *pointer);

/**
 * struct shmgc_place - where a pointer leads; the layout is fixed
 * @value: what is there, or NULL if that is a field that the other members describe
 * @data: where the field lies
 * @kind: of its items
 * @is_array: whether it is an array, fixed or trailing
 * @size: of one item
 * @count: of its items
 */
struct shmgc_place {
	shmgc_value value;
	const void *data;
	enum shmgc_kind kind;
	bool is_array;
	size_t size;
	size_t count;
};

/* As shmgc_pointer_get(), but leaves a field of a program's own object where it is. */
int shmgc_pointer_find(shmgc_thread *t, shmgc_value value, const char *pointer,
		       struct shmgc_place *place);

SHMGC_END_DECLS_

#endif /* SHMGC_VALUE_H */
