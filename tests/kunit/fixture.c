// SPDX-License-Identifier: GPL-2.0
#include "fixture.h"

static void *alloc(void *owner, size_t size)
{
	return kvzalloc(size, GFP_KERNEL) ?: ERR_PTR(-ENOMEM);
}

static void release(void *owner, void *memory, size_t size)
{
	kvfree(memory);
}

static void no_tick(void *heap)
{
}

static const struct shmgc_gc_ops gc_ops = { .alloc = alloc,
					    .free = release,
					    .schedule_tick = no_tick };

static enum shmgc_task_state observe(void *client, void *task, u64 *switches)
{
	struct fake_thread *fake = task;

	*switches = fake->switches;
	return fake->state;
}

static bool revoke(void *client)
{
	struct fake_thread *fake = client;

	fake->revoked = !fake->refuses_revoking;
	return fake->revoked;
}

static void restore(void *client)
{
	struct fake_thread *fake = client;

	fake->revoked = false;
}

static u64 mapped(void *client)
{
	struct fake_thread *fake = client;

	return fake->mapped;
}

static void unmap(void *client, u64 address, u64 size)
{
	struct fake_thread *fake = client;

	fake->mapped = 0;
}

static const struct shmgc_mutator_ops mutator_ops = {
	.alloc = alloc,
	.free = release,
	.observe = observe,
	.revoke = revoke,
	.mapped = mapped,
	.unmap = unmap,
	.restore = restore,
};

static void add_thread(struct kunit *test, struct shmgc_gc *gc, struct fake_thread *fake, u64 id)
{
	struct shmgc_mutator *mutator = shmgc_mutator_create(gc, &mutator_ops, fake);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, mutator);
	KUNIT_ASSERT_EQ(test, shmgc_mutator_attach(mutator, id, 0), 0);
	fake->thread = shmgc_mutator_add_thread(mutator, &fake->slot, fake);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, fake->thread);
	fake->state = SHMGC_TASK_RUNNING;
}

void fixture_run(struct kunit *test, void (*play)(struct kunit *test, struct fixture *fixture))
{
	static const struct shmgc_tunables tunables = { .bytes_per_collector = SZ_8M };
	struct shmgc_config config = { .max_size = SZ_1M, .patience_ms = FIXTURE_PATIENCE_MS };
	struct fixture *fixture = kunit_kzalloc(test, sizeof(*fixture), GFP_KERNEL);
	struct shmgc_gc_params params = {
		.ops = &gc_ops,
		.pool = shmgc_pool_create(1, NULL),
		.tunables = &tunables,
		.span = shmgc_gc_span(config.max_size),
	};
	struct shmgc_mutator *mutator;
	unsigned int i;

	params.summary_view = kunit_kzalloc(test, params.span >> SHMGC_GROUP_SHIFT, GFP_KERNEL);
	KUNIT_ASSERT_TRUE(test, fixture && params.pool && params.summary_view);
	KUNIT_ASSERT_EQ(test, shmgc_gc_defaults(&config), 0);
	fixture->gc = shmgc_gc_create(&params, &config);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, fixture->gc);
	fixture->now = NSEC_PER_SEC;
	for (i = 0; i < FIXTURE_THREADS; i++)
		add_thread(test, fixture->gc, &fixture->threads[i], i + 1);

	mutex_lock(&fixture->gc->lock);
	play(test, fixture);
	if (!shmgc_safepoint_is_idle(fixture->gc))
		shmgc_safepoint_end_cycle(fixture->gc, 0, fixture->now);
	mutex_unlock(&fixture->gc->lock);

	for (i = 0; i < FIXTURE_THREADS; i++) {
		mutator = fixture->threads[i].thread->mutator;
		shmgc_mutator_detach(mutator, false);
		shmgc_mutator_destroy(mutator);
	}
	KUNIT_EXPECT_EQ(test, fixture->gc->reservations->regions, 0);
	KUNIT_EXPECT_EQ(test, fixture->gc->reservations->waiting, 0);
	shmgc_gc_destroy(fixture->gc);
	shmgc_pool_destroy(params.pool);
}

void fixture_use(struct fixture *fixture, long regions)
{
	fixture->gc->space->used += regions;
	fixture->gc->space->committed += regions;
}

void fake_enter(struct fake_thread *fake, enum shmgc_task_state state)
{
	fake->slot.state = (fake->slot.state | SHMGC_DEPTH_MASK) + 2;
	fake->state = state;
	fake->switches++;
}

bool fake_leave(struct fixture *fixture, struct fake_thread *fake)
{
	bool last;

	fake->slot.state &= ~SHMGC_DEPTH_MASK;
	fake->state = SHMGC_TASK_RUNNING;
	last = shmgc_safepoint_report(fake->thread, fixture->now);
	shmgc_reservation_left_section(fake->thread);
	return last;
}
