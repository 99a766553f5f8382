// SPDX-License-Identifier: MIT
/* Builds a list, has it collected and adds it up, with the kernel's ABI and no library. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <linux/shmgc.h>

#define NODES 1000

struct node {
	struct node *next;
	long value;
};

static struct shmgc_client_layout layout;
static struct shmgc_slot *slot;
static int heap, client;

static int call(int fd, unsigned long request, void *argument)
{
	int result = ioctl(fd, request, argument);

	if (result < 0)
		err(1, "ioctl %#lx", _IOC_NR(request));
	return result;
}

static void map(__u64 address, __u64 size)
{
	if (mmap((void *)address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED_NOREPLACE,
		 client, address - layout.data) == MAP_FAILED)
		err(1, "mmap");
}

static void attach(void)
{
	struct shmgc_ioc_index thread = {};
	int device = open(SHMGC_DEVICE, O_RDWR);

	if (device < 0)
		err(1, SHMGC_DEVICE);
	heap = call(device, SHMGC_IOC_OPEN, &(struct shmgc_ioc_open){ .flags = SHMGC_OPEN_CREATE });
	client = call(heap, SHMGC_IOC_ATTACH, &(struct shmgc_ioc_flags){});
	call(client, SHMGC_IOC_LAYOUT, &layout);
	map(layout.control, layout.control_size);
	map(layout.data, layout.data_size);
	call(client, SHMGC_IOC_THREAD_ADD, &thread);
	slot = (struct shmgc_slot *)layout.slots + thread.index;
}

static void enter(void)
{
	for (;;) {
		__atomic_exchange_n(&slot->state, (slot->state | SHMGC_DEPTH_MASK) + 2,
				    __ATOMIC_SEQ_CST);
		if (!(__atomic_load_n(&slot->poll, __ATOMIC_SEQ_CST) & SHMGC_POLL_SYNC))
			return;
		__atomic_store_n(&slot->state, slot->state - 1, __ATOMIC_RELEASE);
		call(client, SHMGC_IOC_SYNC, &(struct shmgc_ioc_sync){ .slot = slot->index });
	}
}

static void leave(void)
{
	struct shmgc_ioc_sync sync = { .slot = slot->index, .flags = SHMGC_SYNC_NOWAIT };

	__atomic_store_n(&slot->state, slot->state - 1, __ATOMIC_RELEASE);
	if (__atomic_load_n(&slot->poll, __ATOMIC_RELAXED) & SHMGC_POLL_SYNC)
		ioctl(client, SHMGC_IOC_SYNC, &sync);
}

static struct node *new_node(__u32 type)
{
	struct shmgc_ioc_alloc alloc = { .slot = slot->index, .header = SHMGC_HEADER(type, 0) };
	__u64 cur = slot->cur, bytes = SHMGC_HEADER_SIZE + sizeof(struct node);

	if (bytes > slot->end - cur) {
		call(client, SHMGC_IOC_ALLOC, &alloc);
		return (struct node *)alloc.object;
	}
	__atomic_store_n((__u64 *)cur, alloc.header, __ATOMIC_RELAXED);
	__atomic_store_n(&slot->cur, cur + bytes, __ATOMIC_RELEASE);
	return (struct node *)(cur + SHMGC_HEADER_SIZE);
}

static void store(struct node **field, struct node *value)
{
	*(volatile char *)(slot->cards + ((__u64)field >> SHMGC_CARD_SHIFT)) = 1;
	*(volatile char *)(slot->summary + ((__u64)field >> SHMGC_GROUP_SHIFT)) = 1;
	__atomic_store_n(field, value, __ATOMIC_RELEASE);
}

int main(void)
{
	__u64 refs = 1; /* only the first word is a reference */
	struct shmgc_ioc_type type = { .name = "node",
				       .size = sizeof(struct node),
				       .refs = (__u64)&refs };
	struct shmgc_ioc_root name = { .name = "list", .flags = SHMGC_OPEN_CREATE };
	struct shmgc_root_entry *root;
	struct node *list = NULL;
	long sum = 0;

	attach();
	call(heap, SHMGC_IOC_TYPE_DEFINE, &type);
	call(client, SHMGC_IOC_ROOT_OPEN, &name);
	root = (struct shmgc_root_entry *)layout.roots + name.index;

	enter();
	for (long value = 1; value <= NODES; value++) {
		struct node *node = new_node(type.id);

		node->value = value;
		store(&node->next, list);
		list = node;
	}
	/* Nobody else has this heap, so there are no watchers to wake. */
	__atomic_store_n(&root->ref, (__u64)list, __ATOMIC_RELEASE);
	__atomic_fetch_add(&root->version, 1, __ATOMIC_SEQ_CST);
	leave();

	call(heap, SHMGC_IOC_COLLECT,
	     &(struct shmgc_ioc_collect){ .flags = SHMGC_COLLECT_SHUFFLE });

	enter();
	for (list = (struct node *)root->ref; list; list = list->next)
		sum += list->value;
	leave();
	printf("%ld\n", sum);
	return 0;
}
