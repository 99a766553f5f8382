// SPDX-License-Identifier: MIT
/* The heap and its clients. Each piece is an allocation of its own, so that an overrun shows. */
#include "fuzz.h"

#define BASE BIT_ULL(45)

struct world world;

static u8 *card_pages[2];
static u8 *summary;
static long outstanding_bytes;

static void *zeroed(size_t size)
{
	void *memory;

	expect(!posix_memalign(&memory, 64, size));
	return memset(memory, 0, size);
}

static bool should_fail(void)
{
	return world.failure_in && !--world.failure_in;
}

static void *alloc_counted(struct shmgc_gc *gc, size_t size)
{
	if (should_fail())
		return ERR_PTR(-ENOMEM);
	outstanding_bytes += size;
	return zeroed(size);
}

static void free_counted(struct shmgc_gc *gc, void *memory, size_t size)
{
	outstanding_bytes -= size;
	free(memory);
}

static int commit(struct shmgc_gc *gc, struct shmgc_region *region)
{
	void *memory = alloc_counted(gc, shmgc_region_size(gc));

	if (!IS_ERR(memory))
		region->mem = memory;
	return PTR_ERR_OR_ZERO(memory);
}

static void decommit(struct shmgc_gc *gc, struct shmgc_region *region)
{
	free_counted(gc, region->mem, shmgc_region_size(gc));
}

static u8 *card_page(struct shmgc_gc *gc, u64 address)
{
	u8 **page = &card_pages[(address - BASE) >> SHMGC_CARD_PAGE_SHIFT];

	if (should_fail())
		return ERR_PTR(-ENOMEM);
	expect(!*page);
	*page = zeroed(PAGE_SIZE);
	return *page;
}

static enum shmgc_task_state observe(struct shmgc_mutator_thread *thread, u64 *switches)
{
	struct actor *actor = container_of(thread, struct actor, thread);

	*switches = actor->switches;
	return actor->state;
}

/* A thread may run, and pick up a new pointer, just before its mappings go. */
static bool revoke(struct shmgc_mutator *mutator)
{
	struct client *client = container_of(mutator, struct client, mutator);
	u8 how = take(1);
	struct actor *actor = &client->actors[how % THREADS];

	if (world.refusals) {
		world.refusals--;
		return false;
	}
	if (how >= 192 && actor->inside)
		writer_load(actor);
	client->unmapped = true;
	client->unmapped_to = world.gc->base;
	return true;
}

/* The ranges must leave out no region. */
static void unmap(struct shmgc_mutator *mutator, u64 address, u64 size)
{
	struct client *client = container_of(mutator, struct client, mutator);

	for (; client->unmapped_to < address; client->unmapped_to += shmgc_region_size(world.gc))
		expect(!shmgc_region_at(world.gc, client->unmapped_to));
	client->unmapped_to = address + size;
}

static void restore(struct shmgc_mutator *mutator)
{
	container_of(mutator, struct client, mutator)->unmapped = false;
}

/* The script ticks when it likes. */
static void ignore_stir(struct shmgc_gc *gc)
{
}

static const struct shmgc_gc_ops ops = {
	.alloc = alloc_counted,
	.free = free_counted,
	.commit = commit,
	.decommit = decommit,
	.card_page = card_page,
	.observe = observe,
	.revoke = revoke,
	.unmap = unmap,
	.restore = restore,
	.stirred = ignore_stir,
};

/* Where a client's access to @address goes, or NULL if it would fault. */
u64 *heap_word(u64 address)
{
	struct shmgc_region *region = shmgc_region_at(world.gc, address);

	return region ? &region->mem[shmgc_word_of(world.gc, address)] : NULL;
}

static void actor_add(struct actor *actor, struct client *client)
{
	*actor = (struct actor){ .client = client, .state = SHMGC_TASK_ASLEEP };
	shmgc_mutator_add_thread(world.gc, &client->mutator, &actor->thread,
				 zeroed(sizeof(struct shmgc_slot)));
}

