// SPDX-License-Identifier: GPL-2.0
#include "gc/heap/gate.h"
#include "gc/heap/holes.h"
#include "gc/heap/space.h"
#include "gc/mutator/mutator.h"
#include "gc/mutator/pace.h"
#include "gc/sched/collector.h"
#include "gc/util/trace.h"

#define FIRST_BUFFER_WORDS (SZ_16K / SHMGC_WORD_SIZE)

#define NURSERY_MIN SZ_256K
#define NURSERY_FIRST SZ_1M

/* It may shrink this far to keep the dirty cards few, since a cycle that tenures fills no holes. */
#define NURSERY_MIN_FOR_CARDS SZ_64K

/*
 * The nursery stays within what a large cache holds, for each thread that
 * allocates and each millisecond of the pause goal.
 */
#define NURSERY_PER_MS SZ_4M
#define NURSERY_THREADS 8

/* Each thread that a pause puts to sleep costs a turn on a CPU, and should get this much done. */
#define NURSERY_PER_SLEEPER SZ_128K

/*
 * With less to scan than this, a young pause is overhead that a smaller nursery would
 * not cut. A larger one would not spare any survivors either, so it is kept small
 * enough for the TLB.
 */
#define WORK_NEGLIGIBLE SZ_32K
#define NEGLIGIBLE_DIVISOR 4

/* Old data may double, plus this much, before a major collection. */
#define MAJOR_SLACK SZ_16M

/* About as much old data as a full cycle gets through in a microsecond. */
#define FULL_BYTES_PER_US SZ_2K

/* While a trace is behind, a thread gets one buffer in this time, and they shrink to a 64th. */
#define DELAY_NS NSEC_PER_MSEC
#define PRESSURE_MAX 7L

/*
 * A writer that is held back waits for 2^shift times as long as it has run. The shift grows with
 * each closing that misses. A section counts for a short time at most, and a thread that has had
 * them for less than 1/HOLD_DUTY_DIVISOR of the time waits no longer than DELAY_NS.
 */
#define HOLD_SHIFT_MIN 5U
#define HOLD_SHIFT_MAX 12U
#define HOLD_NS_PER_SECTION 128
#define HOLD_DUTY_DIVISOR 256

/* A trace that is behind is given up only if this many cycles in a row have had stragglers. */
#define FROZEN_STREAK 4

#define CPUS_PER_TRACER 4

/* An idle heap spends at most one part in this many on major collections. */
#define IDLE_RATIO 200

/* For an empty heap: a new one, or one that has been reset. */
void shmgc_pace_init(struct shmgc_gc *gc)
{
	struct shmgc_pace *pace = gc->pace;

	pace->nursery = NURSERY_FIRST;
	pace->allocated = 0;
	pace->young_work = 0;
	pace->after_major = (struct shmgc_fill){};
	pace->after_cycle = (struct shmgc_fill){};
	pace->is_fragmented = false;
	pace->idle_not_before = 0;
}

void shmgc_pace_schedule_tick(struct shmgc_gc *gc)
{
	if (!gc->pace->ticks_stopped)
		gc->host.ops->schedule_tick(gc->host.heap);
}

/* Afterwards the host's schedule_tick is not called again, although a cycle may still run. */
void shmgc_gc_stop_ticks(struct shmgc_gc *gc)
{
	mutex_lock(&gc->lock);
	gc->pace->ticks_stopped = true;
	mutex_unlock(&gc->lock);
}

/* Counts the thread once between two cycles. */
static void count_allocator(struct shmgc_mutator_thread *thread)
{
	struct shmgc_gc *gc = thread->mutator->gc;

	if (thread->buffers.cycle == gc->stats.cycles + 1)
		return;
	thread->buffers.cycle = gc->stats.cycles + 1;
	thread->buffers.words /= 4;
	gc->pace->allocators++;
}

/* The regions that pacing counts on. An allowance counts while its regions are frozen. */
static long capacity(const struct shmgc_gc *gc)
{
	return (gc->space->horizon ? shmgc_space_limit(gc) : gc->space->max) - gc->space->emergency;
}

/* They would not help a trace that stragglers keep from closing. */
static bool delays_help(const struct shmgc_gc *gc)
{
	return gc->pace->is_racing && gc->space->horizon <= gc->pace->race_horizon;
}

/*
 * How far promotion has outrun the trace: 0 until it has used a quarter of the room that
 * there was, and PRESSURE_MAX from three quarters on.
 */
