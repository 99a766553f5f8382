// SPDX-License-Identifier: MIT
/*
 * Puts 16-byte keys with 64-byte values, and then gets as many at random. Each get or put is its
 * own section or transaction. "patient" is shmgc with a pause goal of 20 ms, and "writemap" is LMDB
 * with MDB_WRITEMAP. "sorted" is an ordered map. It and LMDB then scan 100 entries from random keys.
 *
 * usage: map shmgc|patient|sorted|lmdb|writemap [KEYS]
 */
#include <unistd.h>

#include <lmdb.h>

#include "tree.h"

#define ROOM_PER_KEY 512
#define SCAN 100

struct key {
	uint64_t words[2];
};

struct value {
	uint64_t words[8];
};

struct store {
	void (*put)(struct key *key, struct value *value);
	void (*get)(struct key *key, struct value *value);
	/* Optional. Returns how many of the entries have the value that belongs to their key. */
	long (*scan)(struct key *key);
};

static shmgc_handle map;

static void map_put(struct key *key, struct value *value)
{
	require(!shmgc_map_write(heap, map, shmgc_key_bytes(key, sizeof(*key)), value,
				 sizeof(*value)));
}

static void map_get(struct key *key, struct value *value)
{
	require(shmgc_map_read(heap, map, shmgc_key_bytes(key, sizeof(*key)), value,
			       sizeof(*value)) > 0);
}

static bool belongs(const void *key, const void *value)
{
	uint64_t in_key, in_value;

	memcpy(&in_key, (const char *)key + offsetof(struct key, words[1]), sizeof(in_key));
	memcpy(&in_value, (const char *)value + offsetof(struct value, words[7]), sizeof(in_value));
	return in_key == in_value;
}

static long sorted_scan(struct key *key)
{
	struct shmgc_key from = shmgc_key_bytes(key, sizeof(*key));
	struct shmgc_item items[SCAN];
	section t = enter();
	ssize_t found = shmgc_sorted_range(t, shmgc_handle_value(t, map),
					   &(struct shmgc_range){ .min = &from }, items, SCAN);
	long right = 0;
	size_t size;

	require(found >= 0);
	for (ssize_t i = 0; i < found; i++)
		right += belongs(items[i].key.data, shmgc_as_bytes(t, items[i].value, &size));
	leave(t);
	return right;
}

static struct store sorted_open(size_t room)
{
	heap_open(room);
	map = shmgc_sorted_open(heap, "map", SHMGC_CREATE);
	require(map);
	return (struct store){ map_put, map_get, sorted_scan };
}

static struct store map_open(size_t room, bool patient)
{
	heap_open(room);
	if (patient)
		require(!shmgc_set_options(heap, SHMGC_SET_PAUSE_GOAL,
					   &SHMGC_OPTIONS(.pause_goal_us = 20000)));
	map = shmgc_map_open(heap, "map", SHMGC_CREATE);
	require(map);
	return (struct store){ map_put, map_get, NULL };
}

static struct MDB_env *environment;
static struct MDB_txn *reader;
static struct MDB_cursor *cursor;
static MDB_dbi database;

static void lmdb_check(int error)
{
	if (error)
		die(mdb_strerror(error));
}

static void lmdb_put(struct key *key, struct value *value)
{
	MDB_val key_bytes = { sizeof(*key), key }, value_bytes = { sizeof(*value), value };
	MDB_txn *writer;

	lmdb_check(mdb_txn_begin(environment, NULL, 0, &writer));
	lmdb_check(mdb_put(writer, database, &key_bytes, &value_bytes, 0));
	lmdb_check(mdb_txn_commit(writer));
}

static void lmdb_get(struct key *key, struct value *value)
{
	MDB_val key_bytes = { sizeof(*key), key }, found;

	lmdb_check(mdb_txn_renew(reader));
	lmdb_check(mdb_get(reader, database, &key_bytes, &found));
	memcpy(value, found.mv_data, sizeof(*value));
	mdb_txn_reset(reader);
}

