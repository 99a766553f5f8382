// SPDX-License-Identifier: MIT
/* The graph that the writers have made, kept by id, and its comparison with the heap. */
#include "fuzz.h"

#define OBJECTS_MAX U16_MAX
#define POOL_WORDS SZ_4M

static const struct shape {
	u32 size;
	u32 element_size;
	u64 refs[2];
	u64 element_refs;
} shapes[TYPE_END] = {
	[TYPE_PAIR] = { 24, 0, { 6 } },
	[TYPE_REFS] = { 8, 8, {}, 1 },
	[TYPE_BYTES] = { 8, 1 },
	[TYPE_ROWS] = { 16, 24, { 2 }, 2 },
	[TYPE_WEAK] = { 8, 0, { 1 } },
	[TYPE_WIDE] = { 800, 0, { BIT_ULL(1) | BIT_ULL(63), BIT_ULL(0) | BIT_ULL(35) } },
};

/* @targets has an id for each word of the payload. @found_at is from check number @check. */
static struct object {
	u64 header;
	u32 words;
	u32 check;
	u16 weak_target;
	u64 found_at;
	u16 *targets;
} objects[OBJECTS_MAX + 1];

static u16 pool[POOL_WORDS], queue[OBJECTS_MAX];
static u32 nr_objects, pool_used, queued, checks;

void model_clear(void)
{
	nr_objects = 0;
	pool_used = 0;
}

int model_add_layout(enum type type)
{
	const struct shape *shape = &shapes[type];
	u64 bits[3] = { shape->refs[0], shape->refs[1] };

	bits[shmgc_bitmap_words(shape->size)] = shape->element_refs;
	return shmgc_gc_add_layout(world.gc,
				   &(struct shmgc_layout_spec){ shape->size, shape->element_size,
								bits, type == TYPE_WEAK });
}

u64 model_words(enum type type, u64 length)
{
	return DIV_ROUND_UP(shapes[type].size + length * shapes[type].element_size, 8);
}

static bool holds_ref(const struct object *object, u32 word)
{
	const struct shape *shape = &shapes[object->header & SHMGC_TYPE_MASK];

	if (word < shape->size / 8)
		return shape->refs[word / 64] >> word % 64 & 1;
	return shape->element_refs &&
	       shape->element_refs >> (word - shape->size / 8) % (shape->element_size / 8) & 1;
}

/* What the last word holds if it is data. It looks like a reference, and must not be taken for one. */
static u64 decoy(u16 id)
{
	return world.gc->host.base + id * SHMGC_WORD_SIZE;
}

static bool has_decoy(const struct object *object)
{
	return object->words > 1 && !holds_ref(object, object->words - 1);
}

bool model_has_room(u64 words)
{
	return nr_objects < OBJECTS_MAX && words <= POOL_WORDS - pool_used;
}

static void initialize(u64 ref, u32 word, u64 value)
{
	u64 *at = heap_word(ref + word * SHMGC_WORD_SIZE);

	expect_unless_tainted(at && !*at);
	if (at)
		*at = value;
}

/* Takes note of a new object, and fills in its data. */
struct value model_add(u64 ref, enum type type, u64 length)
{
	u16 id = ++nr_objects;
	struct object *object = &objects[id];

	*object = (struct object){
		.header = SHMGC_HEADER(type, length),
		.words = model_words(type, length),
		.targets = &pool[pool_used],
	};
	memset(object->targets, 0, object->words * sizeof(*pool));
	pool_used += object->words;

	initialize(ref, 0, id);
	if (has_decoy(object))
		initialize(ref, object->words - 1, decoy(id));
	return (struct value){ ref, id };
}

/* Takes note of a new weak reference. The caller stores its target. */
struct value model_add_weak(u64 ref, struct value target)
{
	objects[++nr_objects] = (struct object){
		.header = SHMGC_HEADER(TYPE_WEAK, 0),
		.weak_target = target.id,
	};
	return (struct value){ ref, nr_objects };
}

static bool is_weak(u16 id)
{
	return objects[id].header == SHMGC_HEADER(TYPE_WEAK, 0);
}

