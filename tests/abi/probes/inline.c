// SPDX-License-Identifier: MIT
/*
 * What the inline paths do to a slot, and when they call the library. Programs carry that code
 * with them, so the module and the library have to go on accepting it. Here the slot is made up,
 * the slow paths are stubs, and atomic operations are traced.
 */
#include <stdio.h>
#include <string.h>

static void trace(const char *operation, const void *address, int order);

#define TRACED(operation, address, order) (trace(operation, address, order), address)
#define __atomic_load_n(p, order) __atomic_load_n(TRACED("load", p, order), order)
#define __atomic_store_n(p, v, order) __atomic_store_n(TRACED("store", p, order), v, order)
#define __atomic_exchange_n(p, v, order) __atomic_exchange_n(TRACED("exchange", p, order), v, order)
#define __atomic_compare_exchange_n(p, old, v, weak, order, failure) \
	__atomic_compare_exchange_n(TRACED("cas", p, order), old, v, weak, order, failure)

#include <shmgc.h>

#define OUTSIDE 0x5000000 /* states with the sequence number 5 */
#define INSIDE 0x5000001
#define BUFFER_SIZE 64

static const struct shmgc_type_info pair = { .header = 7, .bytes = 24, .size = 16 };
static const struct shmgc_type_info row = { .header = 9, .bytes = 16, .element_size = 3 };
static const struct shmgc_type_info marked = { .header = 0x810007, .bytes = 24, .size = 16 };

static struct shmgc_slot slot;
static uint64_t buffer[BUFFER_SIZE / 8];
static unsigned char card, group;
static void *field;

static void trace(const char *operation, const void *address, int order)
{
	static const char *const orders[] = {
		[__ATOMIC_RELAXED] = "relaxed", [__ATOMIC_CONSUME] = "consume",
		[__ATOMIC_ACQUIRE] = "acquire", [__ATOMIC_RELEASE] = "release",
		[__ATOMIC_ACQ_REL] = "acq_rel", [__ATOMIC_SEQ_CST] = "seq_cst",
	};
	static const struct {
		const void *address;
		const char *name;
	} places[] = {
		{ &slot.state, "state" }, { &slot.poll, "poll" }, { &card, "card" },
		{ &group, "summary" },	  { &field, "field" },
	};
	const char *name = "elsewhere";

	if (order == __ATOMIC_RELAXED && !strcmp(operation, "load"))
		return;
	for (size_t i = 0; i < sizeof(places) / sizeof(places[0]); i++) {
		if (places[i].address == address)
			name = places[i].name;
	}
	printf("%s %s %s, ", operation, name, orders[order]);
}

shmgc_thread *shmgc_thread_lookup_(shmgc_heap *heap __attribute__((__unused__)))
{
	printf("lookup, ");
	return &slot;
}

shmgc_thread *shmgc_enter_slow(shmgc_thread *t, unsigned int sync_flags)
{
	printf("enter_slow(%u), ", sync_flags);
	return t;
}

void shmgc_leave_slow(shmgc_thread *t __attribute__((__unused__)))
{
	printf("leave_slow, ");
}

void *shmgc_new_slow(shmgc_thread *t __attribute__((__unused__)), shmgc_type type, size_t length)
{
	printf("new_slow(%u, %zu), ", type ? shmgc_type_id(type) : 0, length);
	return NULL;
}

void shmgc_barrier_slow(shmgc_thread *t __attribute__((__unused__)), const void *at,
			uintptr_t value)
{
	printf("barrier_slow(%s, %#lx), ", at == &field ? "field" : "elsewhere", value);
}

static void start(const char *name, uint64_t state, uint32_t poll, uint32_t hook)
{
	slot = (struct shmgc_slot){
		.state = state,
		.poll = poll,
		.hook = hook,
		.cur = (uintptr_t)buffer,
		.end = (uintptr_t)buffer + BUFFER_SIZE,
		.cards = (uintptr_t)&card - ((uintptr_t)&field >> SHMGC_CARD_SHIFT),
		.summary = (uintptr_t)&group - ((uintptr_t)&field >> SHMGC_GROUP_SHIFT),
	};
	buffer[0] = 0;
	card = 0;
	group = 0;
	field = NULL;
	printf("%s = ", name);
}

static void section(uint64_t state, uint32_t poll, const char *where)
{
	char name[64];

	for (int call = 0; call < 3; call++) {
		static const char *const calls[] = { "enter", "try_enter", "leave" };

		snprintf(name, sizeof(name), "%s %s, poll %u", calls[call], where, poll);
		start(name, state + (call == 2), poll, 0);
		if (call == 2)
			shmgc_leave(&slot);
		else if ((call ? shmgc_try_enter(NULL) : shmgc_enter(NULL)) != &slot)
			printf("no slot, ");
		printf("state %#llx, should_leave %d\n", slot.state, shmgc_should_leave(&slot));
	}
}

static void allocation(const char *name, shmgc_type type, long length, size_t room)
{
	void *object;

	start(name, INSIDE, 0, 0);
	slot.end = slot.cur + room;
	object = length < 0 ? shmgc_new(&slot, type) : shmgc_new_array(&slot, type, length);
	if (object)
		printf("payload at %td, type %u, length %zu, is %d, ",
		       (char *)object - (char *)buffer, shmgc_type_id_of(object),
		       shmgc_length(object), shmgc_is(object, type));
	printf("header %#lx, took %llu\n", buffer[0], slot.cur - (uintptr_t)buffer);
}

static void store(const char *name, uint32_t hook, bool swap)
{
	start(name, INSIDE, 0, hook);
	if (swap)
		printf("swapped %d, ", shmgc_cas(&slot, &field, NULL, SHMGC_TRUE));
	else
		shmgc_store(&slot, &field, SHMGC_TRUE);
	printf("card %u, summary %u, field %p\n", card, group, field);
}

static void key(const char *name, struct shmgc_key key)
{
	printf("key_%s = kind %d, size %zu, number %ld\n", name, key.kind, key.size, key.number);
}

int main(void)
{
	for (uint32_t poll = 0; poll <= SHMGC_POLL_CHECK; poll++) {
		section(OUTSIDE, poll, "outermost");
		section(INSIDE, poll, "nested");
	}
	allocation("new that just fits", &pair, -1, 24);
	allocation("new with spare bits set", &marked, -1, 24);
	allocation("new without room", &pair, -1, 16);
	allocation("new without a type", NULL, -1, BUFFER_SIZE);
	allocation("new_array that just fits", &row, 6, 32);
	allocation("new_array without room", &row, 6, 24);
	allocation("new_array of nothing", &row, 0, BUFFER_SIZE);
	allocation("new_array of a plain type", &pair, 1, BUFFER_SIZE);
	allocation("new_array past the longest", &row, SHMGC_LENGTH_MAX + 1, BUFFER_SIZE);
	store("store", 0, false);
	store("store with a hook", 1, false);
	store("cas", 0, true);
	store("cas with a hook", 1, true);
	start("load", INSIDE, 0, 0);
	printf("is_object %d\n", shmgc_is_object(shmgc_load(&field)));
	printf("is_object = tagged %d, address %d\n", shmgc_is_object(SHMGC_NULL),
	       shmgc_is_object(buffer));
	key("string", shmgc_key_string("abc"));
	key("bytes", shmgc_key_bytes("abc", 2));
	key("int", shmgc_key_int(-3));
	return 0;
}
