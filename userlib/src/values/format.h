/* SPDX-License-Identifier: MIT */
/*
 * How values lie in the heap. Different versions of the library share a heap, so a layout, or a
 * constant here, changes only with a new version of the types that it affects.
 *
 * The members' names, as format.c lists them, are part of the types' stored descriptions. Renaming
 * one changes the format as much as moving it does.
 */
#ifndef SHMGC_VALUES_FORMAT_H
#define SHMGC_VALUES_FORMAT_H

#include "base/compiler.h"
#include "base/tools.h"
#include "core/heap.h"
#include "runtime/thread.h"

#define FORMAT_VERSION 1

/*
 * Immediates. A value that fits one is never an object.
 *
 *   ...001  an integer of 61 bits
 *   ....11  a double of magnitude 2^-255 to 2^257: 9 bits of exponent, the fraction, the sign
 *   ...101  the rest of the low byte is the size of a string in the other 7 bytes, or a constant
 */
#define TAG_MASK 7
#define TAG_INT 1
#define TAG_DOUBLE 3
#define TAG_OTHER 5
#define SHORT_STRING_MAX 7
#define SHORT_STRING_MASK (0xff & ~(SHORT_STRING_MAX << 3))
#define OTHER(code) ((shmgc_value)((code) << 3 | TAG_OTHER))
#define ZERO_DOUBLE OTHER(11) /* 8 to 10 are SHMGC_NULL, SHMGC_FALSE and SHMGC_TRUE */
#define EMPTY_SNAPSHOT OTHER(12) /* 13 is a bundle (runtime/bundle.h), which is never stored */

struct boxed_int {
	int64_t number;
};

struct boxed_double {
	double number;
};

/* Bytes, a packed key, or a string and a NUL. */
struct blob {
	__extension__ char data[0];
};

struct tagged {
	shmgc_value tag;
	shmgc_value content;
};

/*
 * @body is the shape, in 64-bit words, and then the data. A padded array has zeros between them,
 * up to a multiple of ARRAY_ALIGNMENT bytes from the start of the object's header.
 */
#define ARRAY_ALIGNMENT 64

struct array {
	uint32_t dtype;
	uint32_t rank;
	char body[];
};

#define LIST_BITS 8
#define LIST_FLAT_MAX (1U << LIST_BITS)

struct list {
	__extension__ shmgc_value items[0];
};

/*
 * A list of more than LIST_FLAT_MAX items. Each part is a list as long as the greatest power of
 * LIST_FLAT_MAX below @length, except that the last has what is left.
 */
struct long_list {
	uint64_t length;
	shmgc_value parts[];
};

#define DICT_SCAN_MAX 16

/* @keys is a list if there are up to DICT_SCAN_MAX, and otherwise a struct index. */
struct dict {
	void *keys;
	shmgc_value values[];
};

struct long_dict {
	struct index *keys;
	struct long_list *values;
};

/*
 * Linear probing in a power of two of slots. The bits of the hash from 32 up choose a slot. Each
 * holds 0, or a position plus 1 in the bits that number the slots and the hash's own in the rest.
 */
struct table {
	__extension__ uint32_t slots[0];
};

struct index {
	void *keys;
	struct table *table;
	uint64_t seed;
};

/*
 * A node of a hash trie is a branch, which has no trailing array, or a bucket, whose array is one
 * or more entries. Branches take TRIE_BITS of a 32-bit hash at each level, from the top.
 */
#define TRIE_BITS 4
#define TRIE_WIDTH (1U << TRIE_BITS)
#define TRIE_LEVELS (32 / TRIE_BITS)
#define BUCKET_MAX 32 /* except below the last level */

struct branch {
	void *children[TRIE_WIDTH];
};

/* A tag is the low byte of an entry's hash. Entries past BUCKET_MAX have none. */
struct bucket {
	uint8_t tags[BUCKET_MAX];
	struct entry *entries[];
};

/* In a weak map, @value is a weak reference to the value. */
struct entry {
	shmgc_value value;
};

/* An integer key is its 8 bytes. */
struct entry_key {
	uint32_t hash;
	uint8_t kind;
} __attribute__((__packed__));

struct map_entry {
	struct entry entry;
	struct entry_key head;
	char key[];
};

/*
 * An entry's turn for eviction, and when it expires. A node has the least of each under it. Above
 * the turn an entry may have a count of its hits, the only bits of it that ever change. One that
 * release 1.0.0 wrote has none, since a copy of the cache that it still uses may share the entry.
 */
