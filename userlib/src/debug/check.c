// SPDX-License-Identifier: MIT
/*
 * The checking mode, which SHMGC_DEBUG switches on.
 *
 * The kernel keeps poll set, so the inline enter and leave come here, and hook
 * brings every reference store here.
 *
 * The kernel unmaps the objects at each leave, and refuses faults from outside a
 * section. It also copies each page at its first fault. When the last thread of
 * the process leaves, it tells which words have changed since, and a reference
 * among them that the barrier never saw is reported. So is a word outside the
 * payloads, and an object's address in a member that its type leaves out. On
 * shmgcd, guard.c stands in for the faults.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/tools.h"
#include "core/heap.h"
#include "core/heaps.h"
#include "core/lock.h"
#include "debug/check.h"
#include "debug/fresh.h"
#include "debug/guard.h"
#include "debug/misuse.h"
#include "runtime/checker.h"
#include "runtime/thread.h"
#include "sys.h"

/*
 * The log has a bit for each slot, by its address modulo this number. Two slots that share a bit
 * can hide a misuse, but never cause a false report.
 */
#define LOG_BITS (1U << 18)
#define CHANGES_PER_CALL 64

struct check_state {
	bool stress;
	unsigned int stress_cycles;

	pthread_mutex_t lock; /* keeps threads from entering while changes are checked */
	unsigned int sections;
	struct shmgc__guard *guard; /* NULL on the module */
	uint64_t log[LOG_BITS / 64]; /* the slots that went through the barrier */
	struct shmgc__fresh fresh[SHMGC__SLOTS_MAX];
};

static pthread_once_t process_once = PTHREAD_ONCE_INIT;
static struct sigaction previous_handler;
/* Bounds of all the heaps that were ever checked. */
static uint64_t lowest = UINT64_MAX, highest;

static void close_heap(shmgc_heap *heap, void *opaque)
{
	struct check_state *state = opaque;

	if (shmgc_in_section(heap))
		shmgc__misuse("section left open: heap %lu is closed before shmgc_leave()",
			      heap->id);
	if (state->guard)
		shmgc__guard_destroy(state->guard);
	for (size_t i = 0; i < SHMGC__SLOTS_MAX; i++)
		shmgc__fresh_free(&state->fresh[i]);
}

static void start_child(shmgc_heap *heap, void *opaque)
{
	struct check_state *state = opaque;

	(void)heap;
	pthread_mutex_init(&state->lock, NULL);
	state->sections = 0;
	if (state->guard)
		shmgc__guard_apply(state->guard, false);
}

static const struct shmgc__part check_part = {
	.id = SHMGC__PART_CHECK,
	.size = sizeof(struct check_state),
	.close = close_heap,
	.forked = start_child,
};

static struct check_state *state_of(const shmgc_heap *heap)
{
	return heap->part_states[SHMGC__PART_CHECK];
}

static struct shmgc__fresh *fresh_of(const shmgc_thread *t)
{
	return &state_of(shmgc__heap_of(t))->fresh[t->index % SHMGC__SLOTS_MAX];
}

static bool contains(const shmgc_heap *heap, uint64_t address)
{
	return address - heap->base < heap->span;
}

/* Only a pointer into a heap leads here, so the library's own locks are not held. */
static void explain_fault(uint64_t address)
{
	char text[SHMGC__PLACE_SIZE];
	shmgc_heap *heap;
	shmgc_thread *t;

	shmgc__lock_heaps();
	heap = shmgc__heaps_locked();
	while (heap && !(state_of(heap) && contains(heap, address)))
		heap = heap->next;
	shmgc__unlock_heaps();
	t = heap ? shmgc__own_slot(heap) : NULL;
	if (!heap || (t && (t->status & SHMGC_SLOT_EVICTED)))
		return;
	if (!t || !shmgc__depth(t))
		shmgc__misuse(
			"pointer used after leave: %s is accessed outside a section; keep a handle or a pin instead",
			shmgc__place_name(heap, address, text));
	if (heap->read_only)
		shmgc__misuse("write to a read-only heap: %s",
			      shmgc__place_name(heap, address, text));
}

static void handle_fault(int signal, siginfo_t *info, void *context)
{
	uint64_t address = (uintptr_t)info->si_addr;

	shmgc__halt_if_dying();
	if (info->si_code == SEGV_ACCERR && shmgc__guard_admit(address))
		return;
	if (info->si_code > 0 && address >= __atomic_load_n(&lowest, __ATOMIC_RELAXED) &&
	    address < __atomic_load_n(&highest, __ATOMIC_RELAXED))
		explain_fault(address);

	if (previous_handler.sa_handler == SIG_DFL || previous_handler.sa_handler == SIG_IGN) {
		sigaction(signal, &previous_handler, NULL);
		/* A real fault recurs when the handler returns, but a sent signal does not. */
		if (info->si_code <= 0)
			raise(signal);
	} else if (previous_handler.sa_flags & SA_SIGINFO) {
		previous_handler.sa_sigaction(signal, info, context);
	} else {
		previous_handler.sa_handler(signal);
	}
}

