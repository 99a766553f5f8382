/* SPDX-License-Identifier: MIT */
/*
 * Types tell the collector where an object's references are, and tell other
 * programs what its fields are called.
 *
 *	struct node { struct node *next; long value; };
 *	SHMGC_TYPE(struct node, SHMGC_REF(next), SHMGC_I64(value))
 *
 *	struct table { long used; struct { void *key; int hits; } rows[]; };
 *	SHMGC_ARRAY_TYPE(struct table, rows, SHMGC_I64(used),
 *			 SHMGC_REF(rows[0].key), SHMGC_I32(rows[0].hits))
 *
 * Every reference must be listed. Other fields may be left out, but all the
 * programs that define a type must list the same ones, by the same names.
 *
 * A kind that does not suit its member is a compile-time error. A reference is a
 * pointer, or for tagged words a uintptr_t. The kinds of numbers take no pointer,
 * and those of integers no floating-point number.
 * A union suits every kind, and SHMGC_BYTES suits every member.
 */
#ifndef SHMGC_TYPE_H
#define SHMGC_TYPE_H

#include <shmgc/base.h>

SHMGC_BEGIN_DECLS_

/* Heaps store these numbers. Another program's type may have kinds that are newer. */
enum shmgc_kind {
	SHMGC_KIND_REF = 1,
	SHMGC_KIND_I8 = 2,
	SHMGC_KIND_I16 = 3,
	SHMGC_KIND_I32 = 4,
	SHMGC_KIND_I64 = 5,
	SHMGC_KIND_U8 = 6,
	SHMGC_KIND_U16 = 7,
	SHMGC_KIND_U32 = 8,
	SHMGC_KIND_U64 = 9,
	SHMGC_KIND_F32 = 10,
	SHMGC_KIND_F64 = 11,
	SHMGC_KIND_BOOL = 12,
	SHMGC_KIND_BYTES = 13,
};

/* The layout is fixed. */
struct shmgc_field {
	const char *name; /* as written, such as "next" or "rows[0].key" */
	uint32_t kind; /* SHMGC_KIND_* */
	uint32_t offset; /* in the payload; from the type's size on, it is in element 0 */
	uint32_t size; /* of the whole field */
	uint32_t count; /* of a fixed array's items, or 0 for a single value */
};

/* A type's layout. The macros below make one; a binding can fill one in. */
struct shmgc_type_spec {
	size_t struct_size;
	const char *name;
	const char *array_name; /* of the trailing array, or NULL */
	const struct shmgc_field *fields; /* ends with a NULL name */
	uint64_t version; /* these three have 32 bits in the kernel */
	uint64_t size; /* of the fixed part */
	uint64_t element_size; /* 0 without a trailing array */
};

/* The part of a defined type that the inline paths read. */
struct shmgc_type_info {
	uint64_t header; /* of an object of length 0; the low 16 bits are the type's id */
	uint64_t bytes; /* that such an object takes, with its header */
	uint32_t size;
	uint32_t element_size;
};

/* A type of one heap. Each has one address in a process, good until the heap is closed. */
typedef const struct shmgc_type_info *shmgc_type;

#define SHMGC_REF(member) (SHMGC_KIND_REF, member, 0)
#define SHMGC_I8(member) (SHMGC_KIND_I8, member, 0)
#define SHMGC_I16(member) (SHMGC_KIND_I16, member, 0)
#define SHMGC_I32(member) (SHMGC_KIND_I32, member, 0)
#define SHMGC_I64(member) (SHMGC_KIND_I64, member, 0)
#define SHMGC_U8(member) (SHMGC_KIND_U8, member, 0)
#define SHMGC_U16(member) (SHMGC_KIND_U16, member, 0)
#define SHMGC_U32(member) (SHMGC_KIND_U32, member, 0)
#define SHMGC_U64(member) (SHMGC_KIND_U64, member, 0)
#define SHMGC_F32(member) (SHMGC_KIND_F32, member, 0)
#define SHMGC_F64(member) (SHMGC_KIND_F64, member, 0)
#define SHMGC_BOOL(member) (SHMGC_KIND_BOOL, member, 0)
/* A member of any size that holds no references. */
#define SHMGC_BYTES(member) (SHMGC_KIND_BYTES, member, 0)
/* A fixed array, as in SHMGC_ARRAY(SHMGC_KIND_REF, children). */
#define SHMGC_ARRAY(kind, member) (kind, member, 1)