#define WRITTEN_HITS_SHIFT 56
#define WRITTEN_TURN ((1ULL << WRITTEN_HITS_SHIFT) - 1)
#define WRITTEN_COUNTS_HITS (1ULL << 63)

struct ages {
	uint64_t written;
	uint64_t expires;
};

struct cache_branch {
	struct ages ages;
	struct branch branch;
};

struct cache_bucket {
	struct ages ages;
	uint8_t tags[BUCKET_MAX];
	struct entry *entries[];
};

struct cache_entry {
	struct entry entry;
	struct ages ages;
	uint64_t charge;
	struct entry_key head;
	char key[];
};

/* The nodes of a B+ tree. A slot has its key's shmgc__key_rank(), and a struct map_entry. */
#define BTREE_WIDTH 32

struct btree_slot {
	uint64_t rank;
	struct entry *entry;
};

struct btree_leaf {
	uint64_t height; /* 0 */
	struct btree_slot slots[];
};

/* From 1 on, slot n of @keys is at most every key under child n, and above those before it. */
struct btree_branch {
	uint64_t height;
	struct btree_leaf *keys;
	void *children[];
};

/* A version of a map, or of one lane. A lane's count and accounts are what it has gained. */
struct snapshot {
	void *root;
	uint64_t seed;
	uint64_t count;
};

struct cache_snapshot {
	struct snapshot base;
	uint64_t bytes;
	uint64_t writes;
	uint64_t evictions;
	uint64_t expirations;
};

/* A cache's, as its versions have them. @writes is the clock by which entries get their turns. */
struct accounts {
	uint64_t bytes;
	uint64_t writes;
	uint64_t evictions;
	uint64_t expirations;
};

enum lanes_state {
	LANES_OPEN,
	LANES_SEALING,
	LANES_SEALED,
};

/**
 * struct lanes - a map whose parts change on their own (tables/lanes.c), and once sealed a snapshot
 * @directory: in an ordered map, the keys that divide the lanes, as a branch has them
 * @kind: the map's enum shmgc_value_kind
 * @level: where the tree has been cut
 * @state: an enum lanes_state
 * @seed: of the hashes
 * @count: of the entries when the lanes were opened
 * @sealed_count: and when they were sealed
 * @accounts: a cache's, when the lanes were opened
 * @bound: the cache's bound then
 * @credit: the bytes that each lane may gain
 * @evicts_until: the time until which a lane may evict its own entries; it only falls
 * @words: each lane's current version, and then each one's sealed version
 */
struct lanes {
	struct btree_leaf *directory;
	uint16_t kind;
	uint16_t level;
	uint32_t state;
	uint64_t seed;
	uint64_t count;
	uint64_t sealed_count;
	struct accounts accounts;
	uint64_t bound;
	uint64_t credit;
	uint64_t evicts_until;
	void *words[];
};

/* A struct shmgc_change. @operand is a struct map_entry with its key and value. */
struct announced_change {
	struct entry *operand;
	shmgc_value previous;
	shmgc_value result;
	uint32_t op;
	uint32_t flags;
	int64_t delta;
	uint64_t ttl_ns;
	uint64_t charge;
};

/* An update of @base that any writer finishes or calls off (tables/announcement.c). */
struct announcement {
	struct snapshot *base;
	void *outcome; /* NULL until it is known */
	void *proposal; /* a helper's outcome, which counts only if the maker is alive */
	shmgc_value expected;
	uint64_t client; /* the maker's id; 0 in an image (image/shapes.h) */
	uint64_t now;
	uint64_t only_removes;
	struct announced_change changes[];
};

struct notes {
	uint64_t streak;
};

/* Gets are counted in several places, by CPU, each the size of a cache line. */
#define TALLIES 8

struct tally {
	uint64_t padding[6];
	uint64_t hits;
	uint64_t misses;
};

struct cache_notes {
	struct notes base;
	uint64_t ceiling;
	struct tally tallies[];
};

/* The changes that a weak map has had, and how far its sweep has come (tables/weak_map.c). */
struct weak_notes {
	struct notes base;
	uint64_t changes;
	uint64_t cursor;
};

/* @current is a version, lanes, an announcement, or NULL. tables/notes.h describes @notes. */
struct map {
	void *current;
	void *notes;
};

struct cache {
	struct map base;
	uint64_t max_bytes;
	uint64_t ttl_ns;
};

/* The same at version 1, whose @current is always a version or NULL (tables/migrate.c). */
struct map_1 {
	struct snapshot *current;
	uint64_t seed;
};