static unsigned int pressure(const struct shmgc_gc *gc)
{
	const struct shmgc_pace *pace = gc->pace;
	long room = max(capacity(gc) - pace->before_marking, 1L);
	long excess = pace->after_cycle.occupied - pace->before_marking - room / 4;

	if (pace->is_deferred)
		return PRESSURE_MAX;
	if (!delays_help(gc) || excess <= 0)
		return 0;
	return min(1 + excess * 2 * (PRESSURE_MAX - 1) / room, PRESSURE_MAX);
}

/* Buffers double while a thread keeps asking, but all threads together stay inside the nursery. */
u32 shmgc_pace_buffer_words(struct shmgc_mutator_thread *thread)
{
	struct shmgc_gc *gc = thread->mutator->gc;
	u32 most = gc->region_words >> (max(pressure(gc), 1U) - 1), threads;

	count_allocator(thread);
	threads = max(gc->pace->allocators, gc->pace->were_allocators);
	thread->buffers.words = clamp_t(u32, 2 * thread->buffers.words, FIRST_BUFFER_WORDS,
					gc->region_words);
	return min_t(u64, min(thread->buffers.words, most),
		     gc->pace->trigger / SHMGC_WORD_SIZE / (2 * threads));
}

/*
 * A busy thread's share of the whole regions that can be lent before a cycle falls due. After
 * that it stops at the end of its section, so what it gets only has to last until then.
 */
long shmgc_pace_spare_regions(const struct shmgc_mutator_thread *thread)
{
	const struct shmgc_gc *gc = thread->mutator->gc;
	const struct shmgc_pace *pace = gc->pace;
	u64 bytes = shmgc_pace_due(gc) ? pace->allocated - pace->trigger :
					 pace->trigger - pace->allocated - 1;

	if (thread->buffers.words < gc->region_words / 2 || pressure(gc))
		return 0;
	return (bytes >> gc->region_shift) / max3(pace->allocators, pace->were_allocators, 1U);
}

/* The thread has been handed @bytes. */
void shmgc_pace_count_bytes(struct shmgc_mutator_thread *thread, u64 bytes)
{
	struct shmgc_gc *gc = thread->mutator->gc;

	count_allocator(thread);
	gc->pace->allocated += bytes;
	gc->stats.allocated_bytes += bytes;
	shmgc_pace_schedule_tick(gc);

	thread->buffers.not_before = pressure(gc) ? ktime_get_ns() + DELAY_NS : 0;
	/* No cycle can start before this thread leaves, so the others are not stopped yet. */
	if ((shmgc_pace_due(gc) || thread->buffers.not_before) && !thread->must_sync)
		shmgc_thread_set_must_sync(thread, true);
}

static unsigned int pause_bucket(u64 ns)
{
	u64 us = ns / NSEC_PER_USEC;
	unsigned int octave;

	if (us < 4)
		return us;
	octave = fls64(us) - 3;
	return min_t(u64, 4 * octave + (us >> octave), SHMGC_PAUSE_BUCKETS - 1);
}

void shmgc_pace_record_pause(struct shmgc_gc *gc, unsigned int kind, u64 ns)
{
	gc->pace->pauses[kind][pause_bucket(ns)]++;
	gc->stats.pause_total_ns += ns;
	gc->stats.pause_max_ns = max(gc->stats.pause_max_ns, ns);
	gc->stats.pause_last_ns = ns;
	trace_shmgc_pause(gc->host.id, kind, ns);
}

/* An attempt has held up @threads, some of which may have been counted twice. */
void shmgc_pace_record_crowd(struct shmgc_gc *gc, u64 threads)
{
	gc->pace->crowd = min(max_t(u64, threads, gc->pace->crowd * 7 / 8), gc->stats.threads);
}

void shmgc_pace_rest_until(struct shmgc_gc *gc, u64 time)
{
	gc->pace->rest_until = time;
}

void shmgc_pace_defer_cycle(struct shmgc_gc *gc, bool deferred)
{
	gc->pace->is_deferred = deferred;
}

/* How far the heap may grow from @base before a major collection. */
static long threshold(const struct shmgc_gc *gc, long base)
{
	long growth = max(base + shmgc_bytes_to_regions(gc, MAJOR_SLACK),
			  gc->space->min / 2 - base);

	return base + min(growth, (capacity(gc) - base) / 2);
}