/* Reads it as the library does. Gives nothing for another kind of object. */
struct value model_get_weak(struct value weak, const struct shmgc_slot *slot)
{
	const u64 *word = weak.id && is_weak(weak.id) ? heap_word(weak.ref) : NULL;
	struct shmgc_ioc_locate place = { .address = word ? *word : 0 };

	if (!shmgc_is_pointer(place.address) ||
	    (slot->weak_is_stale && shmgc_gc_locate(world.gc, &place)) || !*word)
		return (struct value){};
	return (struct value){ *word, objects[weak.id].weak_target };
}

/* The first reference slot from word @hint on, in a circle, or NULL if there is none. */
u16 *model_slot(u16 id, u64 hint, u64 *word)
{
	const struct object *object = &objects[id];

	for (int tries = 0; id && objects[id].words && tries < 64; tries++) {
		*word = (hint + tries) % object->words;
		if (holds_ref(object, *word))
			return &object->targets[*word];
	}
	return NULL;
}

static u64 read_in_use(u64 address)
{
	const struct shmgc_region *region = shmgc_region_at(world.gc, address);
	u32 word = shmgc_word_of(world.gc, address);

	expect(region && region->state >= SHMGC_REGION_YOUNG && word < region->top);
	return region->mem[word];
}

static void reach(u64 ref, u16 id)
{
	struct object *object = &objects[id];

	expect(shmgc_is_pointer(ref) == !!id);
	if (id && object->check != checks) {
		object->check = checks;
		object->found_at = ref;
		queue[queued++] = id;
	}
	expect(!id || object->found_at == ref);
}

static void check_object(u16 id)
{
	const struct object *object = &objects[id];
	u64 ref = object->found_at;

	expect(read_in_use(ref - SHMGC_HEADER_SIZE) == object->header);
	expect(is_weak(id) || read_in_use(ref) == id);
	if (has_decoy(object))
		expect(read_in_use(ref + (object->words - 1) * SHMGC_WORD_SIZE) == decoy(id));
	/* Of the slots that should be empty, a sample will do. */
	for (u32 word = 1; word < object->words; word++) {
		if (object->targets[word] ||
		    ((word < 8 || word % 61 == 0) && holds_ref(object, word)))
			reach(read_in_use(ref + word * SHMGC_WORD_SIZE), object->targets[word]);
	}
}

/* A weak reference leads to its target for as long as anything else does. */
static void check_weak(u16 id)
{
	const struct object *target = &objects[objects[id].weak_target];

	if (is_weak(id) && objects[id].weak_target && target->check == checks)
		expect(read_in_use(objects[id].found_at) == target->found_at);
}

static void reach_from_client(const struct client *client)
{
	for (u32 i = 0; i < HANDLES; i++)
		reach(client->handles.entries[i], client->handle_ids[i]);
	for (const struct actor *actor = client->actors; actor < client->actors + THREADS;
	     actor++) {
		if (!actor->inside || actor->state == SHMGC_TASK_GONE)
			continue;
		for (int i = 0; i < REGISTERS; i++)
			reach(actor->registers[i].ref, actor->registers[i].id);
	}
}

/* Between pauses: everything that a writer can reach is as it was made. */
void model_check(void)
{
	if (world.tainted)
		return;
	expect(!shmgc_gc_damaged(world.gc));
	checks++;
	queued = 0;

	for (int i = 0; i < ROOTS; i++)
		reach(world.roots[i].ref, world.root_ids[i]);
	for (int i = 0; i < WRITERS; i++)
		reach_from_client(&world.clients[i]);
	for (const struct anchor *it = world.anchors; it < world.anchors + ANCHORS; it++) {
		if (it->held && it->id)
			reach(it->anchor.ref, it->id);
		if (it->held && it->anchor.kind == SHMGC_HELD_PIN)
			expect(it->anchor.ref == it->pinned_at);
	}
	for (u32 i = 0; i < queued; i++)
		check_object(queue[i]);
	for (u32 i = 0; i < queued; i++)
		check_weak(queue[i]);
}