/* Only a successful exit is reported, since a program may fail inside a section. */
#ifdef __GLIBC__
static void check_exit(int status, void *unused)
{
	uint64_t id = 0;

	(void)unused;
	shmgc__lock_heaps();
	for (shmgc_heap *heap = shmgc__heaps_locked(); heap; heap = heap->next) {
		if (state_of(heap) && shmgc_in_section(heap))
			id = heap->id;
	}
	shmgc__unlock_heaps();
	if (id && !status)
		shmgc__misuse(
			"section left open: the program ends before shmgc_leave() on heap %lu", id);
}
#endif

static void watch_process(void)
{
	struct sigaction action = { .sa_sigaction = handle_fault,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK };

	sigaction(SIGSEGV, &action, &previous_handler);
#ifdef __GLIBC__
	on_exit(check_exit, NULL); /* nothing in musl tells the status */
#endif
}

static void check_section(shmgc_thread *t, const char *what)
{
	if (shmgc__own_slot(shmgc__heap_of(t)) != t)
		shmgc__misuse(
			"another thread's section is used for %s; each thread must call shmgc_enter() itself",
			what);
	if (!shmgc__depth(t))
		shmgc__misuse("section used after leave, for %s", what);
}

static bool is_in_arena(uint64_t address)
{
	struct shmgc_ioc_version version;

	return !shmgc_module_version(&version) && address - version.arena_base < version.arena_size;
}

static bool is_bad_ref(shmgc_heap *heap, uint64_t ref)
{
	struct shmgc__place place;
	int found;

	if (!shmgc_is_object((void *)ref))
		return false;
	found = contains(heap, ref) ? shmgc__place_find(heap, ref, &place) : 0;
	return !found || (found > 0 && place.object != ref);
}

static void report_bad_ref(shmgc_thread *t, uint64_t ref, const char *holder)
{
	shmgc_heap *heap = shmgc__heap_of(t);
	char text[SHMGC__PLACE_SIZE];
	struct shmgc__place place;

	/* The kernel cannot find the objects behind a broken header. */
	shmgc__fresh_check(fresh_of(t), t);
	if (!contains(heap, ref))
		shmgc__misuse("foreign pointer: %#lx, stored in %s, %s", ref, holder,
			      is_in_arena(ref) ?
				      "belongs to another heap" :
				      "is in no heap (from malloc, the stack or a global?)");
	if (shmgc__place_find(heap, ref, &place) > 0)
		shmgc__misuse("interior pointer: %#lx, stored in %s, points to %s", ref, holder,
			      shmgc__place_name(heap, ref, text));
	shmgc__misuse(
		"dangling pointer: %#lx, stored in %s, is not an object; is it from an earlier section?",
		ref, holder);
}

static void check_use(shmgc_thread *t, const void *ref, const char *holder)
{
	shmgc_heap *heap = shmgc__heap_of(t);

	check_section(t, holder);
	if (is_bad_ref(heap, (uintptr_t)ref))
		report_bad_ref(t, (uintptr_t)ref, holder);
}

static uint64_t *log_word(struct check_state *state, uint64_t slot)
{
	return &state->log[slot / 8 % LOG_BITS / 64];
}

static uint64_t log_bit(uint64_t slot)
{
	return 1ULL << slot / 8 % 64;
}

static void check_store(shmgc_thread *t, const void *slot, uintptr_t value)
{
	shmgc_heap *heap = shmgc__heap_of(t);
	uint64_t address = (uintptr_t)slot;
	char text[SHMGC__PLACE_SIZE];
	struct shmgc__place place;
	int found;

	check_section(t, "a store");
	if (!contains(heap, address))
		shmgc__misuse("store outside the heap: %p is not in heap %lu; assign it instead",
			      slot, heap->id);
	found = shmgc__place_find(heap, address, &place);
	if (!found || (found > 0 && !shmgc__place_is_ref(&place, address))) {
		shmgc__fresh_check(fresh_of(t), t);
		shmgc__misuse("store to something other than a reference: %s; %s",
			      shmgc__place_name(heap, address, text),
			      found && address >= place.object ? "is SHMGC_REF() missing?" :
								 "is it past an object's end?");
	}
	if (is_bad_ref(heap, value))
		report_bad_ref(t, value, shmgc__place_name(heap, address, text));
	__atomic_fetch_or(log_word(state_of(heap), address), log_bit(address), __ATOMIC_RELAXED);
}