/* Between cycles it leaves out @young bytes, which have been allocated since the last one. */
static struct shmgc_fill fill_of(const struct shmgc_gc *gc, u64 young)
{
	long used = max_t(long, shmgc_space_used(gc) - (young >> gc->region_shift), 0);
	long holes = gc->holes->words * SHMGC_WORD_SIZE >> gc->region_shift;

	return (struct shmgc_fill){ used, max(used - holes, 0L) };
}

/* Leaves half of the room for the sections that are open when the cycle falls due. */
void shmgc_pace_set_trigger(struct shmgc_gc *gc)
{
	struct shmgc_pace *pace = gc->pace;
	long room = max(capacity(gc) - pace->after_cycle.used, 1L);
	long growth = threshold(gc, pace->after_major.used) - pace->after_cycle.used;
	u64 wanted = pace->nursery;

	if (pace->crowd > NURSERY_THREADS)
		wanted = max(wanted, (u64)(pace->crowd - NURSERY_THREADS) * NURSERY_PER_SLEEPER);
	if (gc->config.policy & SHMGC_POLICY_NO_YOUNG)
		wanted = shmgc_regions_to_bytes(gc, max(growth, 1L));
	pace->trigger = min(wanted, shmgc_regions_to_bytes(gc, room) / 2);
}

bool shmgc_pace_wants_major(const struct shmgc_gc *gc)
{
	const struct shmgc_pace *pace = gc->pace;
	long limit = threshold(gc, pace->after_major.occupied);

	if ((gc->config.policy & SHMGC_POLICY_NO_YOUNG) || pace->after_cycle.occupied >= limit)
		return true;
	/* It has more holes than promotion is going to fill, or they are too small for that. */
	return (pace->is_fragmented && pace->after_cycle.used > limit + limit / 4) ||
	       pace->after_cycle.used > threshold(gc, pace->after_major.used);
}

/* A full cycle is cheaper and leaves no holes, so it is used while it fits in a short pause. */
bool shmgc_pace_prefers_trace(const struct shmgc_gc *gc)
{
	if (gc->config.policy & SHMGC_POLICY_NO_YOUNG)
		return false;
	return READ_ONCE(gc->host.tunables->trace_always) ||
	       gc->space->live_words * SHMGC_WORD_SIZE >
		       (u64)gc->config.pause_goal_us * FULL_BYTES_PER_US;
}

/* Scattering survivors costs locality, so holes are left alone while the heap may grow. */
bool shmgc_pace_wants_holes(const struct shmgc_gc *gc)
{
	return READ_ONCE(gc->host.tunables->trace_always) ||
	       gc->pace->after_cycle.used >= threshold(gc, gc->pace->after_major.occupied);
}

void shmgc_pace_before_trace(struct shmgc_gc *gc)
{
	gc->pace->before_trace = fill_of(gc, gc->pace->allocated);
	gc->pace->cycles_before_trace = gc->stats.cycles;
	gc->pace->allocated_at_major = gc->stats.allocated_bytes;
	gc->pace->has_garbage = false;
}

void shmgc_pace_begin_race(struct shmgc_gc *gc)
{
	gc->pace->before_marking = fill_of(gc, gc->pace->allocated).occupied;
	gc->pace->is_racing = true;
	gc->pace->race_horizon = 0;
}

void shmgc_pace_race_around(struct shmgc_gc *gc, u64 horizon)
{
	gc->pace->race_horizon = horizon;
}

/* For how long a thread that has had @sections since it was last held back has been writing. */
static u64 time_run(const struct shmgc_buffer_pace *pace, u64 sections, u64 now)
{
	u64 in_sections = min_t(u64, sections, U32_MAX) * HOLD_NS_PER_SECTION;
	u64 elapsed = now - pace->held_until;

	if (!pace->held_until || in_sections < elapsed / HOLD_DUTY_DIVISOR)
		return 0;
	return min(elapsed, in_sections);
}

static void hold_back(struct shmgc_mutator_thread *thread, unsigned int shift, u64 now)
{
	struct shmgc_buffer_pace *pace = &thread->buffers;
	s64 sections = shmgc_slot_sequence(thread->slot) - pace->held_in;
	u64 hold;

	if (now >= pace->held_until) {
		if (sections <= 0)
			return;
		hold = min(time_run(pace, sections, now) << shift,
			   shmgc_gc_patience(thread->mutator->gc));
		pace->held_until = now + max_t(u64, hold, DELAY_NS);
		pace->held_in += sections;
	}
	shmgc_thread_set_must_sync(thread, true);
}

