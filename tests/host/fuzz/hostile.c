// SPDX-License-Identifier: MIT
/* Stray stores and calls, with values that are close enough to the truth to get far. */
#include "fuzz.h"

/* Some writer's reference, stale or not, or a few words off it, or anywhere in the slice. */
static u64 take_address(void)
{
	u8 how = take(1);
	u64 address;

	if (how % 4 == 0)
		return world.gc->base + take(3) % world.gc->span / 8 * 8;
	if (how % 4 == 1)
		address = world.gc->roots[take(1) % ROOTS].ref;
	else if (how % 4 == 2)
		address = world.clients[how / 4 % WRITERS].mutator.handles.shared[take_handle()];
	else
		address = actor_number(how / 4 % (WRITERS * THREADS))
				  ->registers[take(1) % REGISTERS]
				  .ref;
	return how < 128 ? address : address + (int8_t)take(1) * 8LL;
}

static u64 take_word(void)
{
	u8 how = take(1);
	u64 length;

	if (how % 8 == 0)
		return how < 128 ? 0 : take(8);
	if (how % 8 == 1)
		return take_address() + how / 8;
	if (how % 8 > 3)
		return take_address();
	length = take(how % 8 == 2 ? 1 : 5);
	return SHMGC_HEADER(how / 8 % (TYPE_END + 1), length >> take(1) % 32);
}

/* Writing as a writer does taints the heap. Returns false if the client cannot write just now. */
static bool may_write(struct actor *actor)
{
	world.tainted |= !actor->client->mutator.read_only;
	return !actor->client->unmapped;
}

/* The client's own pages: handles, their dirty bytes and slots. The thread need not have run. */
void hostile_control(struct actor *actor)
{
	struct shmgc_handles *handles = &actor->client->mutator.handles;
	u64 *slot = (u64 *)actor->thread.slot, value = take_word();
	u32 index = take_handle();
	u8 how = take(1);

	if (!may_write(actor))
		return;
	if (how % 8 == 0)
		slot[how / 8 % 4] = value;
	else if (how % 8 == 1)
		handles->dirty[index >> SHMGC_HANDLE_SHIFT] = how / 8;
	else
		handles->shared[index] = value;
	if (how % 8 > 3)
		handles->dirty[index >> SHMGC_HANDLE_SHIFT] = 1;
}

static void look_up(struct actor *actor, u64 address)
{
	shmgc_gate_enter_nofail(world.gc);
	address = shmgc_object_find(world.gc, address);
	shmgc_object_header(world.gc, address);
	shmgc_mutator_fill_handle(world.gc, &actor->client->mutator, take_handle(), address);
	shmgc_gate_leave(world.gc);
}

/* Calls at the wrong time, or with any arguments. */
void hostile_call(struct actor *actor)
{
	u64 value = take_word(), object;
	u8 how = take(1);

	may_write(actor);
	actor->switches++;
	if (how % 4 == 0)
		expect(shmgc_gc_alloc(world.gc, &actor->thread, value,
				      how & 4 ? SHMGC_ALLOC_RESERVE : 0, &object) ||
		       !actor->client->mutator.read_only);
	else if (how % 4 == 1)
		shmgc_gc_sync(world.gc, &actor->thread, how & 4);
	else if (how % 4 == 2)
		shmgc_gc_reserve(world.gc, &actor->thread, value);
	else
		look_up(actor, value);
}

static void scribble(u64 address, u64 value, u32 words, u64 stride)
{
	for (; words--; address += SHMGC_WORD_SIZE, value += stride) {
		u64 *word = heap_word(address);

		if (word)
			*word = value;
	}
}

/* Lengthens or shortens an object, or forges one inside it and stores a reference to that. */
static void tamper(u64 ref, u8 how)
{
	u64 *header = heap_word(ref - SHMGC_HEADER_SIZE);
	u64 inner = ref + (1 + how / 8 % 4) * SHMGC_WORD_SIZE;

	if (header && how < 128) {
		*header += (u64)(int8_t)take(1) << (SHMGC_LENGTH_SHIFT + how / 8 % 8);
	} else {
		scribble(inner, SHMGC_HEADER(TYPE_REFS, take(1)), 1, 0);
		world.gc->roots[take(1) % ROOTS].ref = inner + SHMGC_HEADER_SIZE;
	}
}

/* What only a writer has mapped: objects, cards, the summary and the roots. */
void hostile_data(struct actor *actor)
{
	u64 address = take_address(), value = take_word();
	struct shmgc_gc *gc = world.gc;
	u8 how = take(1);

	if (!may_write(actor))
		return;
	if (how % 8 == 0 && shmgc_table_get(&gc->card_pages, address))
		*shmgc_cards_at(gc, address) = how / 8 % 3;
	else if (how % 8 == 1)
		shmgc_table_set(&gc->summary, address, how / 8 % 3);
	else if (how % 8 == 2)
		gc->roots[how / 8 % ROOTS].ref = value;
	else if (how % 8 == 3)
		scribble(address, value, take(1) * 32, how / 8 % 4 * SHMGC_WORD_SIZE);
	else if (how % 8 < 6)
		tamper(address, how);
	else
		scribble(address - (how % 8 == 6 ? SHMGC_HEADER_SIZE : 0), value, 1, 0);
}
