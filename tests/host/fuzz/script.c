// SPDX-License-Identifier: MIT
/* Reading an input as a script, and libFuzzer's entry point. */
#include "fuzz.h"

/* Keeps one input from taking seconds. */
#define CYCLES_MAX 60

static const u8 *input, *input_end;
static bool writers_may_be_hostile;

u64 take(unsigned int bytes)
{
	u64 value = 0;

	while (bytes--)
		value = value << 8 | (input < input_end ? *input++ : 0);
	return value;
}

static void set_state(struct actor *actor)
{
	static const enum shmgc_task_state states[] = { SHMGC_TASK_ASLEEP, SHMGC_TASK_ASLEEP,
							SHMGC_TASK_READY, SHMGC_TASK_RUNNING,
							SHMGC_TASK_BLOCKED };

	if (actor->state != SHMGC_TASK_GONE)
		actor->state = states[take(1) % ARRAY_SIZE(states)];
}

static void leave_all(struct actor *unused)
{
	for (int i = 0; i < WRITERS * THREADS; i++)
		actor_leave(actor_number(i));
}

/* Asks for a cycle. Later steps run it, unless the script chooses to wait. */
static void collect(struct actor *actor)
{
	u8 how = take(1);
	u32 flags = how & (SHMGC_COLLECT_YOUNG | SHMGC_COLLECT_VERIFY | SHMGC_COLLECT_SHUFFLE);
	bool was_patient = world.patient;
	u64 cookie = 0;

	if (how & BIT(3))
		leave_all(actor);
	/* Most traces should get to their end, which a full cycle would keep them from. */
	if (world.gc->host.tunables->trace_always && how < 224) {
		flags = how < 176 ? flags | SHMGC_COLLECT_YOUNG : 0;
		how %= 128;
	}
	/* As a large allocation does when it finds no run, which scripts seldom bring about. */
	if (how >= 192 && !world.gc->gate->closed)
		world.gc->safepoint->requests |= SHMGC_CYCLE_REMAP;
	world.patient = how & BIT(4);
	shmgc_gc_collect(world.gc, flags, &cookie);
	world.patient = was_patient;
}

static void step_one(struct actor *actor)
{
	u8 how = take(1);

	machine_step(how, 1 + how / 32);
}

static void step_all(struct actor *actor)
{
	for (int turns = take(1) % 64; turns >= 0; turns--) {
		machine_step(turns, 1);
		machine_pass_time(100 * NSEC_PER_USEC);
	}
}

/* Strikes again and again in the course of a cycle. */
static void ambush(struct actor *actor)
{
	unsigned int wait = take(1) % 32, strikes = take(1) % 8;

	collect(actor);
	for (unsigned int turn = 0; turn < wait + strikes; turn++) {
		for (int i = 0; i < COLLECTORS; i++)
			machine_step(i, 1);
		if (turn >= wait)
			(actor->client->mutator->read_only ? hostile_control : hostile_data)(actor);
	}
}

/* One thread stops in a section, and another allocates and collects around it several times. */
static void overtake(struct actor *stopped)
{
	struct actor *other = actor_number(take(1) % (WRITERS * THREADS));
	bool was_patient = world.patient;

	leave_all(NULL);
	writer_store(stopped);
	if (stopped->state != SHMGC_TASK_GONE)
		stopped->state = SHMGC_TASK_ASLEEP;
	world.patient = true;
	for (int rounds = 1 + take(1) % 3; rounds && other != stopped; rounds--) {
		u32 flags = take(1) & (SHMGC_COLLECT_YOUNG | SHMGC_COLLECT_SHUFFLE);
		u64 cookie = 0;

		if (world.gc->host.tunables->trace_always && flags)
			flags |= SHMGC_COLLECT_YOUNG;
		for (int i = 0; i < 6; i++)
			writer_allocate(other);
		actor_leave(other);
		shmgc_gc_collect(world.gc, flags, &cookie);
	}
	world.patient = was_patient;
}

static void set_limits(void)
{
	struct shmgc_config config = world.gc->config;

	config.max_size = take(1) * SZ_16K;
	config.min_size = take(1) * SZ_4K;
	config.stall_size = take(1) * SZ_16K;
	config.policy = take(1) % 4 ? 0 : SHMGC_POLICY_NO_YOUNG;
	shmgc_gc_configure(world.gc, &config);
}

/* Things that happen to a heap now and then. */
static void disturb(struct actor *actor)
{
	u8 how = take(1), detail = how / 16;

	switch (how % 16) {
	case 0:
		actor->state = SHMGC_TASK_GONE;
		break;
	case 1:
	case 2:
		actor_replace(actor);
		break;
	case 3:
	case 4:
		client_replace(detail % 2 ? actor->client : &world.clients[WRITERS]);
		break;
	case 5:
		if (world.tainted || !detail)
			heap_reset();
		break;
	case 6:
		set_limits();
		break;
	case 7:
		world.failure_in = detail;
		break;
	case 8:
		world.refusals = detail / 4;
		break;
	case 9:
		world.patient = detail % 2;
		break;
	case 10:
		machine_toggle(detail);
		break;
	case 11:
		anchor_release(&world.anchors[detail % ANCHORS]);
		break;
	case 12:
		machine_settle();
		break;
	case 13:
		client_fork(&world.clients[detail % WRITERS], actor->client);
		break;
	default:
		machine_pass_time(NSEC_PER_SEC);
		shmgc_gc_tick(world.gc);
	}
}