/*
 * The trace is not catching up with the dirty cards, and nothing says who dirties them. So each
 * writer that has had a section since it was last held back is delayed at its next one. One that
 * has run for long, because the tracer had no CPU, makes up for that.
 */
void shmgc_pace_hold_writers(struct shmgc_gc *gc, unsigned int misses, u64 now)
{
	struct shmgc_mutator_thread *thread;

	if (!delays_help(gc))
		return;
	shmgc_for_each_thread(gc, thread) {
		if (!thread->mutator->read_only && !thread->must_sync)
			hold_back(thread, min(HOLD_SHIFT_MIN + misses, HOLD_SHIFT_MAX), now);
	}
}

void shmgc_pace_release_writers(struct shmgc_gc *gc)
{
	struct shmgc_mutator_thread *thread;

	shmgc_for_each_thread(gc, thread)
		thread->buffers.held_until = 0;
}

/* How long the thread should sleep before it asks again, or 0 if it may enter a section. */
u64 shmgc_pace_delay(const struct shmgc_mutator_thread *thread)
{
	u64 until = thread->buffers.not_before, now = ktime_get_ns();

	if (delays_help(thread->mutator->gc))
		until = max(until, thread->buffers.held_until);
	return until > now ? min_t(u64, until - now, DELAY_NS) : 0;
}

/* The thread is being turned away. Its next try to enter raises its sequence, but is no section. */
void shmgc_pace_note_refusal(struct shmgc_mutator_thread *thread)
{
	thread->buffers.held_in = shmgc_slot_sequence(thread->slot) + 1;
}

/* After a sweep the next major collection is reckoned from here, though evacuation goes on. */
void shmgc_pace_end_race(struct shmgc_gc *gc, bool has_swept)
{
	struct shmgc_pace *pace = gc->pace;

	pace->is_racing = false;
	if (!has_swept)
		return;
	pace->after_major = fill_of(gc, pace->allocated);
	pace->after_cycle = pace->after_major;
	pace->is_fragmented = false;
}

/* Whether stragglers have kept a trace open until the next one would be due. */
bool shmgc_pace_trace_is_overdue(const struct shmgc_gc *gc)
{
	const struct shmgc_pace *pace = gc->pace;

	return pace->is_racing && pace->frozen_streak >= FROZEN_STREAK &&
	       pace->after_cycle.occupied >= threshold(gc, pace->before_marking);
}

/* The trace has swept and evacuated, and has taken @duration of a CPU's time. */
void shmgc_pace_after_trace(struct shmgc_gc *gc, u64 duration)
{
	struct shmgc_fill fill = fill_of(gc, gc->pace->allocated), before = gc->pace->before_trace;
	struct shmgc_pace *pace = gc->pace;
	bool has_gained = fill.occupied < before.occupied - before.occupied / 8 ||
			  fill.used < before.used - before.used / 16;

	pace->is_fragmented = has_gained && fill.used > fill.occupied + fill.occupied / 4 + 1;
	pace->after_major.used = min(pace->after_major.used, fill.used);
	pace->after_major.occupied = min(pace->after_major.occupied, fill.occupied);
	pace->after_cycle = fill;
	pace->collected_through = pace->cycles_before_trace;
	pace->idle_not_before = pace->is_fragmented ? 0 : ktime_get_ns() + IDLE_RATIO * duration;
	shmgc_pace_set_trigger(gc);
	shmgc_pace_schedule_tick(gc);
}

/* At least one. It also does without the lock, if the caller has grow_lock. */
unsigned int shmgc_pace_tracers(const struct shmgc_gc *gc)
{
	const struct shmgc_tunables *tunables = gc->host.tunables;
	unsigned int cpus = shmgc_pool_width(gc->host.pool);

	return min_t(u64,
		     READ_ONCE(tunables->trace_always) ? cpus : DIV_ROUND_UP(cpus, CPUS_PER_TRACER),
		     1 + shmgc_regions_to_bytes(gc, gc->space->committed) /
				     READ_ONCE(tunables->bytes_per_collector));
}

unsigned int shmgc_pace_workers(const struct shmgc_gc *gc, bool full)
{
	u64 work = full ? shmgc_regions_to_bytes(gc, shmgc_space_used(gc)) :
			  4 * gc->pace->young_work;

	return min_t(u64, 1 + work / READ_ONCE(gc->host.tunables->bytes_per_collector),
		     SHMGC_WORKERS_MAX);
}

