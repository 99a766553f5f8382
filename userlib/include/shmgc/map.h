/* SPDX-License-Identifier: MIT */
/*
 * A map is a mutable table from strings, bytes and integers to values, which any number of
 * processes change at once. It is itself a value. There are no locks: an update is seen whole or
 * not at all, and one that fails changes nothing. A writer that is killed or stopped blocks nobody,
 * and no writer starves another. Updates of different keys seldom meet at all.
 *
 * Every call here takes a cache (<shmgc/cache.h>), an ordered map (<shmgc/sorted.h>) and a weak map
 * (<shmgc/weak_map.h>) too. Those that only read take a snapshot, and work in a read-only client.
 * Errors are those of <shmgc/value.h>, and:
 *
 *   ENOENT     the key is absent
 *   EEXIST     the key is present
 *   ESTALE     the key does not have the expected value
 *   EOVERFLOW  a counter would leave the range of 64 signed bits, or of finite doubles
 *   E2BIG      a key is longer than SHMGC_KEY_MAX, or an entry is larger than its whole cache
 *   EAGAIN     leave the section and start again
 */
#ifndef SHMGC_MAP_H
#define SHMGC_MAP_H

#include <shmgc/value.h>

SHMGC_BEGIN_DECLS_

#define SHMGC_KEY_MAX 65535 /* bytes in a map's key */

/* Inside a section */

shmgc_value shmgc_map_new(shmgc_thread *t);

/* An independent map or cache with the same entries, in constant time. A snapshot is EINVAL. */
shmgc_value shmgc_map_copy(shmgc_thread *t, shmgc_value map);

shmgc_value shmgc_map_get(shmgc_thread *t, shmgc_value map, struct shmgc_key key);

/*
 * Takes constant time, plus in a cache the time to count what has expired but is still there. In a
 * weak map it looks at every entry.
 */
ssize_t shmgc_map_count(shmgc_thread *t, shmgc_value map);

int shmgc_map_put(shmgc_thread *t, shmgc_value map, struct shmgc_key key, shmgc_value value);

/* Puts only if the key is absent. */
int shmgc_map_add(shmgc_thread *t, shmgc_value map, struct shmgc_key key, shmgc_value value);

/*
 * Puts only if the key's value is shmgc_equal() to @expected. Returns 1 if it did, 0 if the key
 * is absent or has another value, and -1 on failure. In a cache, the entry keeps its expiry time.
 */
int shmgc_map_cas(shmgc_thread *t, shmgc_value map, struct shmgc_key key, shmgc_value expected,
		  shmgc_value value);

/*
 * Adds @delta to an integer, which counts as 0 if absent, and sets @sum unless that is NULL. In a
 * cache, a counter that exists keeps its expiry time.
 */
int shmgc_map_incr(shmgc_thread *t, shmgc_value map, struct shmgc_key key, int64_t delta,
		   int64_t *sum);

/* The same for a double. An integer that it is added to becomes a double. */
int shmgc_map_incr_double(shmgc_thread *t, shmgc_value map, struct shmgc_key key, double amount,
			  double *sum);

/* These two work in a full heap. */
int shmgc_map_delete(shmgc_thread *t, shmgc_value map, struct shmgc_key key);
int shmgc_map_clear(shmgc_thread *t, shmgc_value map);

enum shmgc_op {
	SHMGC_OP_PUT,
	SHMGC_OP_ADD, /* put, or EEXIST if the key is present */
	SHMGC_OP_INCR,
	SHMGC_OP_DELETE, /* an absent key is no error */
	SHMGC_OP_EXPECT, /* change nothing; ESTALE unless the key's value is equal to @value */
	SHMGC_OP_ABSENT, /* change nothing; EEXIST if the key is present */
	SHMGC_OP_PRESENT, /* change nothing; ENOENT if the key is absent */
	SHMGC_OP_INCR_DOUBLE,
	SHMGC_OP_TOUCH, /* in a cache, set only the time to live; ENOENT if the key is absent */
};