/*
 * Each of these is a const struct shmgc_type_spec *, at file or block scope, for
 * up to 256 fields. The first two name the type as @T is written, at version 0.
 */
#define SHMGC_TYPE(T, ...) SHMGC_SPEC_(#T, NULL, 0, sizeof(T), 0, T, __VA_ARGS__)
#define SHMGC_ARRAY_TYPE(T, array, ...) SHMGC_NAMED_ARRAY_TYPE(#T, 0, T, array, __VA_ARGS__)
#define SHMGC_NAMED_TYPE(name, version, T, ...) \
	SHMGC_SPEC_(name, NULL, version, sizeof(T), 0, T, __VA_ARGS__)
#define SHMGC_NAMED_ARRAY_TYPE(name, version, T, array, ...)                                  \
	SHMGC_SPEC_(name, #array, version, offsetof(T, array), sizeof(((T *)0)->array[0]), T, \
		    __VA_ARGS__)

/*
 * Registers a type with the heap, or finds it there. A read-only client can
 * repeat a definition but not make one. @spec is copied. A leading "struct ",
 * "union " or "class " is no part of the name, here and in shmgc_type_find(), so
 * C, C++ and a typedef agree.
 *
 * EINVAL   a field has the wrong size, is misplaced or overlaps another, or the
 *          fixed part or an element is larger than SHMGC_TYPE_SIZE_MAX
 * EEXIST   the name and version exist with other fields; the message names one
 * EROFS    the type is new, and the heap was opened read-only
 * ENOSPC   the heap has too many types
 * E2BIG    the fields' names and places exceed SHMGC_TYPE_DESCRIPTION_MAX
 * ENAMETOOLONG  a name has SHMGC_NAME_SIZE bytes or more
 */
shmgc_type shmgc_define(shmgc_heap *heap, const struct shmgc_type_spec *spec);

/*
 * Find a type that any client has defined. Ids count from 1 without gaps. Only
 * the first use of an id makes a system call or takes a lock.
 *
 * ENOENT  no such type
 */
shmgc_type shmgc_type_find(shmgc_heap *heap, const char *name, uint32_t version);
shmgc_type shmgc_type_by_id(shmgc_heap *heap, uint32_t id);

static inline uint32_t shmgc_type_id(shmgc_type type)
{
	return (uint16_t)type->header;
}

/*
 * A type's layout, with the fields in order of offset. They are known to lie
 * inside the object and to agree with the collector about references. A type
 * that was registered without a usable description has no fields.
 */
const struct shmgc_type_spec *shmgc_type_describe(shmgc_type type);

/* One field, or NULL with ENOENT. */
const struct shmgc_field *shmgc_type_field(shmgc_type type, const char *name);

SHMGC_END_DECLS_

/* The rest pairs each field with its struct, which the preprocessor can only do by rescanning. */
/* clang-format off */
#define SHMGC_SCAN4_(...) SHMGC_SCAN3_(SHMGC_SCAN3_(SHMGC_SCAN3_(SHMGC_SCAN3_(__VA_ARGS__))))
#define SHMGC_SCAN3_(...) SHMGC_SCAN2_(SHMGC_SCAN2_(SHMGC_SCAN2_(SHMGC_SCAN2_(__VA_ARGS__))))
#define SHMGC_SCAN2_(...) SHMGC_SCAN1_(SHMGC_SCAN1_(SHMGC_SCAN1_(SHMGC_SCAN1_(__VA_ARGS__))))
#define SHMGC_SCAN1_(...) SHMGC_SCAN0_(SHMGC_SCAN0_(SHMGC_SCAN0_(__VA_ARGS__)))
#define SHMGC_SCAN0_(...) __VA_ARGS__
#define SHMGC_NOTHING_(...)
#define SHMGC_UNWRAP_(...) __VA_ARGS__
#define SHMGC_SECOND_(...) SHMGC_SECOND_OF_(__VA_ARGS__)
#define SHMGC_SECOND_OF_(first, second, ...) second
#define SHMGC_IF_FIELD_(...) ~, SHMGC_ONE_FIELD_
#define SHMGC_FIELDS_(T, field, ...) \
	SHMGC_SECOND_(SHMGC_IF_FIELD_ field, SHMGC_NOTHING_, ~)(T, field, __VA_ARGS__)