/* Aims at a third of the goal: the goal is for the slowest pauses, not for the usual ones. */
static void size_nursery(struct shmgc_gc *gc, u64 work, u64 cards, u64 duration)
{
	struct shmgc_pace *pace = gc->pace;
	u64 aim = (u64)gc->config.pause_goal_us * NSEC_PER_USEC / 3;
	u64 most = (u64)gc->config.pause_goal_us * NURSERY_PER_MS / USEC_PER_MSEC *
		   clamp_t(unsigned int, pace->allocators, 1, NURSERY_THREADS);
	u64 fits = most / NEGLIGIBLE_DIVISOR, least = NURSERY_MIN;

	if (work > WORK_NEGLIGIBLE)
		fits = pace->allocated / SZ_4K * aim / (duration ?: 1) * SZ_4K;
	else if (pace->allocated < pace->nursery / 2)
		return;

	/* A cycle that came early says little about a whole nursery, so changes are gradual. */
	fits = clamp(fits, pace->nursery / 2, pace->nursery + pace->nursery / 4);
	if (cards && shmgc_pace_prefers_trace(gc) && shmgc_pace_wants_holes(gc))
		least = clamp_t(u64, pace->allocated * gc->config.pause_goal_us / cards,
				NURSERY_MIN_FOR_CARDS, NURSERY_MIN);
	pace->nursery = max(min(fits, most), least);
}

/* A young cycle has scanned @work bytes and found @cards dirty, in a time of @duration. */
void shmgc_pace_measure_young(struct shmgc_gc *gc, u64 work, u64 cards, u64 duration)
{
	size_nursery(gc, work, cards, duration);
	gc->pace->young_work = work;
}

void shmgc_pace_measure_full(struct shmgc_gc *gc, u64 duration)
{
	struct shmgc_pace *pace = gc->pace;

	pace->after_major = fill_of(gc, 0);
	pace->collected_through = gc->stats.cycles;
	pace->allocated_at_major = gc->stats.allocated_bytes;
	pace->is_fragmented = false;
	pace->has_garbage = false;
	pace->idle_not_before = ktime_get_ns() + IDLE_RATIO * duration;
}

void shmgc_pace_after_cycle(struct shmgc_gc *gc)
{
	struct shmgc_pace *pace = gc->pace;

	pace->after_cycle = fill_of(gc, 0);
	pace->frozen_streak = gc->space->horizon ? pace->frozen_streak + 1 : 0;
	pace->were_allocators = pace->allocators;
	pace->allocators = 0;
	pace->allocated = 0;
	shmgc_pace_set_trigger(gc);
	shmgc_pace_schedule_tick(gc);
}

/* Lets the heap, which has @room regions left, grow for a while before the next attempt. */
void shmgc_pace_after_failure(struct shmgc_gc *gc, unsigned int failures, long room)
{
	u64 step = gc->pace->nursery << min(failures - 1, 4U);

	step = min(step, shmgc_regions_to_bytes(gc, max(room, 1L)) / 2);
	gc->pace->trigger = gc->pace->allocated + step / 2;
}

/* Old objects may have become garbage without any allocation to show for it. */
void shmgc_gc_note_garbage(struct shmgc_gc *gc)
{
	shmgc_assert_locked(gc);

	gc->pace->has_garbage = true;
	shmgc_pace_schedule_tick(gc);
}

/* Whether an idle heap would gain from a major collection. */
bool shmgc_pace_expects_garbage(const struct shmgc_gc *gc)
{
	long base = gc->pace->after_major.occupied;

	if (!shmgc_space_used(gc) || shmgc_gc_damaged(gc))
		return false;
	/* Any writer may have dropped much of a large heap, and nothing but a trace can tell. */
	if (shmgc_pace_prefers_trace(gc) &&
	    gc->stats.allocated_bytes != gc->pace->allocated_at_major)
		return true;
	return gc->pace->has_garbage || gc->pace->is_fragmented ||
	       fill_of(gc, 0).occupied > base + base / 4 + 1 ||
	       (gc->space->horizon && list_empty(&gc->mutators->stragglers));
}

/* Returns true if the heap has been idle since the last tick, and is due a major collection. */
bool shmgc_pace_tick(struct shmgc_gc *gc)
{
	struct shmgc_pace *pace = gc->pace;
	bool idle = pace->allocated_at_tick == gc->stats.allocated_bytes;

	pace->allocated_at_tick = gc->stats.allocated_bytes;
	return idle && shmgc_pace_expects_garbage(gc) && ktime_get_ns() >= pace->idle_not_before;
}