static long lmdb_scan(struct key *key)
{
	MDB_val key_bytes = { sizeof(*key), key }, found;
	long right = 0;

	lmdb_check(mdb_txn_renew(reader));
	lmdb_check(mdb_cursor_renew(reader, cursor));
	for (int i = 0; i < SCAN; i++) {
		if (mdb_cursor_get(cursor, &key_bytes, &found, i ? MDB_NEXT : MDB_SET_RANGE))
			break;
		right += belongs(key_bytes.mv_data, found.mv_data);
	}
	mdb_txn_reset(reader);
	return right;
}

static struct store lmdb_open(size_t room, unsigned int flags)
{
	char path[] = "/dev/shm/shmgc-bench-XXXXXX", lock[sizeof(path) + sizeof("-lock")];
	int fd = mkstemp(path);

	lmdb_check(fd < 0 ? errno : close(fd));
	lmdb_check(mdb_env_create(&environment));
	lmdb_check(mdb_env_set_mapsize(environment, room));
	lmdb_check(mdb_env_open(environment, path, MDB_NOSUBDIR | MDB_NOSYNC | flags, 0600));
	snprintf(lock, sizeof(lock), "%s-lock", path);
	unlink(path);
	unlink(lock);
	lmdb_check(mdb_txn_begin(environment, NULL, MDB_RDONLY, &reader));
	lmdb_check(mdb_dbi_open(reader, NULL, 0, &database));
	lmdb_check(mdb_cursor_open(reader, database, &cursor));
	mdb_txn_reset(reader);
	return (struct store){ lmdb_put, lmdb_get, lmdb_scan };
}

/* Scattered, so that a B-tree does not just append. */
static struct key nth_key(uint64_t n)
{
	return (struct key){ { __builtin_bswap64(n * 0x9e3779b97f4a7c15), n } };
}

static double cpu_ns(void)
{
	return clock() * (1e9 / CLOCKS_PER_SEC);
}

static void time_scans(const struct store *store, long keys)
{
	long scans = keys / 10, right = 0;
	double start = now_ns();
	uint64_t state = 2;

	for (long i = 0; i < scans; i++) {
		struct key key = nth_key(random_below(&state, keys));

		right += store->scan(&key);
	}
	figure("scan_ns", (now_ns() - start) / scans);
	/* Only a scan that starts among the last keys has fewer. */
	if (right < scans * SCAN * 0.98)
		die("the scans gave wrong entries");
}

int main(int argc, char **argv)
{
	long keys = argument(argc, argv, 2, 1000000), right = 0;
	size_t room = (keys * ROOM_PER_KEY / MIB + 8) * MIB;
	const char *name = argc > 1 ? argv[1] : "";
	struct value value = { 0 };
	double start, cpu_start;
	struct store store;
	uint64_t state = 1;

	if (!strcmp(name, "shmgc") || !strcmp(name, "patient"))
		store = map_open(room, strcmp(name, "shmgc"));
	else if (!strcmp(name, "sorted"))
		store = sorted_open(room);
	else if (!strcmp(name, "lmdb") || !strcmp(name, "writemap"))
		store = lmdb_open(room, strcmp(name, "lmdb") ? MDB_WRITEMAP : 0);
	else
		die("usage: map shmgc|patient|sorted|lmdb|writemap [KEYS]");

	start = now_ns();
	cpu_start = cpu_ns();
	for (long i = 0; i < keys; i++) {
		struct key key = nth_key(i);

		value.words[7] = i;
		store.put(&key, &value);
	}
	figure("put_ns", (now_ns() - start) / keys);
	figure("put_cpu_ns", (cpu_ns() - cpu_start) / keys);

	start = now_ns();
	cpu_start = cpu_ns();
	for (long i = 0; i < keys; i++) {
		struct key key = nth_key(random_below(&state, keys));

		store.get(&key, &value);
		right += value.words[7] == key.words[1];
	}
	figure("get_ns", (now_ns() - start) / keys);
	figure("get_cpu_ns", (cpu_ns() - cpu_start) / keys);
	figure("checksum", right);
	if (store.scan)
		time_scans(&store, keys);
	if (map)
		heap_report();
	else
		figure_peak(0);
	return 0;
}
