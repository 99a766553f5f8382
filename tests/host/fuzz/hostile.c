// SPDX-License-Identifier: MIT
/* Stray stores and calls, with values that are close enough to the truth to get far. */
#include "fuzz.h"
#include "gc/heap/object.h"

/* Some writer's reference, stale or not. */
static u64 take_reference(void)
{
	u8 how = take(1);
	struct actor *actor = actor_number(how / 4 % (WRITERS * THREADS));

	if (how % 4 < 2)
		return world.roots[take(1) % ROOTS].ref;
	if (how % 4 == 2)
		return actor->client->handles.entries[take_handle()];
	return actor->registers[take(1) % REGISTERS].ref;
}

/* That, or a few words off it, or anywhere in the slice. */
static u64 take_address(void)
{
	u8 how = take(1);

	if (how % 4 == 0)
		return world.gc->host.base + take(3) % world.gc->host.span / 8 * 8;
	return take_reference() + (how < 128 ? 0 : (how / 4 - 48) * 8LL);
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

/* Returns false if this is a writer that keeps to its one vice. Otherwise a writer taints the heap. */
static bool may_misbehave(struct actor *actor)
{
	if (actor->client->mutator->read_only)
		return true;
	world.tainted |= world.vice >= VICES;
	return world.vice >= VICES;
}

/* The client's own pages: handles, their dirty bytes and slots. The thread need not have run. */
void hostile_control(struct actor *actor)
{
	struct shmgc_handle_table *handles = &actor->client->handles;
	u64 *slot = (u64 *)actor->thread->slot, value = take_word();
	u32 index = take_handle();
	u8 how = take(1);

	if (actor->client->unmapped || !may_misbehave(actor))
		return;
	if (how % 8 == 0)
		slot[how / 8 % 4] = value;
	else if (how % 8 == 1)
		handles->dirty[index >> SHMGC_HANDLE_SHIFT] = how / 8;
	else
		handles->entries[index] = value;
	if (how % 8 > 3)
		handles->dirty[index >> SHMGC_HANDLE_SHIFT] = 1;
}

static void look_up(struct actor *actor, u64 address)
{
	shmgc_gate_enter_nofail(world.gc);
	shmgc_gc_object_info(world.gc, address);
	address = shmgc_object_find(world.gc, address);
	shmgc_object_header(world.gc, address);
	shmgc_handles_fill(actor->client->mutator, take_handle(), address);
	shmgc_gate_leave(world.gc);
}

/* Calls at the wrong time, or with any arguments. */
void hostile_call(struct actor *actor)
{
	u64 value = take_word(), object;
	u8 how = take(1);

	if (!may_misbehave(actor))
		return;
	actor->switches++;
	if (how % 4 == 0)
		expect(shmgc_gc_alloc(actor->thread, value, how & 4 ? SHMGC_ALLOC_RESERVE : 0,
				      &object) ||
		       !actor->client->mutator->read_only);
	else if (how % 4 == 1)
		shmgc_gc_sync(actor->thread, how & 4);
	else if (how % 4 == 2)
		shmgc_gc_reserve(actor->thread, value);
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

static void stray_card(void)
{
	u64 address = take_address();

	if (shmgc_table_get(&world.gc->card_pages, address))
		*shmgc_cards_at(world.gc, address) = take(1) % 3;
}

static void stray_summary(void)
{
	u64 address = take_address();

	shmgc_table_set(&world.gc->summary, address, take(1) % 3);
}

static void stray_root(void)
{
	u32 index = take(1) % ROOTS;

	world.roots[index].ref = take_word();
}

static void stray_word(void)
{
	u64 address = take_address();

	scribble(address, take_word(), 1, 0);
}

static void stray_run(void)
{
	u64 address = take_address(), value = take_word(), stride = take(1) % 4 * SHMGC_WORD_SIZE;

	scribble(address, value, take(1) * 32, stride);
}

/* A header that is well formed, with any length. */
static u64 take_header(void)
{
	u64 type = TYPE_PAIR + take(1) % (TYPE_END - TYPE_PAIR), length = take(5);
	u8 how = take(1);

	return SHMGC_HEADER(type, length >> (how < 32 ? how : 24 + how % 16));
}

static void stray_header(void)
{
	u64 ref = take_reference();

	scribble(ref - SHMGC_HEADER_SIZE, take_header(), 1, 0);
}

/* An object inside another, with a root that leads to it. */
static void forge(void)
{
	u64 inner = take_reference();

	inner += take(1) % 16 * SHMGC_WORD_SIZE;
	scribble(inner, take_header(), 1, 0);
	world.roots[take(1) % ROOTS].ref = inner + SHMGC_HEADER_SIZE;
}

/* What only a writer has mapped: objects, cards, the summary and the roots. */
void hostile_data(struct actor *actor)
{
	static void (*const vices[VICES])(void) = { stray_card, stray_summary, stray_root,
						    stray_word, stray_run,     stray_header,
						    forge };

	if (actor->client->unmapped)
		return;
	world.tainted = true;
	vices[world.vice < VICES ? world.vice : take(1) % VICES]();
}