/* The thread ends wherever it is, and a new one starts. */
void actor_replace(struct actor *actor)
{
	actor->state = SHMGC_TASK_GONE;
	shmgc_gate_enter_nofail(world.gc);
	shmgc_mutator_remove_thread(world.gc, &actor->thread);
	free(actor->thread.slot);
	actor_add(actor, actor->client);
	shmgc_gate_leave(world.gc);
}

static void client_add(struct client *client)
{
	*client = (struct client){};
	client->mutator.read_only = client >= &world.clients[WRITERS];
	client->mutator.handles = (struct shmgc_handles){
		.shared = zeroed(HANDLES * sizeof(u64)),
		.dirty = zeroed(HANDLES / SHMGC_HANDLE_CHUNK),
		.copy = zeroed(HANDLES * sizeof(u64)),
		.chunks = zeroed(HANDLES / SHMGC_HANDLE_CHUNK * sizeof(u32)),
		.count = HANDLES,
	};
	shmgc_mutator_init(&client->mutator);

	shmgc_gate_enter_nofail(world.gc);
	shmgc_mutator_add(world.gc, &client->mutator);
	for (int i = 0; i < THREADS; i++)
		actor_add(&client->actors[i], client);
	shmgc_gate_leave(world.gc);
}

static void client_remove(struct client *client)
{
	struct shmgc_handles *handles = &client->mutator.handles;

	shmgc_gate_enter_nofail(world.gc);
	shmgc_mutator_remove(world.gc, &client->mutator);
	shmgc_gate_leave(world.gc);

	for (int i = 0; i < THREADS; i++)
		free(client->actors[i].thread.slot);
	free(handles->shared);
	free(handles->dirty);
	free(handles->copy);
	free(handles->chunks);
}

/* The process is killed, and a new one attaches. */
void client_replace(struct client *client)
{
	for (int i = 0; i < THREADS; i++)
		client->actors[i].state = SHMGC_TASK_GONE;
	client_remove(client);
	client_add(client);
}

void anchor_release(struct anchor *anchor)
{
	shmgc_gate_enter_nofail(world.gc);
	if (anchor->held)
		shmgc_anchor_remove(world.gc, &anchor->anchor);
	anchor->held = false;
	shmgc_gate_leave(world.gc);
}

void heap_reset(void)
{
	for (int i = 0; i < CLIENTS; i++)
		client_remove(&world.clients[i]);
	shmgc_gc_reset(world.gc);
	expect(!world.gc->space.used && !shmgc_gc_damaged(world.gc));

	for (int i = 0; i < ANCHORS; i++) {
		world.anchors[i].id = 0;
		world.anchors[i].pinned_at = 0;
	}
	memset(world.root_ids, 0, sizeof(world.root_ids));
	world.tainted = false;
	model_clear();
	for (int i = 0; i < CLIENTS; i++)
		client_add(&world.clients[i]);
}

/* The heap starts at its ceiling, where runs for large objects are hardest to find. */
void heap_create(u64 span)
{
	struct shmgc_config config = { .max_size = span / 2, .patience_ms = 5 };
	struct shmgc_gc *gc = zeroed(sizeof(*gc));

	world = (struct world){ .gc = gc, .patient = true };
	gc->ops = &ops;
	gc->crew = machine_crew();
	gc->base = BASE;
	gc->span = span;
	summary = zeroed(span >> SHMGC_GROUP_SHIFT);
	expect(!shmgc_gc_defaults(&config) && !shmgc_gc_init(gc, &config, summary));
	gc->roots = zeroed(ROOTS * sizeof(*gc->roots));
	gc->nr_roots = ROOTS;

	for (enum type type = TYPE_PAIR; type < TYPE_END; type++)
		expect(shmgc_gc_add_layout(gc, model_layout(type)) == (int)type);
	model_clear();
	for (int i = 0; i < CLIENTS; i++)
		client_add(&world.clients[i]);
}

void heap_destroy(void)
{
	for (int i = 0; i < CLIENTS; i++)
		client_remove(&world.clients[i]);
	shmgc_gc_destroy(world.gc);
	expect(!outstanding_bytes);

	for (size_t i = 0; i < ARRAY_SIZE(card_pages); i++) {
		free(card_pages[i]);
		card_pages[i] = NULL;
	}
	free(summary);
	free(world.gc->roots);
	free(world.gc);
}