/* The program's own word for the address of an object would go stale at the next cycle. */
static void check_unlisted(shmgc_heap *heap, uint64_t address, const char *remark)
{
	uint64_t value = *(const volatile shmgc_word_ *)address;
	char text[SHMGC__PLACE_SIZE];
	struct shmgc__place target;

	if (contains(heap, value) && shmgc__place_find(heap, value, &target) > 0)
		shmgc__misuse(
			"pointer in an unlisted field: %s was set to point %s the \"%s\" at %#lx%s; list it with SHMGC_REF() and use shmgc_store()",
			shmgc__place_name(heap, address, text),
			value == target.object ? "to" : "into",
			shmgc_type_describe(target.type)->name, target.object, remark);
}

static void check_padding(shmgc_heap *heap, const struct shmgc__place *place, const char *remark)
{
	/* Assigning a whole struct writes its own padding, which an empty array does not cover. */
	if (place->used == place->type->size)
		return;
	for (uint64_t offset = place->used; offset < place->size; offset++) {
		if (((const volatile char *)place->object)[offset])
			shmgc__misuse_overrun(heap, place->object + offset, remark);
	}
}

/* @place is the object of the word before, or zeroes. */
static void check_word(shmgc_heap *heap, uint64_t address, struct shmgc__place *place,
		       const char *remark)
{
	char text[SHMGC__PLACE_SIZE];
	int found = 1;

	if (!place->type ||
	    address + SHMGC_HEADER_SIZE - place->object >= SHMGC_HEADER_SIZE + place->size)
		found = shmgc__place_find(heap, address, place);
	if (!found)
		shmgc__misuse_overrun(heap, address, remark);
	if (found < 0 || address < place->object)
		return;
	if (shmgc__place_is_ref(place, address))
		shmgc__misuse(
			"reference stored without the barrier: %s was assigned during this section%s; use shmgc_store()",
			shmgc__place_name(heap, address, text), remark);
	if (shmgc__place_is_unlisted(place, address))
		check_unlisted(heap, address, remark);
	if (address + 8 > place->object + place->used)
		check_padding(heap, place, remark);
}

/*
 * Looks at the changed words that this process's barrier has not logged. The kernel has already
 * left out what another client may have stored properly: that store would have dirtied the card,
 * which stays dirty until a cycle.
 */
static void check_change(shmgc_heap *heap, const struct shmgc_check_entry *change,
			 struct shmgc__place *place)
{
	const char *remark = change->flags & SHMGC_CHECK_ALONE ? "" : ", here or by another writer";
	bool are_headers = change->flags & SHMGC_CHECK_HEADER;
	uint64_t words = change->words;

	if (!are_headers)
		words &= ~*log_word(state_of(heap), change->address);
	for (; words; words &= words - 1) {
		uint64_t address = change->address + __builtin_ctzll(words) * 8;

		if (are_headers)
			shmgc__misuse_header(heap, address, remark);
		else
			check_word(heap, address, place, remark);
	}
}

static void check_changes(shmgc_heap *heap, bool last)
{
	struct shmgc_check_entry changes[CHANGES_PER_CALL] = {};
	struct shmgc_ioc_check request = { .entries = (uintptr_t)changes };
	struct shmgc__place place = {};

	do {
		request.count = last ? CHANGES_PER_CALL : 0;
		if (shmgc__ioctl(&heap->client_fd, SHMGC_IOC_CHECK, &request))
			return;
		for (uint32_t i = 0; i < request.count; i++)
			check_change(heap, &changes[i], &place);
	} while (request.count);
	if (last)
		memset(state_of(heap)->log, 0, sizeof(state_of(heap)->log));
}

static void apply_guard(shmgc_heap *heap, bool in_section)
{
	if (!state_of(heap)->guard)
		return;
	shmgc__lock(&heap->lock);
	shmgc__guard_apply(state_of(heap)->guard, in_section);
	shmgc__unlock(&heap->lock);
}

static void check_pin(shmgc_heap *heap, uint64_t object, uint64_t size)
{
	if (!state_of(heap)->guard)
		return;
	shmgc__lock(&heap->lock);
	shmgc__guard_add_pin(state_of(heap)->guard, object, size);
	shmgc__unlock(&heap->lock);
}

static void check_unpin(shmgc_heap *heap, uint64_t object)
{
	if (!state_of(heap)->guard)
		return;
	shmgc__lock(&heap->lock);
	shmgc__guard_remove_pin(state_of(heap)->guard, object);
	shmgc__unlock(&heap->lock);
}

