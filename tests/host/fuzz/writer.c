// SPDX-License-Identifier: MIT
/* What a thread that keeps to the ABI does. After a taint its accesses may fault, and are skipped. */
#include "fuzz.h"

/* Gives the thread the CPU, unless it is dead or its next access would wait for the cycle. */
bool actor_run(struct actor *actor)
{
	struct store *store = &actor->pending;

	if (actor->state == SHMGC_TASK_GONE || actor->client->unmapped)
		return false;
	actor->switches++;
	if (store->model) {
		u64 *word = store->word ?: heap_word(store->address);

		expect_unless_tainted(word);
		if (word)
			*word = store->value.ref;
		*store->model = store->value.id;
		store->model = NULL;
	}
	return true;
}

static bool enter(struct actor *actor)
{
	struct shmgc_slot *slot = actor->thread->slot;

	if (!actor_run(actor))
		return false;
	if (actor->inside)
		return true;
	if ((slot->poll & SHMGC_POLL_SYNC) && shmgc_gc_sync(actor->thread, true))
		return false;
	if (slot->poll & SHMGC_POLL_SYNC)
		return false;
	slot->state = (slot->state | SHMGC_DEPTH_MASK) + 2;
	actor->inside = true;
	memset(actor->registers, 0, sizeof(actor->registers));
	return true;
}

void actor_leave(struct actor *actor)
{
	if (!actor->inside || !actor_run(actor))
		return;
	actor->inside = false;
	actor->thread->slot->state &= ~SHMGC_DEPTH_MASK;
	if (actor->thread->slot->poll & SHMGC_POLL_SYNC)
		shmgc_gc_sync(actor->thread, false);
}

static struct value *take_register(struct actor *actor)
{
	return &actor->registers[take(1) % REGISTERS];
}

static u64 allocate(struct actor *actor, enum type type, u64 length)
{
	u64 words = model_words(type, length), bytes = (words + 1) * SHMGC_WORD_SIZE, ref;
	struct shmgc_slot *slot = actor->thread->slot;
	u64 *header = heap_word(slot->cur);
	int err;

	if (!model_has_room(words))
		return 0;
	if (bytes <= slot->end - slot->cur) {
		expect_unless_tainted(header);
		if (header)
			*header = SHMGC_HEADER(type, length);
		ref = slot->cur + SHMGC_HEADER_SIZE;
		slot->cur += bytes;
		return ref;
	}

	err = shmgc_gc_alloc(actor->thread, SHMGC_HEADER(type, length), 0, &ref);
	expect(!err || err == -EAGAIN || err == -ENOSPC || err == -ENOMEM || err == -EBUSY ||
	       err == -EFBIG || (world.tainted && err == -EUCLEAN));
	return err ? 0 : ref;
}

static struct value make(struct actor *actor, enum type type, u64 length)
{
	u64 ref = allocate(actor, type, length);

	return ref ? model_add(ref, type, length) : (struct value){};
}

static void barrier_for(u64 address)
{
	*shmgc_cards_at(world.gc, address) = 1;
	shmgc_table_set(&world.gc->summary, address, 1);
}

/* Runs the barrier for a slot of @object, and leaves the store itself pending. */
static void store_field(struct actor *actor, struct value object, u64 hint, struct value value)
{
	u16 *model = model_slot(object.id, hint, &hint);
	u64 address = object.ref + hint * SHMGC_WORD_SIZE;

	if (!model || !heap_word(address))
		return;
	barrier_for(address);
	actor->pending = (struct store){ .address = address, .model = model, .value = value };
}

static void store_root(struct actor *actor, u32 index, struct value value)
{
	actor->pending = (struct store){
		.word = &world.roots[index].ref,
		.model = &world.root_ids[index],
		.value = value,
	};
}

static void store_handle(struct actor *actor, u32 index, struct value value)
{
	struct client *client = actor->client;

	client->handles.dirty[index >> SHMGC_HANDLE_SHIFT] = 1;
	actor->pending = (struct store){
		.word = &client->handles.entries[index],
		.model = &client->handle_ids[index],
		.value = value,
	};
}

/* A few handles in each chunk, so that scripts come back to the same ones. */
u32 take_handle(void)
{
	return take(1) % 8 * (HANDLES / 8);
}

/* Into a root, a handle or a field. The thread may stop between the barrier and the store. */
static void store_somewhere(struct actor *actor, struct value value)
{
	u8 how = take(1);

	if (how % 4 == 0) {
		store_root(actor, take(1) % ROOTS, value);
	} else if (how % 4 == 1) {
		store_handle(actor, take_handle(), value);
	} else {
		struct value object = *take_register(actor);

		store_field(actor, object, take(2), value);
	}
	if (how < 192)
		actor_run(actor);
}