/*
 * In a cache, a put sets its entry's time to live, and an increment keeps that of an entry that
 * exists. These flags ask for the other. A new entry always gets the change's time to live.
 */
#define SHMGC_KEEP_TTL (1U << 0)
#define SHMGC_RENEW_TTL (1U << 1)

/**
 * struct shmgc_change - one step of an update; zero what is not used
 * @op: what to do
 * @key: to which key
 * @value: the value to put or to expect, where NULL fails and keeps errno; set to the sum by an
 *	increment
 * @delta: for SHMGC_OP_INCR
 * @amount: for SHMGC_OP_INCR_DOUBLE
 * @ttl_ns: in a cache, the time to live, or SHMGC_FOREVER; 0 is the cache's default
 * @charge: in a cache, the bytes to charge for the value; 0 has it measured
 * @previous: set to the key's value before this step, or NULL
 * @error: set to errno in the step that failed, and to 0 in the others
 * @flags: SHMGC_KEEP_TTL or SHMGC_RENEW_TTL
 * @reserved: must be 0, or the update fails with EINVAL
 */
struct shmgc_change {
	enum shmgc_op op;
	struct shmgc_key key;
	shmgc_value value;
	union {
		int64_t delta;
		double amount;
	};
	uint64_t ttl_ns;
	uint64_t charge;
	shmgc_value previous;
	int error;
	uint32_t flags;
	uint32_t reserved[2];
};

/*
 * Makes the changes in order, each seeing those before it, and publishes them as one. If any
 * fails, none is made. An update that puts nothing works in a full heap. An update that others keep
 * overtaking is announced, and they then finish it before their own, unless its process has died.
 */
int shmgc_map_apply(shmgc_thread *t, shmgc_value map, struct shmgc_change *changes, size_t count);

/*
 * The entries as they are now, as an immutable value. It takes constant time and no room in the
 * heap. A read-only client's may be private to its process: a handle can hold it, but giving it to a
 * channel or a ticket is EROFS.
 */
shmgc_value shmgc_map_snapshot(shmgc_thread *t, shmgc_value map);

/*
 * Lists a snapshot's entries. Set *@cursor to 0 at first. Returns 1 with @key, whose data lies in
 * the heap, and @value, either of which may be NULL; 0 at the end; or -1. The order is arbitrary,
 * except in an ordered map. A cursor is a plain number, so a loop can keep the snapshot in a handle
 * and leave its section between any two calls.
 */
int shmgc_map_next(shmgc_thread *t, shmgc_value snapshot, uint64_t *cursor, struct shmgc_key *key,
		   shmgc_value *value);

/*
 * For a value that a builder or an import could not make, with ENOMEM, when it was meant for @map.
 * A cache evicts, or a weak map removes dead entries, and returns 1: try again. The result is 0 if
 * that cannot help, as in any other map. The calls above do this by themselves, also for a NULL
 * value, and then fail with EAGAIN.
 *
 * It has to know the value's size, so it acts only after shmgc_builder_finish() or
 * shmgc_json_parse() has failed. Make all of the value's calls before finishing, failed or not.
 */
int shmgc_map_make_room(shmgc_thread *t, shmgc_value map);

/* Outside sections these wait for cycles. Inside one they cannot, and fail with EAGAIN instead. */

/*
 * Returns a handle to the map in the named root, for the caller to drop, or 0. With SHMGC_CREATE
 * an absent or empty root gets a new map, and processes that race all get the same one.
 */
shmgc_handle shmgc_map_open(shmgc_heap *heap, const char *root, unsigned int flags);

/* Puts a copy of @data, as bytes. */
int shmgc_map_write(shmgc_heap *heap, shmgc_handle map, struct shmgc_key key, const void *data,
		    size_t size);

/* Copies up to @size bytes of a string or bytes value, and returns its whole size. */
ssize_t shmgc_map_read(shmgc_heap *heap, shmgc_handle map, struct shmgc_key key, void *buffer,
		       size_t size);

SHMGC_END_DECLS_

#endif /* SHMGC_MAP_H */
