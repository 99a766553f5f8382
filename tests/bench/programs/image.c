// SPDX-License-Identifier: MIT
/*
 * usage: image map KEYS | structs MIB
 *
 * Fills a heap, saves it in /dev/shm and restores it. The checksum counts what the restored heap
 * holds: the map's entries, or the MiB of structs in its tree.
 */
#include <unistd.h>

#include <shmgc.h>

#include "bench.h"

#define VALUE_SIZE 64

struct node {
	struct node *left, *right;
	uint64_t data[5];
};

#define NODE_BYTES (SHMGC_HEADER_SIZE + sizeof(struct node))

static void check(bool succeeded)
{
	if (!succeeded)
		die(shmgc_error());
}

static struct shmgc_key key_of(char text[32], long number)
{
	snprintf(text, 32, "key:%012ld", number);
	return shmgc_key_string(text);
}

/* Random letters, as programs/image_peers.py gives Redis. */
static void fill_map(shmgc_heap *heap, long keys)
{
	shmgc_handle map = shmgc_map_open(heap, "data", SHMGC_CREATE);
	char key[32], value[VALUE_SIZE];
	uint64_t random = 1;

	for (long i = 0; i < keys; i++) {
		for (int j = 0; j < VALUE_SIZE; j++)
			value[j] = 'a' + random_below(&random, 26);
		check(!shmgc_map_write(heap, map, key_of(key, i), value, sizeof(value)));
	}
}

static long count_map(shmgc_heap *heap, long keys)
{
	shmgc_handle map = shmgc_map_open(heap, "data", 0);
	char key[32], value[VALUE_SIZE];
	long count = 0;

	for (long i = 0; i < keys; i++)
		count += shmgc_map_read(heap, map, key_of(key, i), value, sizeof(value)) ==
			 VALUE_SIZE;
	return count;
}

/* The left subtree is made before its parent and the right one after, so references go both ways. */
static struct node *make_tree(shmgc_thread *t, shmgc_type type, long nodes)
{
	struct node *left, *node;

	if (!nodes)
		return NULL;
	left = make_tree(t, type, nodes / 2);
	node = shmgc_new(t, type);
	check(node);
	node->data[0] = 1;
	shmgc_store(t, &node->left, left);
	shmgc_store(t, &node->right, make_tree(t, type, nodes - 1 - nodes / 2));
	return node;
}

static void fill_structs(shmgc_heap *heap, long mib)
{
	shmgc_type type = shmgc_define(heap,
				       SHMGC_TYPE(struct node, SHMGC_REF(left), SHMGC_REF(right)));
	shmgc_root *root = shmgc_root_open(heap, "data", SHMGC_CREATE);

	SHMGC_SCOPE(t, heap);
	check(!shmgc_root_set(t, root, make_tree(t, type, mib * MIB / NODE_BYTES)));
}

static long count_tree(const struct node *node)
{
	return node ? count_tree(node->left) + (long)node->data[0] + count_tree(node->right) : 0;
}

static double count_structs(shmgc_heap *heap)
{
	shmgc_root *root = shmgc_root_open(heap, "data", 0);

	SHMGC_SCOPE(t, heap);
	return (double)count_tree(shmgc_root_get(t, root)) * NODE_BYTES / MIB;
}

int main(int argc, char **argv)
{
	bool is_map = argc > 1 && !strcmp(argv[1], "map");
	long size = argument(argc, argv, 2, is_map ? 1000000 : 1024);
	uint64_t max_size = is_map ? 1024 * size + 64 * MIB : 2 * (size + 32) * MIB;
	shmgc_heap *heap = shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = max_size));
	struct shmgc_image_report report;
	struct shmgc_heap_stats stats;
	double start, saving;
	char path[64];

	check(heap);
	snprintf(path, sizeof(path), "/dev/shm/shmgc-bench-%d.image", getpid());
	(is_map ? fill_map : fill_structs)(heap, size);
	check(!shmgc_collect_with(heap, SHMGC_COLLECT_YOUNG, NULL) &&
	      !shmgc_get_stats(heap, &stats));

	start = now_ns();
	check(!shmgc_save(heap, path, &SHMGC_IMAGE_OPTIONS(.report = &report)));
	saving = now_ns() - start;
	shmgc_close(heap);

	start = now_ns();
	heap = shmgc_restore(path, NULL, SHMGC_UNNAMED, NULL);
	figure("restore_ms", (now_ns() - start) / 1e6);
	unlink(path);
	check(heap);

	figure("save_ms", saving / 1e6);
	figure("standstill_ms", report.standstill_ns / 1e6);
	figure("heap_mib", (double)stats.used_bytes / MIB);
	figure("file_mib", (double)report.bytes / MIB);
	figure_peak(0);
	figure("checksum", is_map ? count_map(heap, size) : count_structs(heap));
	return 0;
}