enum cast {
	WRITER,
	READER,
	ANYONE,
	HOSTILE_WRITER,
};

/* An action is as likely as it is frequent here. */
static const struct action {
	void (*run)(struct actor *actor);
	enum cast cast;
} actions[] = {
	{ writer_allocate, WRITER },
	{ writer_allocate, WRITER },
	{ writer_allocate, WRITER },
	{ writer_allocate, WRITER },
	{ writer_weaken, WRITER },
	{ writer_weaken, WRITER },
	{ writer_grow, WRITER },
	{ writer_load, WRITER },
	{ writer_load, WRITER },
	{ writer_load, WRITER },
	{ writer_store, WRITER },
	{ writer_store, WRITER },
	{ writer_drop, WRITER },
	{ writer_reserve, WRITER },
	{ actor_leave, WRITER },
	{ leave_all, WRITER },
	{ hold_anchor, ANYONE },
	{ set_state, ANYONE },
	{ collect, ANYONE },
	{ collect, ANYONE },
	{ step_one, ANYONE },
	{ step_all, ANYONE },
	{ step_all, ANYONE },
	{ disturb, WRITER },
	{ hostile_control, READER },
	{ hostile_control, READER },
	{ hostile_call, READER },
	{ hostile_control, HOSTILE_WRITER },
	{ hostile_call, HOSTILE_WRITER },
	{ hostile_data, HOSTILE_WRITER },
	{ hostile_data, HOSTILE_WRITER },
	{ overtake, WRITER },
	{ ambush, READER },
	{ ambush, HOSTILE_WRITER },
};

static void act(void)
{
	const struct action *action = &actions[take(1) % ARRAY_SIZE(actions)];
	unsigned int who = take(1);

	world.cpu = who / 64;
	if (action->cast == READER)
		action->run(actor_number(WRITERS * THREADS + who % THREADS));
	else if (action->cast == ANYONE)
		action->run(actor_number(who % (CLIENTS * THREADS)));
	else if (action->cast == WRITER || writers_may_be_hostile)
		action->run(actor_number(who % (WRITERS * THREADS)));
}

static void collect_verified(void)
{
	u64 cookie = 0;
	int err = shmgc_gc_collect(world.gc, SHMGC_COLLECT_VERIFY, &cookie);

	expect(!err || (world.tainted && err == -EUCLEAN));
	model_check();
}

/* Whatever went before, the heap can be collected once no thread is in the way, and emptied. */
static void finish(void)
{
	struct shmgc_space *space = world.gc->space;

	world.patient = true;
	world.refusals = 0;
	machine_settle();
	model_check();
	for (int i = 0; i < CLIENTS * THREADS; i++)
		actor_replace(actor_number(i));
	collect_verified();

	for (int i = 0; i < CLIENTS; i++)
		client_replace(&world.clients[i]);
	for (int i = 0; i < ANCHORS; i++)
		anchor_release(&world.anchors[i]);
	memset(world.roots, 0, ROOTS * sizeof(*world.roots));
	memset(world.root_ids, 0, sizeof(world.root_ids));
	collect_verified();
	expect(shmgc_gc_damaged(world.gc) ||
	       (!space->used && !space->live_words && !space->slack_words));
	expect(shmgc_gc_damaged(world.gc) || !world.gc->holes->words);
	expect(!world.gc->reservations->regions && !world.gc->reservations->waiting);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	u64 checked = 0;
	u8 setup;

	input = data;
	input_end = data + size;
	setup = take(1);
	machine_start(1 + setup % COLLECTORS, setup & BIT(2) ? 16 : 1,
		      (struct shmgc_tunables){ .bytes_per_collector = setup & BIT(3) ? SZ_256K : 1,
					       .trace_always = setup & BIT(6),
					       .verify = setup >= 224 });
	/* The short goals make cycles tenure, and closings miss. */
	heap_create(setup & BIT(4) ? SZ_4M : SZ_2M, 1 << take(1) % 12);
	writers_may_be_hostile = setup & BIT(5);
	world.vice = take(1) % (VICES + 3);

	while (input < input_end && checked < CYCLES_MAX) {
		act();
		if (world.tainted && shmgc_gc_damaged(world.gc) && take(1) < 64)
			heap_reset();
		if (!world.gc->gate->closed &&
		    world.gc->stats.cycles + world.gc->stats.traces != checked) {
			checked = world.gc->stats.cycles + world.gc->stats.traces;
			model_check();
		}
	}
	finish();
	heap_destroy();
	machine_stop();
	return 0;
}