struct cache_1 {
	struct map_1 base;
	uint64_t max_bytes;
	uint64_t ttl_ns;
};

/* How a value is stored. A kind of value, such as a list, may have several forms. */
enum form {
	FORM_ERROR,
	FORM_NULL,
	FORM_BOOL,
	FORM_FOREIGN,
	FORM_BUNDLE,
	/* From here on each has a type. */
	FORM_INT,
	FORM_DOUBLE,
	FORM_STRING,
	FORM_BYTES,
	FORM_KEY,
	FORM_TAGGED,
	FORM_ARRAY,
	FORM_PADDED_ARRAY,
	FORM_LIST,
	FORM_LONG_LIST,
	FORM_DICT,
	FORM_LONG_DICT,
	FORM_INDEX,
	FORM_TABLE,
	FORM_SCRATCH,
	FORM_MAP,
	FORM_SNAPSHOT,
	FORM_MAP_BRANCH,
	FORM_MAP_BUCKET,
	FORM_MAP_ENTRY,
	FORM_CACHE,
	FORM_CACHE_SNAPSHOT,
	FORM_CACHE_BRANCH,
	FORM_CACHE_BUCKET,
	FORM_CACHE_ENTRY,
	FORM_CACHE_NOTES,
	FORM_SORTED_MAP,
	FORM_SORTED_SNAPSHOT,
	FORM_BTREE_BRANCH,
	FORM_BTREE_LEAF,
	FORM_WEAK_MAP,
	FORM_WEAK_SNAPSHOT,
	FORM_WEAK_NOTES,
	FORM_LANES,
	FORM_ANNOUNCEMENT,
	FORM_MAP_1,
	FORM_CACHE_1,
	FORMS
};

/* What a process has learnt about a heap's types. Each field is 0 until it is first needed. */
struct formats {
	shmgc_type types[FORMS];
	uint64_t seed;
	uint8_t forms[SHMGC_TYPE_MASK + 1];
};

/* The object behind a value whose form is known, and the reverse. */
static inline void *object_of(shmgc_value value)
{
	return value;
}

static inline shmgc_value value_of(void *object)
{
	return object;
}

enum form shmgc__form_slow(shmgc_thread *t, shmgc_value value);
shmgc_type shmgc__form_type_slow(shmgc_thread *t, enum form form);
enum shmgc_value_kind shmgc__form_kind(enum form form);

/* Fails because a value of @form is not @wanted, such as "a list". Keeps an earlier error. */
int shmgc__wrong_kind(enum form form, const char *wanted);

/* Gets a secret seed for the hashes of a new container. */
int shmgc__seed(shmgc_thread *t, uint64_t *seed);

static inline struct formats *known_formats(shmgc_thread *t)
{
	shmgc_heap *heap = shmgc__heap_of(t);

	if (unlikely(!heap))
		return NULL;
	return __atomic_load_n(&heap->part_states[SHMGC__PART_VALUES], __ATOMIC_ACQUIRE);
}

/* FORM_ERROR for NULL, which keeps an earlier error, and for a format of another version. */
static inline enum form form_of(shmgc_thread *t, shmgc_value value)
{
	struct formats *formats = known_formats(t);
	enum form form = FORM_ERROR;

	if (((uintptr_t)value & TAG_MASK) == TAG_INT)
		return FORM_INT;
	if (((uintptr_t)value & TAG_DOUBLE) == TAG_DOUBLE)
		return FORM_DOUBLE;
	if (((uintptr_t)value & SHORT_STRING_MASK) == TAG_OTHER)
		return FORM_STRING;
	if (formats && shmgc_is_object(value))
		form = __atomic_load_n(&formats->forms[shmgc_type_id_of(value)], __ATOMIC_RELAXED);
	return likely(form) ? form : shmgc__form_slow(t, value);
}

static inline void *form_new(shmgc_thread *t, enum form form, size_t length)
{
	struct formats *formats = known_formats(t);
	shmgc_type type = formats ? __atomic_load_n(&formats->types[form], __ATOMIC_ACQUIRE) : NULL;

	if (unlikely(!type)) {
		type = shmgc__form_type_slow(t, form);
		if (!type)
			return NULL;
	}
	return type->element_size ? shmgc_new_array(t, type, length) : shmgc_new(t, type);
}

/* For returning the result of shmgc__fail() and its like where a pointer is due. */
static inline void *no_value(int failure __attribute__((__unused__)))
{
	return NULL;
}

#endif /* SHMGC_VALUES_FORMAT_H */