static void check_enter(shmgc_thread *t)
{
	struct check_state *state = state_of(shmgc__heap_of(t));

	shmgc__hidden_level_open(t);
	shmgc__fresh_begin(fresh_of(t), t);
	pthread_mutex_lock(&state->lock);
	if (!state->sections++)
		apply_guard(shmgc__heap_of(t), true);
	pthread_mutex_unlock(&state->lock);
}

static void check_leave(shmgc_thread *t)
{
	shmgc_heap *heap = shmgc__heap_of(t);
	struct check_state *state = state_of(heap);

	if (shmgc__own_slot(heap) != t)
		check_section(t, "shmgc_leave()");
	if (!t->user[SHMGC__USER_HIDDEN_DEPTH])
		shmgc__misuse("unbalanced leave: shmgc_leave() is called outside a section");
	if (shmgc__depth(t))
		return;
	shmgc__fresh_end(fresh_of(t), t);
	pthread_mutex_lock(&state->lock);
	check_changes(heap, !--state->sections);
	if (!state->sections)
		apply_guard(heap, false);
	pthread_mutex_unlock(&state->lock);
	shmgc__hidden_level_close(t);
}

static void check_allocating(shmgc_thread *t, uint64_t bytes)
{
	shmgc__fresh_allocating(fresh_of(t), t, bytes);
}

static void check_allocated(shmgc_thread *t, const void *object)
{
	shmgc__fresh_allocated(fresh_of(t), t, object);
}

static void stress_after_leave(shmgc_heap *heap)
{
	struct shmgc_ioc_collect request = { .flags = SHMGC_COLLECT_SHUFFLE };
	struct check_state *state = state_of(heap);

	if (!state->stress)
		return;
	if (__atomic_fetch_add(&state->stress_cycles, 1, __ATOMIC_RELAXED) % 2)
		request.flags |= SHMGC_COLLECT_YOUNG;
	/* Whatever stops this cycle will also show in the program's own calls. */
	shmgc__ioctl(&heap->fd, SHMGC_IOC_COLLECT, &request);
}

static void check_thread_exit(shmgc_thread *t)
{
	if (shmgc__depth(t))
		shmgc__misuse("section left open: a thread ends before shmgc_leave() on heap %lu",
			      shmgc__heap_of(t)->id);
}

static void report_failure(void)
{
	shmgc__misuse("%s", shmgc_error());
}

static const struct shmgc__checker checker = {
	.attach_flags = SHMGC_ATTACH_CHECK,
	.enter = check_enter,
	.leave = check_leave,
	.left = stress_after_leave,
	.thread_exit = check_thread_exit,
	.allocating = check_allocating,
	.allocated = check_allocated,
	.use = check_use,
	.store = check_store,
	.pin = check_pin,
	.unpin = check_unpin,
	.misused = report_failure,
};

/* The value of SHMGC_DEBUG, or NULL if the mode is off. */
static const char *read_setting(void)
{
	const char *setting = secure_getenv("SHMGC_DEBUG");

	return setting && *setting && strcmp(setting, "0") ? setting : NULL;
}

void shmgc__check_prepare(void)
{
	if (read_setting())
		pthread_once(&process_once, watch_process);
}

int shmgc__check_init(shmgc_heap *heap)
{
	const char *setting = read_setting();
	struct check_state *state;

	if (!setting)
		return 0;
	if (strcmp(setting, "1") && strcmp(setting, "stress"))
		return shmgc__fail(EINVAL, "SHMGC_DEBUG is \"%s\"; set it to 0, 1 or stress",
				   setting);
	/* It does not resume a store after the guard's handler has opened the page. */
	if (shmgc__sys_daemon() && shmgc__under_valgrind())
		return shmgc__fail(EINVAL, "SHMGC_DEBUG does not work under Valgrind on shmgcd");
	state = shmgc__part_state(heap, &check_part);
	if (!state)
		return -1;
	pthread_mutex_init(&state->lock, NULL);
	state->stress = !strcmp(setting, "stress");
	if (shmgc__sys_daemon()) {
		state->guard = shmgc__guard_create(heap);
		if (!state->guard)
			return shmgc__fail_no_memory();
	}
	heap->checker = &checker;
	/* The list of heaps is locked. */
	if (heap->base < lowest)
		__atomic_store_n(&lowest, heap->base, __ATOMIC_RELAXED);
	if (heap->base + heap->span > highest)
		__atomic_store_n(&highest, heap->base + heap->span, __ATOMIC_RELAXED);
	return 0;
}
