// SPDX-License-Identifier: MIT
/*
 * Passes a tree to another process and back, through channels or as that many bytes
 * through a Unix socket. A channel's receiver looks at the root; nobody walks the tree.
 *
 * usage: handoff shmgc|socket [MIB [TRIPS]]
 */
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tree.h"

#define WARM_UP 3

enum side {
	PARENT,
	CHILD
};

static size_t size;
static shmgc_channel *inboxes[2];
static int sockets[2];
static char *bytes;

static long nodes(void)
{
	return size / (SHMGC_HEADER_SIZE + sizeof(struct node)) | 1;
}

static void open_channels(void)
{
	struct node *tree;
	section t;

	heap_open(2 * size + 16 * MIB);
	inboxes[PARENT] = shmgc_channel_open(heap, "parent", SHMGC_CREATE, 1);
	inboxes[CHILD] = shmgc_channel_open(heap, "child", SHMGC_CREATE, 1);
	require(inboxes[PARENT] && inboxes[CHILD] && !shmgc_reserve(heap, size + MIB));
	t = enter();
	tree = tree_build(t, nodes());
	require(tree);
	keep(t, tree);
	leave(t);
	require(!shmgc_collect_with(heap, SHMGC_COLLECT_COMPACT, NULL));
}

static void give_tree(enum side side)
{
	require(!shmgc_send(inboxes[!side], kept_handle, 0, SHMGC_FOREVER, 0));
}

static bool take_tree(enum side side)
{
	bool whole;
	section t;

	require(!shmgc_receive(inboxes[side], 0, SHMGC_FOREVER, 0, &kept_handle, NULL));
	t = enter();
	whole = ((struct node *)kept(t))->left;
	leave(t);
	return whole;
}

static void open_sockets(void)
{
	bytes = malloc(size);
	if (!bytes || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets))
		die("cannot set up the sockets");
	memset(bytes, 1, size);
}

static void give_bytes(enum side side)
{
	if (write(sockets[side], bytes, size) != (ssize_t)size)
		die("cannot write to the socket");
}

static bool take_bytes(enum side side)
{
	return recv(sockets[side], bytes, size, MSG_WAITALL) == (ssize_t)size;
}

static long travel(enum side side, long trips)
{
	void (*give)(enum side side) = bytes ? give_bytes : give_tree;
	bool (*take)(enum side side) = bytes ? take_bytes : take_tree;
	long arrived = 0;

	while (trips--) {
		if (side == PARENT)
			give(side);
		arrived += take(side);
		if (side == CHILD)
			give(side);
	}
	return arrived;
}

int main(int argc, char **argv)
{
	long trips = argument(argc, argv, 3, 1000), arrived;
	double start;
	int status;
	pid_t child;

	size = argument(argc, argv, 2, 1) * MIB;
	if (argc > 1 && !strcmp(argv[1], "socket"))
		open_sockets();
	else if (argc > 1 && !strcmp(argv[1], "shmgc"))
		open_channels();
	else
		die("usage: handoff shmgc|socket [MIB [TRIPS]]");

	child = fork();
	if (child < 0)
		die("cannot fork");
	if (!child)
		_exit(travel(CHILD, WARM_UP + trips) != WARM_UP + trips);
	travel(PARENT, WARM_UP);
	start = now_ns();
	arrived = travel(PARENT, trips);
	figure("us", (now_ns() - start) / trips / 1000);
	if (wait(&status) != child || status)
		die("the other process failed");

	if (heap) {
		section t = enter();

		if (tree_count(kept(t)) != nodes())
			die("the tree has changed");
		leave(t);
	}
	figure("checksum", arrived);
	figure_peak(heap ? heap_stats().committed_bytes : 0);
	return 0;
}
