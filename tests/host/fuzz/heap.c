// SPDX-License-Identifier: MIT
/* The heap and its clients. Each piece is an allocation of its own, so that an overrun shows. */
#include <sanitizer/asan_interface.h>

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

static void *alloc_counted(void *owner, size_t size)
{
	if (should_fail())
		return ERR_PTR(-ENOMEM);
	outstanding_bytes += size;
	return zeroed(size);
}

static void free_counted(void *owner, void *memory, size_t size)
{
	outstanding_bytes -= size;
	free(memory);
}

static void *alloc_unfailing(void *owner, size_t size)
{
	outstanding_bytes += size;
	return zeroed(size);
}

static void *commit(void *heap, u64 address, size_t size)
{
	return alloc_counted(heap, size);
}

static void *narrow(void *heap, const struct shmgc_extent *part)
{
	return should_fail() ? ERR_PTR(-ENOMEM) : part->memory;
}

static void decommit(void *heap, const struct shmgc_extent *view, size_t keep)
{
	if (!keep)
		return free_counted(heap, view->memory, view->size);
	outstanding_bytes -= view->size - keep;
	ASAN_POISON_MEMORY_REGION(view->memory + keep, view->size - keep);
}

static u8 *card_page(void *heap, size_t index)
{
	u8 **page = &card_pages[index];

	if (should_fail())
		return ERR_PTR(-ENOMEM);
	expect(!*page);
	*page = zeroed(PAGE_SIZE);
	return *page;
}

static enum shmgc_task_state observe(void *client, void *task, u64 *switches)
{
	struct actor *actor = task;

	*switches = actor->switches;
	return actor->state;
}

/* A thread may run, and pick up a new pointer, just before its mappings go. */
static bool revoke(void *context)
{
	struct client *client = context;
	u8 how = take(1);
	struct actor *actor = &client->actors[how % THREADS];

	if (world.refusals) {
		world.refusals--;
		return false;
	}
	if (how >= 192 && actor->inside)
		writer_load(actor);
	client->unmapped = true;
	client->unmapped_to = world.gc->host.base;
	return true;
}

static u64 mapped(void *context)
{
	return world.gc->stats.cycles % 2 ? U64_MAX : 0;
}

/* The ranges of a client that has been revoked must leave out no region. */
static void unmap(void *context, u64 address, u64 size)
{
	struct client *client = context;

	if (!client->unmapped)
		return;
	for (; client->unmapped_to < address; client->unmapped_to += shmgc_region_size(world.gc))
		expect(!shmgc_region_at(world.gc, client->unmapped_to));
	client->unmapped_to = address + size;
}

static void restore(void *context)
{
	((struct client *)context)->unmapped = false;
}

/* The script ticks when it likes. */
static void ignore_request(void *heap)
{
}

static const struct shmgc_gc_ops ops = {
	.alloc = alloc_counted,
	.free = free_counted,
	.commit = commit,
	.narrow = narrow,
	.decommit = decommit,
	.card_page = card_page,
	.schedule_tick = ignore_request,
};

static const struct shmgc_mutator_ops mutator_ops = {
	.alloc = alloc_unfailing,
	.free = free_counted,
	.observe = observe,
	.revoke = revoke,
	.mapped = mapped,
	.unmap = unmap,
	.restore = restore,
};

/* Where a client's access to @address goes, or NULL if it would fault. */
u64 *heap_word(u64 address)
{
	struct shmgc_extent view;

	return shmgc_gc_memory_at(world.gc, address, &view) ?
		       view.memory + (address - view.address) / 8 * 8 :
		       NULL;
}

static void actor_add(struct actor *actor, struct client *client)
{
	*actor = (struct actor){ .client = client, .state = SHMGC_TASK_ASLEEP };
	actor->thread = shmgc_mutator_add_thread(client->mutator, zeroed(sizeof(struct shmgc_slot)),
						 actor);
	expect(!IS_ERR(actor->thread));
}

/* The thread ends wherever it is, and a new one starts. */
void actor_replace(struct actor *actor)
{
	struct shmgc_slot *slot = actor->thread->slot;

	actor->state = SHMGC_TASK_GONE;
	shmgc_mutator_remove_thread(actor->thread);
	free(slot);
	actor_add(actor, actor->client);
}

static void client_add(struct client *client)
{
	struct shmgc_handle_table table = {
		.entries = zeroed(HANDLES * sizeof(u64)),
		.dirty = zeroed(HANDLES / SHMGC_HANDLE_CHUNK),
		.count = HANDLES,
	};
	static u64 last_id;

	*client = (struct client){ .handles = table };
	client->mutator = shmgc_mutator_create(world.gc, &mutator_ops, client);
	expect(!shmgc_mutator_attach(client->mutator, ++last_id,
				     client < &world.clients[WRITERS] ? 0 :
									SHMGC_ATTACH_READ_ONLY));
	expect(!shmgc_handles_grow(client->mutator, &table));
	for (int i = 0; i < THREADS; i++)
		actor_add(&client->actors[i], client);
}

static void client_remove(struct client *client)
{
	shmgc_mutator_detach(client->mutator, false);
	for (int i = 0; i < THREADS; i++)
		free(client->actors[i].thread->slot);
	shmgc_handles_release(client->mutator);
	shmgc_mutator_destroy(client->mutator);
	free(client->handles.entries);
	free(client->handles.dirty);
}

/* The process is killed, and a new one attaches. */
void client_replace(struct client *client)
{
	for (int i = 0; i < THREADS; i++)
		client->actors[i].state = SHMGC_TASK_GONE;
	client_remove(client);
	client_add(client);
}

/* The writer @child is killed, and a fork of @parent takes its place. */
void client_fork(struct client *child, const struct client *parent)
{
	bool was_patient = world.patient;

	if (child == parent)
		return;
	client_replace(child);
	world.patient = true;
	expect(!shmgc_handles_clone(child->mutator, parent->mutator));
	memcpy(child->handle_ids, parent->handle_ids, sizeof(child->handle_ids));
	world.patient = was_patient;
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
	expect(!world.gc->space->used && !shmgc_gc_damaged(world.gc));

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
void heap_create(u64 span, u32 pause_goal_us)
{
	struct shmgc_config config = { .max_size = span / 2,
				       .patience_ms = 5,
				       .pause_goal_us = pause_goal_us };
	struct shmgc_gc_params params = { .ops = &ops, .base = BASE, .span = span };

	world = (struct world){ .roots = zeroed(ROOTS * sizeof(*world.roots)), .patient = true };
	summary = zeroed(span >> SHMGC_GROUP_SHIFT);
	params.summary_view = summary;
	machine_offer(&params);
	expect(!shmgc_gc_defaults(&config));
	world.gc = shmgc_gc_create(&params, &config);
	expect(!IS_ERR(world.gc));
	shmgc_gate_enter_nofail(world.gc);
	shmgc_gc_set_roots(world.gc, world.roots, ROOTS);
	shmgc_gate_leave(world.gc);

	for (enum type type = TYPE_PAIR; type < TYPE_END; type++)
		expect(model_add_layout(type) == (int)type);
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
	free(world.roots);
}