void writer_store(struct actor *actor)
{
	if (enter(actor))
		store_somewhere(actor, take(1) < 240 ? *take_register(actor) :
						       (struct value){ .ref = take(8) | 1 });
}

/* Lengths reach from none to a dozen regions. */
void writer_allocate(struct actor *actor)
{
	enum type type = TYPE_PAIR + take(1) % (TYPE_EMPTY - TYPE_PAIR);
	u64 length = type == TYPE_PAIR || type == TYPE_WIDE ? 0 : take(2);
	struct value value;

	length >>= take(1) % 16;
	if (type == TYPE_BYTES)
		length *= 13;
	if (!enter(actor))
		return;
	value = make(actor, type, length);
	if (value.id) {
		store_somewhere(actor, value);
		*take_register(actor) = value;
	}
}

/* Reads a weak reference, if the register has one, and otherwise makes one to it. */
void writer_weaken(struct actor *actor)
{
	struct value *value = take_register(actor), target;
	u64 ref;

	if (!enter(actor))
		return;
	target = model_get_weak(*value, actor->thread->slot);
	ref = target.id ? 0 : allocate(actor, TYPE_WEAK, 0);
	if (ref && heap_word(ref)) {
		barrier_for(ref);
		*heap_word(ref) = value->ref;
		target = model_add_weak(ref, *value);
	}
	*value = target;
	store_somewhere(actor, target);
}

/*
 * A long spine with leaves at each joint, and garbage in between. Depending on
 * the slot that the spine goes through, marking it overflows the stack.
 */
void writer_grow(struct actor *actor)
{
	u32 joints = take(1) * 3, leaves = take(1) % 8, spine = take(1), garbage = take(1);
	struct value last, joint;

	if (!enter(actor))
		return;
	for (last = *take_register(actor); joints--; last = joint) {
		joint = make(actor, TYPE_REFS, leaves + 1);
		if (!joint.id)
			break;
		for (u32 i = 0; i <= leaves; i++) {
			store_field(actor, joint, 1 + i,
				    i == spine % (leaves + 1) ? last : make(actor, TYPE_PAIR, 0));
			actor_run(actor);
		}
		if (garbage % 2)
			make(actor, TYPE_BYTES, garbage);
	}
	store_somewhere(actor, last);
}

static void load_field(struct value *into, struct value object, u64 hint)
{
	const u16 *model = model_slot(object.id, hint, &hint);
	const u64 *word = model ? heap_word(object.ref + hint * SHMGC_WORD_SIZE) : NULL;

	if (word)
		*into = (struct value){ *word, *model };
}

void writer_load(struct actor *actor)
{
	struct value *into = take_register(actor), object;
	u8 how = take(1);
	u32 index;

	if (!enter(actor))
		return;
	if (how % 4 == 0) {
		index = take(1) % ROOTS;
		*into = (struct value){ world.roots[index].ref, world.root_ids[index] };
	} else if (how % 4 == 1) {
		index = take_handle();
		*into = (struct value){ actor->client->handles.entries[index],
					actor->client->handle_ids[index] };
	} else {
		object = *take_register(actor);
		load_field(into, object, take(2));
	}
}

/* Needs no section, so it can happen at any point of a cycle. */
void writer_drop(struct actor *actor)
{
	u32 index = take_handle();

	if (!actor_run(actor))
		return;
	actor->client->handles.entries[index] = 0;
	actor->client->handle_ids[index] = 0;
}

void writer_reserve(struct actor *actor)
{
	actor_leave(actor);
	if (!actor->inside && actor_run(actor))
		shmgc_gc_reserve(actor->thread, take(1) * SZ_8K);
}

/* Has the kernel keep what a handle holds, as for a pin or a ticket. The reader does this too. */
void hold_anchor(struct actor *actor)
{
	struct anchor *anchor = &world.anchors[take(1) % ANCHORS];
	u32 kind = take(1) % 2 ? SHMGC_HELD_PIN : SHMGC_HELD_TICKET, index = take_handle();
	struct client *client = actor->client;
	u64 ref;

	anchor_release(anchor);
	shmgc_gate_enter_nofail(world.gc);
	if (!shmgc_handles_read(client->mutator, index, &ref)) {
		*anchor = (struct anchor){
			.anchor = { .ref = ref, .kind = kind },
			.pinned_at = ref,
			.id = client->handle_ids[index],
			.held = true,
		};
		shmgc_anchor_add(world.gc, &anchor->anchor);
	} else {
		expect_unless_tainted(client->mutator->read_only);
	}
	shmgc_gate_leave(world.gc);
}