#define SHMGC_FIELDS_LATER_() SHMGC_FIELDS_
#define SHMGC_ONE_FIELD_(T, field, ...) \
	SHMGC_FIELD_(T, SHMGC_UNWRAP_ field), SHMGC_FIELDS_LATER_ SHMGC_NOTHING_()()(T, __VA_ARGS__)
#define SHMGC_FIELD_(...) SHMGC_FIELD_OF_(__VA_ARGS__)
#define SHMGC_FIELD_OF_(T, kind, member, is_array) \
	{ #member, kind, offsetof(T, member), sizeof(((T *)0)->member), \
	  SHMGC_COUNT##is_array##_(((T *)0)->member) + \
	  0 * SHMGC_CHECK_(kind, SHMGC_ITEM##is_array##_(((T *)0)->member), #member) }
#define SHMGC_ITEM0_(member) (member)
#define SHMGC_ITEM1_(member) ((member)[0])
#define SHMGC_COUNT0_(member) 0
#define SHMGC_COUNT1_(member) (sizeof(member) / sizeof((member)[0]))
#define SHMGC_FIELD_LIST_(T, ...) \
	{ SHMGC_SCAN4_(SHMGC_FIELDS_(T, __VA_ARGS__, ~, ~)) { NULL, 0, 0, 0, 0 } }

/* Whether a kind suits a member. A "word" is an integer that could be a uintptr_t. */
#define SHMGC_SUITS_(kind, is_pointer, is_integer, is_word, is_real) \
	((kind) == SHMGC_KIND_REF ? !(is_real) && (!(is_integer) || (is_word)) : \
	 (kind) == SHMGC_KIND_F32 || (kind) == SHMGC_KIND_F64 ? !(is_pointer) : \
	 (kind) >= SHMGC_KIND_BYTES || (!(is_pointer) && !(is_real)))
#define SHMGC_UNSUITED_ \
	"the kind does not suit the member; list a pointer or a uintptr_t with SHMGC_REF, " \
	"and a number with the kind of its type"

#ifdef __cplusplus
extern "C++" {
#include <type_traits>

#define SHMGC_IS_(what) (std::what<typename std::remove_reference<Member>::type>::value)
template <int kind, typename Member> struct shmgc_check_kind_ {
	static_assert(SHMGC_SUITS_(kind, SHMGC_IS_(is_pointer),
				   SHMGC_IS_(is_integral) || SHMGC_IS_(is_enum),
				   SHMGC_IS_(is_unsigned), SHMGC_IS_(is_floating_point)),
		      SHMGC_UNSUITED_);
};
}
#define SHMGC_CHECK_(kind, member, name) sizeof(shmgc_check_kind_<kind, decltype(member)>)
#else
/* An array has the class of a pointer, but changes its type in an expression. */
#define SHMGC_IS_(member, sample) (__builtin_classify_type(member) == __builtin_classify_type(sample))
#define SHMGC_CHECK_(kind, member, name) \
	sizeof(struct { \
		_Static_assert(SHMGC_SUITS_(kind, \
			SHMGC_IS_(member, (void *)0) && __builtin_types_compatible_p( \
				__typeof__(member), __typeof__((void)0, member)), \
			SHMGC_IS_(member, 0), \
			_Generic(member, unsigned long: 1, unsigned long long: 1, default: 0), \
			SHMGC_IS_(member, 0.0)), name ": " SHMGC_UNSUITED_); \
		char unused_; \
	})
#endif

#ifdef __cplusplus
#define SHMGC_SPEC_(name, array, version, size, element_size, T, ...) \
	([] { \
		static const struct shmgc_field fields_[] = SHMGC_FIELD_LIST_(T, __VA_ARGS__); \
		static const struct shmgc_type_spec spec_ = { \
			sizeof(spec_), name, array, fields_, version, size, element_size \
		}; \
		return &spec_; \
	}())
#else
#define SHMGC_SPEC_(name, array, version, size, element_size, T, ...) \
	(&(const struct shmgc_type_spec){ \
		sizeof(struct shmgc_type_spec), name, array, \
		(const struct shmgc_field[])SHMGC_FIELD_LIST_(T, __VA_ARGS__), \
		version, size, element_size })
#endif
/* clang-format on */

#endif /* SHMGC_TYPE_H */
